"""Make sense of a video's timestamps, which may be missing, damaged or reset."""

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import islice
from typing import Any

#: A stamp that moves by more than this has jumped, and is not merely early or repeated.
_JUMP_S = 1.0
#: Stamps that jump, and come back within this many packets, were damaged.
_LOOK_AHEAD = 300
#: The most frames that a codec stores out of their order.
_MOST_REORDERED = 16


class Timeline:
    """Turns the stamps of frames, in the order shown, into rising offsets from the first."""

    def __init__(self, step_s: float) -> None:
        self._step_s, self._latest_s = step_s, -step_s
        self._origin_s: float | None = None

    def place(self, stamp_s: float | None) -> float | None:
        """Return a frame's offset, or None if it repeats a time. With no stamp, it is the next."""
        offset_s = self._latest_s + self._step_s
        if stamp_s is not None:
            if self._origin_s is None or stamp_s - self._origin_s < self._latest_s - _JUMP_S:
                self._origin_s = stamp_s - offset_s
            offset_s = stamp_s - self._origin_s
        offset_s = round(offset_s, 6)
        if offset_s <= self._latest_s:
            return None
        self._latest_s = offset_s
        return offset_s


def packet_time_s(packet: Any) -> float | None:
    """Return when a packet's picture is shown, or else when it is decoded."""
    stamp = packet.dts if packet.pts is None else packet.pts
    return None if stamp is None else stamp * float(packet.time_base)


def at_rate(packets: Iterable[Any], frames_per_s: float) -> Iterator[Any]:
    """Stamp the packets of a raw stream, in the order of decoding."""
    for number, packet in enumerate(packets):
        packet.pts = packet.dts = round(number / Fraction(frames_per_s) / packet.time_base)
        yield packet


def without_damaged_stamps(packets: Iterator[Any], reordered: bool) -> Iterator[Any]:
    """Take the stamp off each packet that leaves a timeline which later packets go on with.

    A jump that lasts is a gap in the recording or a reset of its clock, and is left as it is.
    """
    depth = _MOST_REORDERED if reordered else 0
    trusted: deque[float] = deque(maxlen=depth + 1)
    waiting: deque[Any] = deque()

    def damaged(stamp_s: float) -> bool:
        if not trusted or min(trusted) - _JUMP_S <= stamp_s <= max(trusted) + _JUMP_S:
            return False
        waiting.extend(islice(packets, _LOOK_AHEAD - len(waiting)))
        later = [each for each in map(packet_time_s, waiting) if each is not None]
        if stamp_s < min(trusted):
            return any(each >= trusted[-1] for each in later)
        return sum(each < stamp_s - _JUMP_S for each in later) > min(depth, len(later) // 2)

    while (packet := waiting.popleft() if waiting else next(packets, None)) is not None:
        if (stamp_s := packet_time_s(packet)) is not None:
            if damaged(stamp_s):
                packet.pts = packet.dts = None
            else:
                trusted.append(stamp_s)
        yield packet
