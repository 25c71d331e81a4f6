"""The cameras of one process, with the backbone and the bidder that they share."""

import ctypes
import hashlib
import logging
import os
import resource
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.backbones import Backbone, load_backbone
from crosscam.camera.camera import Camera
from crosscam.camera.messages import CameraStatus, Erased, Erasure, Sighting
from crosscam.camera.roster import Roster
from crosscam.camera.uplink import uplink_delay_s
from crosscam.errors import CrosscamError, DamagedError, InputError, UnavailableError
from crosscam.gallery.census import Activity, Census, Stretch, activity, census
from crosscam.gallery.durable import DurableGallery
from crosscam.images import decode_image
from crosscam.notes import LAST_ERASURE
from crosscam.records.added import Added
from crosscam.search.bidder import Bidder
from crosscam.search.messages import Describe
from crosscam.search.protocol import Request, StaleModelError
from crosscam.sightings import Crop
from crosscam.site_model import SiteModel

_LONGEST_SWEEP_S = 60.0

log = logging.getLogger(__name__)


class CameraHost:
    """Thread-safe. A camera that cannot be opened is down, and the others work on."""

    def __init__(self, name: str, fetch_model: Callable[[], bytes]) -> None:
        """`fetch_model` returns the site model that is in use, or nothing if there is none."""
        # Each gallery keeps six files open.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 2**20), most_files))
        self.name = name
        self._fetch_model = fetch_model
        self._cameras: dict[str, Camera] = {}
        self._galleries: dict[str, DurableGallery] = {}
        self._problems: dict[str, UnavailableError] = {}
        self._bidder = Bidder(self._galleries)
        self._roster: Roster | None = None
        self._backbone: Backbone | None = None
        self._lock = threading.RLock()
        self._switching, self._model_digest = threading.Lock(), b""
        self._closed = False
        self._sweep_now = threading.Event()
        self.load_model()

    def configure(self, roster: Roster) -> None:
        """Open and close cameras until this host has those that `roster` gives it."""
        with self._lock:
            if self._roster is None:
                period_s = (roster.config.retention_s or np.inf) / 20
                period_s = min(max(period_s, 0.5), _LONGEST_SWEEP_S)
                threading.Thread(target=self._sweep, args=(period_s,), daemon=True).start()
            self._roster = roster
            wanted = {name: roster.config.cameras[name] for name in roster.hosts.get(self.name, ())}
            for name, camera in list(self._cameras.items()):
                if camera.settings != wanted.get(name):
                    self._close(name)
            for name in wanted:
                if name not in self._cameras:
                    self._open(name, roster)
            _return_free_memory()

    def names(self) -> list[str]:
        """Return the cameras that are open."""
        return list(self._cameras)

    def load_model(self) -> None:
        """Take up the model that is in use. That regroups every gallery, so it is done once."""
        with self._switching:
            content = self._fetch_model()
            if (digest := hashlib.sha256(content).digest()) != self._model_digest:
                self._bidder.set_model(SiteModel.from_bytes(content) if content else None)
                self._model_digest = digest

    def ping(self, camera: str | None = None) -> None:
        if camera is not None:
            self._camera(camera)

    def answer(self, request: Request) -> tuple[Any, list[str]]:
        """Return the reply of the cameras that can answer, or None, and the names of the others."""
        started = time.perf_counter()
        cameras = [camera for name in request.cameras if (camera := self._cameras.get(name))]
        # A damaged gallery's bids could win every round's budget, for crops that it cannot read.
        cameras = [camera for camera in cameras if not camera.gallery.store.damage]
        try:
            reply = self._answer(request, cameras)
        except Exception as error:
            if _is_refusal(error):
                raise
            cameras = [camera for camera in cameras if self._answers_alone(request, camera)]
            reply = self._answer(request, cameras)
        closed = sorted(set(request.cameras).difference(camera.name for camera in cameras))
        if uplinks := {each.name: link for each in cameras if (link := each.settings.uplink)}:
            time.sleep(uplink_delay_s(reply, uplinks, len(cameras)))
        seconds = time.perf_counter() - started
        for camera in cameras:
            camera.answers += 1
            camera.answer_seconds += seconds
        return reply, closed

    def add(self, camera: str, table: pa.Table) -> Added:
        return self._camera(camera).add(table)

    def embed(self, image: bytes, box: Sequence[float] | None) -> NDArray[np.float32]:
        if self._backbone is None:
            raise UnavailableError("it has no backbone")
        (vector,) = self._backbone.embed([decode_image(image, box)])
        if not np.isfinite(vector).all():
            raise InputError("the backbone gave NaN or all zeros for this image")
        return vector

    def fetch(self, camera: str, ids: list[str]) -> list[Sighting]:
        return self._camera(camera).fetch(ids)

    def recent(self, camera: str, before: float, limit: int) -> list[Crop]:
        return self._camera(camera).gallery.recent(before, limit)

    def last_erasure(self, camera: str) -> str | None:
        return self._camera(camera).gallery.store.notes.get(LAST_ERASURE)

    def erase(self, camera: str, erasure: Erasure, dry_run: bool) -> Erased:
        return self._camera(camera).erase(erasure, dry_run)

    def trust_clock(self, names: Sequence[str]) -> list[str]:
        """End the holds on expiry of those of these cameras that are open, and return them."""
        cameras = [camera for name in names if (camera := self._cameras.get(name))]
        for camera in cameras:
            camera.gallery.clock.trust()
        self._sweep_now.set()
        return [camera.name for camera in cameras]

    def status(self, names: Sequence[str]) -> list[CameraStatus]:
        def one(name: str) -> CameraStatus:
            try:
                return self._camera(name).status()
            except (UnavailableError, OSError) as error:
                return CameraStatus(
                    name, up=False, problem=str(error), damaged=isinstance(error, DamagedError)
                )

        return [replace(one(name), host=self.name, pid=os.getpid()) for name in names]

    def gaps(self, names: Sequence[str]) -> dict[str, list[tuple[float, float]]]:
        return {name: camera.gaps() for name in names if (camera := self._cameras.get(name))}

    def census(self, names: Sequence[str], since_s: float) -> dict[str, Census]:
        return {each.camera: census(each.index, since_s) for each in self._opened(names)}

    def activity(self, names: Sequence[str]) -> dict[str, Activity]:
        return {each.camera: activity(each.index) for each in self._opened(names)}

    def sample(self, wanted: Mapping[str, Sequence[Stretch]]) -> dict[str, list[pa.Table]]:
        tables = {}
        for gallery in self._opened(wanted):
            with suppress(DamagedError):
                tables[gallery.camera] = [gallery.sample(*part) for part in wanted[gallery.camera]]
        return tables

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._sweep_now.set()
            for name in self.names():
                self._close(name)

    def _camera(self, name: str) -> Camera:
        camera = self._cameras.get(name)
        if camera is None:
            raise copy(self._problems.get(name) or UnavailableError("its gallery is not open yet"))
        return camera

    def _answer(self, request: Request, cameras: Sequence[Camera]) -> Any:
        if not cameras:
            return None
        if len(cameras) < len(request.cameras):
            request = request.only([camera.name for camera in cameras])
        try:
            return self._bidder.answer(request)
        except StaleModelError:
            self.load_model()
            return self._bidder.answer(request)

    def _answers_alone(self, request: Request, camera: Camera) -> bool:
        try:
            self._answer(request, [camera])
        except Exception as error:
            if _is_refusal(error):
                raise
            log.exception("camera %s is left out of a round", camera.name)
            return False
        return True

    def _opened(self, names: Iterable[str]) -> list[DurableGallery]:
        return [gallery for name in names if (gallery := self._galleries.get(name))]

    def _open(self, name: str, roster: Roster) -> None:
        path = roster.folder.gallery_file(name)
        try:
            if name in roster.established and not path.exists():
                raise UnavailableError(
                    f"its gallery is missing from {path.parent} on this node: put it back, or "
                    "start an empty one with `crosscam camera reset`"
                )
            self._backbone = self._backbone or load_backbone(roster.config.backbone)
            camera = Camera(name, roster.folder, roster.config, self._backbone)
        except Exception as error:  # A damaged page that SQLite accepts can raise anything.
            if str(self._problems.get(name)) != str(error):
                log.error("camera %s is down: %s", name, error)
            kind = DamagedError if isinstance(error, DamagedError) else UnavailableError
            self._problems[name] = kind(str(error))
            return
        self._galleries[name] = camera.gallery
        # An empty question groups its sightings into visits now, and not in the first search.
        self._bidder.answer(Describe((name,), None, {}))
        self._cameras[name] = camera
        self._problems.pop(name, None)

    def _close(self, name: str) -> None:
        camera = self._cameras.pop(name)
        del self._galleries[name]
        camera.close()

    def _sweep(self, period_s: float) -> None:
        """Expire sightings, and try again to open the cameras that are down."""
        while True:
            self._sweep_now.wait(period_s)
            self._sweep_now.clear()
            with self._lock:
                if self._roster is None or self._closed:
                    return
                self.configure(self._roster)
            for camera in list(self._cameras.values()):
                try:
                    camera.expire()
                except Exception as error:
                    log.error("camera %s cannot delete expired sightings: %s", camera.name, error)


def _is_refusal(error: Exception) -> bool:
    """Whether the fault is the request's, and not one gallery's."""
    return isinstance(error, CrosscamError) and not isinstance(error, DamagedError)


def _return_free_memory() -> None:
    """Loading and ingest leave holes in the heap, which glibc gives back only when asked."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
