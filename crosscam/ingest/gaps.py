"""Remember when a camera's stream was not being recorded, also across restarts."""

import json
import math
import threading
import time
from collections.abc import Callable, MutableMapping
from contextlib import suppress

from crosscam.errors import CrosscamError

MOST_GAPS = 1000
#: A longer pause between two analysed frames is a gap.
SHORTEST_GAP_S = 6.0
_SAVE_EVERY_S = 10.0
GAPS_KEY = "gaps"


class GapLog:
    """The latest gaps, in UTC seconds. After a crash, a gap may start up to 10 s early."""

    def __init__(
        self, progress: MutableMapping[str, str], clock: Callable[[], float] = time.time
    ) -> None:
        self._progress, self._clock = progress, clock
        self._lock = threading.Lock()
        saved = json.loads(progress.get(GAPS_KEY, "{}"))
        self._gaps: list[tuple[float, float]] = [(a, b) for a, b in saved.get("gaps", [])]
        self._until: float = saved.get("until", clock())
        self._saved_until = self._until
        self._broken = bool(saved)

    def recorded(self, time_s: float) -> None:
        """Note that the frame of this time was analysed."""
        with self._lock:
            is_gap = time_s - self._until > (0 if self._broken else SHORTEST_GAP_S)
            if is_gap:
                self._gaps = [*self._gaps[1 - MOST_GAPS :], (self._until, time_s)]
            self._until, self._broken = time_s, False
        if is_gap or abs(time_s - self._saved_until) >= _SAVE_EVERY_S:
            self._save()

    def interrupted(self, since_s: float = math.inf) -> None:
        """Note that recording has stopped, or that it has been of no use since this time."""
        if not self._broken:
            with self._lock:
                earliest_s = self._gaps[-1][1] if self._gaps else -math.inf
                self._until, self._broken = min(self._until, max(since_s, earliest_s)), True
            self._save()

    def gaps(self) -> list[tuple[float, float]]:
        """Return each gap's start and end. One that is still open ends now."""
        ended, since = self.history()
        return ended if since is None else [*ended, (since, self._clock())]

    def history(self) -> tuple[list[tuple[float, float]], float | None]:
        """Return the gaps that have ended, and the start of one that has not."""
        with self._lock:
            is_open = self._broken or self._clock() - self._until > SHORTEST_GAP_S
            return list(self._gaps), self._until if is_open else None

    def _save(self) -> None:
        self._saved_until = self._until
        with suppress(CrosscamError):  # A full disk is reported when sightings are stored.
            self._progress[GAPS_KEY] = json.dumps({"until": self._until, "gaps": self._gaps})
