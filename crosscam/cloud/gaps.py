"""When the cameras' streams were not recording."""

import math
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from crosscam.camera.requests import ReadGaps
from crosscam.cloud.network import Network

_FRESH_S = 5.0

Gaps = dict[str, list[tuple[float, float]]]


class RecordingGaps:
    """The gaps as of a few seconds ago. A camera that does not answer keeps those last heard."""

    def __init__(self, network: Network) -> None:
        self._network, self._lock = network, threading.Lock()
        self._reader = ThreadPoolExecutor(1, "gaps")
        self._known: Gaps = {}
        self._asked_at = -math.inf
        self._reading: Future[None] | None = None

    def refresh(self) -> None:
        """Start to ask the cameras again, if that is due, so that a round need not wait for it."""
        with self._lock:
            if time.monotonic() - self._asked_at > _FRESH_S:
                self._asked_at, self._reading = time.monotonic(), self._reader.submit(self._read)

    def within(
        self, cameras: Iterable[str] | None, start: float | None = None, end: float | None = None
    ) -> Gaps:
        """Return the gaps of these cameras, or of all, as the latest `refresh` finds them."""
        if self._reading:
            self._reading.result()
        low, high = -math.inf if start is None else start, math.inf if end is None else end
        known = self._known
        wanted = known.keys() if cameras is None or not known else known.keys() & set(cameras)
        within = {
            name: [(max(a, low), min(b, high)) for a, b in known[name] if b > low and a < high]
            for name in sorted(wanted)
        }
        return {name: spans for name, spans in within.items() if spans}

    def _read(self) -> None:
        sources = ((name, camera.source) for name, camera in self._network.config.cameras.items())
        streams = tuple(name for name, source in sources if source and not source.folder)
        self._known = self._known | self._network.each(ReadGaps(streams))
