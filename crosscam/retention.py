"""The clock by which things expire, which a wrong wall clock cannot hurry.

It tells *steady* time: UTC seconds at first, and from then on only what is known to have passed.
While running, that is what the monotonic clock says. Across a restart only the wall clock can
say, and it is believed at once for up to a day, and for longer after a hold.
"""

import logging
import math
import threading
import time
from collections.abc import MutableMapping
from contextlib import suppress
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from crosscam.errors import DamagedError, StorageFullError

LONGEST_PLAIN_GAP_S = 86_400.0
#: The running time for which a longer gap is held, and a step is reported.
HOLD_S = 86_400.0
_SMALLEST_STEP_S = 60.0
_SAVE_EVERY_S = 600.0
#: Forgetting a gap only puts expiry off.
_MOST_JUMPS = 1000
_NOTE = "clock"

Stamps = TypeVar("Stamps", float, NDArray[np.float64])

log = logging.getLogger(__name__)


class ClockStatus(NamedTuple):
    """What is in doubt about a wall clock. All are 0 if nothing is."""

    #: How far it was lately stepped; negative if back.
    step_s: float = 0.0
    #: The time switched off that does not yet count towards expiry.
    gap_s: float = 0.0
    #: The running time until it does.
    hold_s: float = 0.0


class Uptime(NamedTuple):
    """A reading of a monotonic clock. Only those of the same `run` can be compared."""

    run: str
    seconds: float


class _Jump(BaseModel):
    at: float
    skew_before: float
    #: How much of it may be time switched off, and from which running time that counts.
    gap_s: float = 0.0
    held_until: float = 0.0


class _State(BaseModel):
    steady: float
    #: The wall clock less the steady one.
    skew: float = 0.0
    running_s: float = 0.0
    jumps: list[_Jump] = []
    step_s: float = 0.0
    step_shown_until: float = 0.0
    uptime: Uptime | None = None


class RetentionClock:
    """Thread-safe. Only saving, `wall_stamp` and `trust` touch the disk.

    Args:
        notes: Where it keeps its state, beside the things that it stamps.
        last_stamp: The latest of those stamps, which may be later than the saved state.
        uptime: For an owner that is opened again and again while the site runs on.
        unsaved_s: How long after opening the first save is due, if nothing is in doubt. It spares
            an owner of hundreds a synced write for each. A crash by then only puts expiry off.
    """

    def __init__(
        self,
        notes: MutableMapping[str, str],
        last_stamp: float | None = None,
        uptime: Uptime | None = None,
        unsaved_s: float = 0,
    ) -> None:
        self._notes = notes
        self._lock = threading.RLock()
        self._read_at, self._saved_at = time.monotonic(), -math.inf
        if saved := notes.get(_NOTE):
            state = _State.model_validate_json(saved)
            state.steady = max(state.steady, last_stamp or -math.inf)
            if unsaved_s:
                self._saved_at = self._read_at + unsaved_s - _SAVE_EVERY_S
        else:
            state = _State(steady=time.time() if last_stamp is None else last_stamp)
        self._state = state
        gap_s = time.time() - state.skew - state.steady
        if uptime and state.uptime and uptime.run == state.uptime.run:
            self._saved_at = self._read_at = self._read_at - uptime.seconds + state.uptime.seconds
        elif gap_s > LONGEST_PLAIN_GAP_S:
            self._jump(gap_s, gap_s=gap_s, held_until=state.running_s + HOLD_S)
        else:
            state.steady += max(gap_s, 0)
        state.uptime = uptime

    def now(self) -> float:
        """Return the steady time, with which to stamp what arrives."""
        with self._lock:
            state, before, self._read_at = self._state, self._read_at, time.monotonic()
            state.steady += self._read_at - before
            state.running_s += self._read_at - before
            if abs(step_s := time.time() - state.skew - state.steady) >= _SMALLEST_STEP_S:
                self._step(step_s)
            return state.steady

    def cutoff(self, period_s: float) -> float:
        """Return the steady time before which a stamp is older than `period_s`."""
        with self._lock:
            cutoff = self.now() - period_s
            for jump in reversed(self._trusted()):
                if jump.at > cutoff:
                    cutoff = min(cutoff + jump.gap_s, jump.at)
            return cutoff

    def wall_stamp(self) -> float:
        """Return the wall clock's time. If that was stepped, even briefly, `wall_cutoff` knows."""
        self.save_when_due()
        return time.time()

    def wall_cutoff(self, period_s: float) -> float:
        """The same for stamps of the wall clock. After a step, it errs on the side of keeping."""
        with self._lock:
            cutoff, state = self.cutoff(period_s), self._state
            skews = (jump.skew_before for jump in state.jumps if jump.at >= cutoff)
            return cutoff + min([state.skew, *skews])

    def wall(self, stamps: Stamps) -> Stamps:
        """Return when these stamps were made, by the wall clock as it is now set."""
        with self._lock:
            self.now()
            away_s = sum(jump.gap_s * (stamps <= jump.at) for jump in self._trusted())
            return stamps + self._state.skew - away_s

    def status(self) -> ClockStatus:
        with self._lock:
            self.now()
            state, held = self._state, self._held()
            return ClockStatus(
                step_s=state.step_s if state.running_s < state.step_shown_until else 0.0,
                gap_s=sum(jump.gap_s for jump in held),
                hold_s=max((jump.held_until - state.running_s for jump in held), default=0.0),
            )

    def trust(self) -> None:
        """Take the wall clock to be right: end any hold, and stop reporting a step."""
        with self._lock:
            self.now()
            for jump in self._held():
                jump.held_until = 0.0
            self._state.step_shown_until = 0.0
        self.save()

    def save(self) -> None:
        """Write the state down, if the file can take it: expiry must go on even if not."""
        with self._lock:
            self.now()
            text, self._saved_at = self._state.model_dump_json(), self._read_at
        with suppress(StorageFullError, DamagedError):
            self._notes[_NOTE] = text

    def save_when_due(self) -> None:
        """Save after a jump, and every few minutes."""
        self.now()
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self.save()

    def _held(self) -> list[_Jump]:
        running_s = self._state.running_s
        return [jump for jump in self._state.jumps if jump.gap_s and jump.held_until > running_s]

    def _trusted(self) -> list[_Jump]:
        running_s = self._state.running_s
        return [jump for jump in self._state.jumps if jump.gap_s and jump.held_until <= running_s]

    def _step(self, step_s: float) -> None:
        log.warning("the clock was stepped by %+.0f s; that does not count towards expiry", step_s)
        # Setting the clock back during a hold says that so much of the gap never passed.
        back_s = max(-step_s, 0.0)
        for jump in reversed(self._held()):
            jump.gap_s, back_s = max(jump.gap_s - back_s, 0.0), max(back_s - jump.gap_s, 0.0)
            if jump.gap_s <= LONGEST_PLAIN_GAP_S:
                jump.held_until = 0.0
        self._jump(step_s)
        self._state.step_s = step_s
        self._state.step_shown_until = self._state.running_s + HOLD_S

    def _jump(self, seconds: float, gap_s: float = 0.0, held_until: float = 0.0) -> None:
        state = self._state
        jump = _Jump(at=state.steady, skew_before=state.skew, gap_s=gap_s, held_until=held_until)
        state.jumps = [*state.jumps[1 - _MOST_JUMPS :], jump]
        state.skew += seconds
        self._saved_at = -math.inf
