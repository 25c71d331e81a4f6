"""Tell whether a stream's picture is of any use, and log the times when it is not as gaps."""

import math
import time
import zlib
from collections import deque
from collections.abc import Callable

import numpy as np

from crosscam.ingest.frames import Frame
from crosscam.ingest.gaps import GapLog
from crosscam.ingest.motion import Change, Thumbnail, thumbnail
from crosscam.ingest.status import Fault
from crosscam.masks import GREY

#: How long each state must last to be a fault.
NO_PICTURE_S = 10.0
BLACK_S = 5.0
FROZEN_S = 30.0
#: A stream is behind for this long after a frame was dropped, or came very late.
BEHIND_S = 10.0
#: A picture is black when this much of it is this dark, which leaves room for a caption.
_BLACK_SHARE, _BLACK_LEVEL = 0.98, 16
#: An encoder turns one frozen picture into a round of a few that differ very slightly.
_REMEMBERED = 600


class StreamHealth:
    """One thread decodes, another analyses, and any may ask for the fault."""

    def __init__(self, gaps: GapLog, clock: Callable[[], float] = time.monotonic) -> None:
        self._gaps, self._clock = gaps, clock
        self._decoded_at, self._behind_at = clock(), -math.inf
        self._connected: bool | None = None
        self._picture_fault: Fault | None = None
        self._lit_s = self._new_s = math.inf
        self._last: Thumbnail | None = None
        self._digests: deque[int] = deque(maxlen=_REMEMBERED)

    @property
    def fault(self) -> Fault | None:
        now = self._clock()
        if now - self._behind_at < BEHIND_S:
            return "behind"
        if self._connected is False or now - self._decoded_at > NO_PICTURE_S:
            return "no_picture"
        return self._picture_fault

    def decoded(self, behind: bool) -> None:
        """Note that a frame has come."""
        self._decoded_at = self._clock()
        if behind:
            self._behind_at = self._decoded_at

    def analysed(self, frame: Frame) -> None:
        """Judge a frame. The gap of a fault begins when its state did."""
        time_s, picture = frame.start_s + frame.offset_s, thumbnail(frame)
        self._lit_s = min(self._lit_s, time_s) if _is_black(picture) else time_s
        self._new_s = time_s if self._is_new(picture, frame) else min(self._new_s, time_s)
        self._connected, self._picture_fault, since_s = True, None, math.inf
        if time_s - self._lit_s >= BLACK_S:
            self._picture_fault, since_s = "black", self._lit_s
        elif time_s - self._new_s >= FROZEN_S:
            self._picture_fault, since_s = "frozen", self._new_s
        if self.fault:
            self._gaps.interrupted(since_s)
        else:
            self._gaps.recorded(time_s)

    def disconnected(self) -> None:
        self._connected = False
        self._gaps.interrupted()

    def _is_new(self, picture: Thumbnail, frame: Frame) -> bool:
        """A live sensor's noise never repeats exactly, however still the scene."""
        last, self._last, digest = self._last, picture, zlib.crc32(picture.tobytes())
        if digest not in self._digests:
            self._digests.append(digest)
            return True
        return last is not None and bool(Change.between(last, picture, frame.size))


def _is_black(picture: Thumbnail) -> bool:
    brightest = np.maximum(np.maximum(picture[..., 0], picture[..., 1]), picture[..., 2])
    dark, masked = np.count_nonzero(brightest < _BLACK_LEVEL), np.count_nonzero(brightest == GREY)
    return bool(dark > 0 and dark >= _BLACK_SHARE * (brightest.size - masked))
