"""Who is where in each frame of a clip. The detector sees only some of those frames."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crosscam.ingest.boxes import covered
from crosscam.ingest.encoding import NamedBox

#: A track's box is carried across looks that missed it, for up to this long.
_BRIDGE_S = 1.2
#: Two nameless boxes in consecutive looks are one object if this much of one is in the other.
_SAME_OBJECT = 0.5

Box = tuple[float, ...]


@dataclass
class _Detections:
    """One frame's boxes. A tracker says whose they are a few frames later, if at all."""

    nameless: list[Box]
    named: dict[str, Box]


class _Look(NamedTuple):
    offset_s: float
    found: _Detections


class BoxHistory:
    """The last few seconds' detections."""

    def __init__(self) -> None:
        self._looks: deque[_Look] = deque()

    def add(self, offset_s: float, detected: Iterable[Box] | None) -> None:
        """Note an analysed frame. With None, nothing had moved enough for a look."""
        if detected is None and self._looks:
            self._looks.append(_Look(offset_s, self._looks[-1].found))
        else:
            self._looks.append(_Look(offset_s, _Detections(list(detected or ()), {})))

    def name(self, track: str, offset_s: float, box: Box) -> None:
        """Say whose box one of an earlier frame's is."""
        for look in reversed(self._looks):
            if look.offset_s == offset_s:
                if box in look.found.nameless and track not in look.found.named:
                    look.found.nameless.remove(box)
                    look.found.named[track] = box
                return

    def at(self, offset_s: float) -> list[NamedBox]:
        """Return the boxes of a moment, from the looks on either side of it."""
        before = [look for look in self._looks if look.offset_s <= offset_s]
        after = [look for look in self._looks if look.offset_s > offset_s]
        between = not before or before[-1].offset_s < offset_s
        nearest = before[-1:] + after[:between]
        last, following = _nearest(before[::-1], offset_s), _nearest(after, offset_s)
        boxes: dict[str, Box] = {}
        for look in nearest:
            boxes = look.found.named | boxes
        for track in last.keys() & following.keys():
            (first_s, first), (second_s, second) = last[track], following[track]
            part = (offset_s - first_s) / (second_s - first_s)
            boxes[track] = tuple(a + part * (b - a) for a, b in zip(first, second, strict=True))
        nameless = _joined([look.found.nameless for look in nearest])
        return [*sorted(boxes.items()), *((None, box) for box in nameless)]

    def forget_before(self, offset_s: float) -> None:
        """Keep what is needed for the moments from this one on."""
        while len(self._looks) > 1 and self._looks[1].offset_s < offset_s - _BRIDGE_S:
            self._looks.popleft()


def _nearest(looks: Sequence[_Look], offset_s: float) -> dict[str, tuple[float, Box]]:
    """Return each track's first box in looks that lead away from a moment, with its offset."""
    near = [*looks[:1], *(look for look in looks if abs(look.offset_s - offset_s) <= _BRIDGE_S)]
    return {
        track: (look.offset_s, box)
        for look in near[::-1]
        for track, box in look.found.named.items()
    }


def _joined(looks: Sequence[list[Box]]) -> list[Box]:
    """Between two looks, a nameless object is given all the room that it had in either."""
    if len(looks) < 2 or not all(looks):
        return [box for look in looks for box in look]
    boxes, later = np.array(looks[0]), np.array(looks[1])
    shares = covered(later, boxes)
    new = shares.max(axis=1) < _SAME_OBJECT
    for box, row in zip(later[~new], shares.argmax(axis=1)[~new], strict=True):
        boxes[row] = np.r_[np.minimum(boxes[row], box)[:2], np.maximum(boxes[row], box)[2:]]
    return [tuple(box) for box in [*boxes.tolist(), *later[new].tolist()]]
