"""Erasing sightings for good: the order, and passing it on to the cameras."""

import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from crosscam.access.roles import User
from crosscam.camera.masked import Selected, SelectMasked
from crosscam.camera.messages import Erased, Erasure
from crosscam.client.clip_models import VisitLosingVideo
from crosscam.client.site_models import EraseReply, EraseRequest
from crosscam.cloud import copies
from crosscam.cloud.copies import Erasures
from crosscam.cloud.network import Network
from crosscam.cloud.searches.keeping import OpenSearches
from crosscam.cloud.stores.stores import Stores
from crosscam.config import CameraConfig
from crosscam.errors import InputError, NotFoundError, StorageFullError, UnavailableError
from crosscam.times import parse_time


class Erasing:
    def __init__(self, stores: Stores, network: Network, searches: OpenSearches) -> None:
        self._stores, self._network, self._searches = stores, network, searches

    def erase(self, user: User, request: EraseRequest) -> EraseReply:
        """Erase sightings, their vectors and the cloud's copies. Saved cases keep theirs."""
        dry_run, without_box = request.dry_run, 0
        if request.in_masks and request.camera:
            ids, without_box = self._in_masks(user, request.camera, request)
            erasures: Erasures = {request.camera: Erasure(ids)} if ids else {}
        else:
            erasures = self._erasures(user, request)
        with self._stores.turn():
            held, cases = copies.survey(self._stores, erasures)
        erased = self._try_out(erasures) if dry_run else self.order(user, erasures, request.reason)
        pending = [camera for camera in erasures if camera not in erased]
        return EraseReply(
            dry_run=dry_run,
            erased={camera: len(each.ids) for camera, each in erased.items()},
            video_s=round(sum(each.video.seconds for each in erased.values()), 1),
            losing_video=[
                VisitLosingVideo(camera=camera, id=name, time=datetime.fromtimestamp(time_s, UTC))
                for camera, each in erased.items()
                for name, time_s in each.video.visits
            ],
            copies=held,
            cases=cases,
            pending=pending,
            without_box=without_box,
        )

    def order(self, user: User, erasures: Erasures, reason: str) -> dict[str, Erased]:
        """Record erasures and carry them out. Return what each camera that has finished found."""
        what = {
            camera: list(each.ids) if each.ids else {"start": each.start, "end": each.end}
            for camera, each in erasures.items()
        }
        with self._stores.turn():
            self._stores.audit.record(user.name, "erase", reason=reason, sightings=what)
            orders = self._stores.erasures.add(erasures)
            copies.catch_up(self._stores)
        done = self.deliver(erasures)
        return {name: done[name].get(e.number, Erased([])) for name, e in orders if name in done}

    def deliver(self, cameras: Iterable[str]) -> dict[str, dict[int, Erased]]:
        """Have cameras carry out the orders that they lack.

        Return, for each camera that finished, what each order erased, by its number.
        """
        done = {}
        for camera in cameras:
            with suppress(UnavailableError, NotFoundError, StorageFullError):
                done[camera] = self._deliver(camera)
        return done

    def _deliver(self, camera: str) -> dict[int, Erased]:
        stores, mark, found = self._stores, self._network.last_erasure(camera), {}
        with stores.turn():
            stores.reserve.make_room()  # The camera's gallery may be on the head's disk too.
            orders = stores.erasures.resume(camera, mark)
        for order in orders:
            erased = found[order.erasure.number] = self._network.erase(*order)
            with stores.turn():
                copies.acknowledge(stores, order, erased)
        return found

    def _try_out(self, erasures: Erasures) -> dict[str, Erased]:
        found = {}
        for camera, erasure in erasures.items():
            with suppress(UnavailableError):
                found[camera] = self._network.erase(camera, erasure, dry_run=True)
        return found

    def _in_masks(self, user: User, camera: str, request: EraseRequest) -> Selected:
        """Ask the camera for ids, which mean the same sightings whatever becomes of its masks."""
        self._network.require(user, camera)
        settings = self._network.config.cameras[camera]
        if not settings.masks:
            raise InputError(f"camera {camera} has no masks")
        period = self._period(settings, request)
        return self._network.one_if_up(
            SelectMasked((camera,), settings.masks, request.frame_size, *period)
        )

    def _period(self, settings: CameraConfig, request: EraseRequest) -> tuple[float, float]:
        zone = settings.zone or self._network.config.zone
        start = parse_time(request.start, zone) if request.start else -math.inf
        end = parse_time(request.end, zone) if request.end else math.inf
        if start > end:
            raise InputError("the start is after the end")
        return start, end

    def _erasures(self, user: User, request: EraseRequest) -> Erasures:
        if request.camera and request.start and request.end:
            settings = self._settings(user, request.camera)
            start, end = self._period(settings, request)
            erasure = Erasure(start=start, end=end, clock_offset_s=settings.clock_offset_s)
            return {request.camera: erasure}
        refs = request.sightings or []
        for camera in {ref.camera for ref in refs}:
            self._settings(user, camera)
        if request.search_id:
            results = self._searches.read(user, request.search_id, images=False).results
            refs = [result.ref for result in results if result.verdict == "confirmed"]
        ids: dict[str, set[str]] = defaultdict(set)
        for ref in refs:
            ids[ref.camera].add(ref.id)
        return {camera: Erasure(tuple(sorted(names))) for camera, names in sorted(ids.items())}

    def _settings(self, user: User, camera: str) -> CameraConfig:
        """Return the settings of a camera, or the last that a removed one had."""
        if last := self._network.removed(camera):
            return last
        self._network.require(user, camera)
        return self._network.config.cameras[camera]
