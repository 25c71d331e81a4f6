"""The cameras of one process, with the backbone and the bidder that they share."""

import ctypes
import logging
import resource
import threading
import time
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import numpy as np

from crosscam.backbones import Backbone, load_backbone
from crosscam.camera.camera import Camera
from crosscam.camera.messages import Answer, Failures
from crosscam.camera.requests import LoadModel, Operation, PrepareModel
from crosscam.camera.roster import Roster
from crosscam.camera.site_models import FetchModel, SiteModels
from crosscam.camera.uplink import uplink_delay_s
from crosscam.errors import CrosscamError, DamagedError, UnavailableError
from crosscam.following.messages import Keep
from crosscam.following.watcher import CallCloud, Watcher
from crosscam.gallery.durable import DurableGallery
from crosscam.search.messages import Describe
from crosscam.search.protocol import Reply, Request, StaleModelError
from crosscam.search.scoring.bidder import Bidder

_LONGEST_SWEEP_S = 60.0
_NOT_OPEN = UnavailableError("its gallery is not open yet")

log = logging.getLogger(__name__)


class CameraHost:
    """Thread-safe. A camera that cannot be opened is down, and the others work on."""

    def __init__(self, name: str, fetch_model: FetchModel, call_cloud: CallCloud) -> None:
        # Each gallery keeps nine files open.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 2**20), most_files))
        self.name = name
        self._cameras: dict[str, Camera] = {}
        self._galleries: dict[str, DurableGallery] = {}
        self._problems: Failures = {}
        self._bidder = Bidder(self._galleries)
        self._roster: Roster | None = None
        self._backbone: Backbone | None = None
        self._lock = threading.RLock()
        self._models = SiteModels(self._bidder, fetch_model)
        self._watcher = Watcher(name, self._galleries, self._bidder, call_cloud)
        self._closed = False
        self._sweep_now = threading.Event()
        self._models.load()

    def configure(self, roster: Roster) -> None:
        """Open and close cameras until this host has those that `roster` gives it."""
        with self._lock:
            if self._roster is None:
                period_s = (roster.config.clips_s or roster.config.retention_s or np.inf) / 20
                period_s = min(max(period_s, 0.5), _LONGEST_SWEEP_S)
                threading.Thread(target=self._sweep, args=(period_s,), daemon=True).start()
            self._roster = roster
            wanted = {name: roster.config.cameras[name] for name in roster.hosts.get(self.name, ())}
            for name, camera in list(self._cameras.items()):
                if not camera.runs_as(wanted.get(name)):
                    self._close(name)
            for name in wanted:
                if name not in self._cameras:
                    self._open(name, roster)
            _return_free_memory()

    def names(self) -> list[str]:
        """Return the cameras that are open."""
        return list(self._cameras)

    def answer(self, request: Request[Reply]) -> Answer[Reply]:
        """Return the reply of the cameras that can answer, and why each of the others cannot."""
        cameras = [camera for name in request.cameras if (camera := self._cameras.get(name))]
        closed = set(request.cameras).difference(camera.name for camera in cameras)
        failures = {name: copy(self._problems.get(name, _NOT_OPEN)) for name in closed}
        reply: Any = None
        try:
            if isinstance(request, Operation):
                reply = _operate(request, cameras, failures)
            elif isinstance(request, Keep):
                reply = self._on_latest_model(lambda: self._watcher.keep(request))
            elif isinstance(request, LoadModel):
                self._models.load()
            elif isinstance(request, PrepareModel):
                self._models.prepare()
            else:
                reply = self._search(request, cameras, failures)
        except CrosscamError as error:
            return Answer.failed(request, error)
        return Answer(reply, failures)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._sweep_now.set()
            for name in self.names():
                self._close(name)

    def _search(self, request: Request[Reply], cameras: list[Camera], failures: Failures) -> Any:
        started = time.perf_counter()
        # A damaged gallery's bids could win every round's budget, for crops that it cannot read.
        for camera in cameras:
            if damage := camera.gallery.store.damage:
                failures[camera.name] = DamagedError(damage)
        cameras = [camera for camera in cameras if camera.name not in failures]
        try:
            reply = self._bid(request, cameras)
        except Exception as error:
            if _is_refusal(error):
                raise
            cameras = [each for each in cameras if self._bids_alone(request, each, failures)]
            reply = self._bid(request, cameras)
        if uplinks := {each.name: link for each in cameras if (link := each.settings.uplink)}:
            time.sleep(uplink_delay_s(reply, uplinks, len(cameras)))
        seconds = time.perf_counter() - started
        for camera in cameras:
            camera.answers += 1
            camera.answer_seconds += seconds
        return reply

    def _bid(self, request: Request[Reply], cameras: Sequence[Camera]) -> Reply | None:
        if not cameras:
            return None
        if len(cameras) < len(request.cameras):
            request = request.only([camera.name for camera in cameras])
        return self._on_latest_model(lambda: self._bidder.answer(request))

    def _on_latest_model(self, answer: Callable[[], Reply]) -> Reply:
        try:
            return answer()
        except StaleModelError:
            self._models.load()
            return answer()

    def _bids_alone(self, request: Request[Any], camera: Camera, failures: Failures) -> bool:
        try:
            self._bid(request, [camera])
        except Exception as error:
            if _is_refusal(error):
                raise
            failures[camera.name] = _logged(camera)
        return camera.name not in failures

    def _open(self, name: str, roster: Roster) -> None:
        path = roster.folder.gallery_file(name)
        try:
            if name in roster.established and not path.exists():
                raise UnavailableError(
                    f"its gallery is missing from {path.parent} on this node: put it back, or "
                    "start an empty one with `crosscam camera reset`"
                )
            self._backbone = self._backbone or load_backbone(roster.config.backbone)
            camera = Camera(
                name,
                roster.folder,
                roster.config,
                self._backbone,
                self._sweep_now,
                self._watcher.added,
            )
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
        self._watcher.opened(name)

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


def _operate(
    operation: Operation[Reply], cameras: Sequence[Camera], failures: Failures
) -> dict[str, Reply]:
    values = {}
    for camera in cameras:
        try:
            values[camera.name] = operation.on(camera)
        except CrosscamError as error:
            failures[camera.name] = error
        except OSError as error:
            failures[camera.name] = UnavailableError(str(error))
        except Exception:  # A damaged page that SQLite accepts can raise anything.
            failures[camera.name] = _logged(camera)
    return values


def _logged(camera: Camera) -> UnavailableError:
    log.exception("camera %s failed on a request", camera.name)
    return UnavailableError("it failed on the request; its node's log has the cause")


def _is_refusal(error: Exception) -> bool:
    """Whether the fault is the request's, and not one gallery's."""
    return isinstance(error, CrosscamError) and not isinstance(error, DamagedError)


def _return_free_memory() -> None:
    """Loading and ingest leave holes in the heap, which glibc gives back only when asked."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
