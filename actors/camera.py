"""The camera actor: one camera by default, or several, as a video recorder holds."""

import gc
import pickle
import sys
import threading

import ray

from actors import board, model_files
from actors.hosts import Call
from crosscam.camera.host import CameraHost
from crosscam.errors import CrosscamError


@ray.remote(  # type: ignore[call-overload]
    num_cpus=0,
    max_restarts=-1,
    enable_task_events=False,
    concurrency_groups={"search": 4, "ingest": 2, "other": 2},
)
class CameraActor:
    """Carries calls to a `CameraHost`. Each method is one of `actors.hosts.Lane`.

    Calls and replies are bytes, so that their size is known, and come only from the site's own
    processes.
    """

    def __init__(self, name: str) -> None:
        # A search takes the interpreter back from an ingest after every array operation.
        sys.setswitchinterval(0.0005)
        self._lock = threading.Lock()
        self._host = CameraHost(name, lambda: board.get("model"))
        self._host.configure(model_files.localise(board.latest_roster()))
        gc.freeze()  # A full collection of all that was imported would stall a round.

    @ray.method(concurrency_group="search")
    def search(self, payload: bytes) -> bytes:
        return self._run(payload)

    @ray.method(concurrency_group="ingest")
    def ingest(self, payload: bytes) -> bytes:
        return self._run(payload)

    @ray.method(concurrency_group="other")
    def other(self, payload: bytes) -> bytes:
        return self._run(payload)

    @ray.method(concurrency_group="other")
    def catch_up(self) -> list[str]:
        """Apply the published roster, and return the cameras whose galleries are open."""
        with self._lock:
            self._host.configure(model_files.localise(board.latest_roster()))
        return self._host.names()

    def _run(self, payload: bytes) -> bytes:
        call: Call = pickle.loads(payload)
        try:
            return pickle.dumps((call.on(self._host), None), pickle.HIGHEST_PROTOCOL)
        except CrosscamError as error:
            return pickle.dumps((None, error))
