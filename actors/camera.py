"""The camera actor: one camera by default, or several, as a video recorder holds."""

import gc
import os
import pickle
import sys
import threading
from typing import Any

import ray
from ray.actor import ActorProxy

from actors.head import Head
from actors.sockets import listen
from crosscam.camera.host import CameraHost

_THREADS = {"search": 4, "ingest": 2, "other": 2}
#: From this many actors for each core, their idle timers take a share of it that searches feel.
_CROWDED = 8


class CameraActor:
    """Carries requests to a `CameraHost`, with a method for each lane.

    Requests and answers are bytes, so that their size is known, and come only from the site's own
    processes.
    """

    def __init__(self, name: str) -> None:
        # A search takes the interpreter back from an ingest after every array operation.
        sys.setswitchinterval(0.0005)
        self._lock, self._head = threading.Lock(), Head()
        self._host = CameraHost(name, self._head.model_unless, self._head.call)
        self._host.configure(roster := self._head.roster())
        if roster.sockets:
            listen(roster.sockets / name, self._answer, _THREADS["search"])
        gc.freeze()  # A full collection of all that was imported would stall a round.

    @ray.method(concurrency_group="search")
    def search(self, request: bytes) -> bytes:
        return self._answer(request)

    @ray.method(concurrency_group="ingest")
    def ingest(self, request: bytes) -> bytes:
        return self._answer(request)

    @ray.method(concurrency_group="other")
    def other(self, request: bytes) -> bytes:
        return self._answer(request)

    @ray.method(concurrency_group="other")
    def catch_up(self) -> list[str]:
        """Apply the published roster, and return the cameras whose galleries are open."""
        with self._lock:
            self._host.configure(roster := self._head.roster())
        if roster.sockets and len(roster.hosts) > _CROWDED * (os.cpu_count() or 1):
            _let_timer_wait()
        return self._host.names()

    def _answer(self, request: bytes) -> bytes:
        return pickle.dumps(self._host.answer(pickle.loads(request)), pickle.HIGHEST_PROTOCOL)


def _let_timer_wait() -> None:
    """Lower the priority of the main thread, which Ray wakes every 10 ms and no search needs.

    Only on Linux has each thread a priority. A new one takes its parent's, so call this once Ray
    has made the lanes' threads.
    """
    if sys.platform == "linux":
        os.setpriority(os.PRIO_PROCESS, os.getpid(), 19)


def start_camera_actor(name: str, resources: dict[str, float]) -> "ActorProxy[CameraActor]":
    """Start an actor that lives as long as this process. Ray restarts it if it dies."""
    return _ACTOR.options(name=name, resources=resources).remote(name)


_ACTOR: Any = ray.remote(  # type: ignore[call-overload]
    num_cpus=0,
    max_restarts=-1,
    enable_task_events=False,
    concurrency_groups=_THREADS,
)(CameraActor)
