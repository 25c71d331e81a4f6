"""Tell where a fixed camera's picture has changed, far more cheaply than a detector looks."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from crosscam.ingest.video import Frame

_WIDTH, _HEIGHT = 160, 96
#: A change of one channel, out of 255, that is more than noise once pixels are averaged.
_LEVEL = 10
_FEWEST_PIXELS = 6
#: How far an object's arms and shadow reach beyond its box, as a part of the box's width.
_REACH = 0.3

Thumbnail = NDArray[np.int16]


def thumbnail(frame: Frame) -> Thumbnail:
    """Return the small picture in which change is measured."""
    return frame.pixels(_WIDTH, _HEIGHT).astype(np.int16)


class Change:
    """Which parts of a frame have changed. Boxes are in the frame's pixels."""

    def __init__(self, mask: NDArray[np.bool_], frame: Frame) -> None:
        self._mask = mask
        self._scale = np.array([_WIDTH, _HEIGHT] * 2) / (frame.size * 2)

    @classmethod
    def between(cls, before: Thumbnail, after: Thumbnail, frame: Frame) -> Self:
        """Compare two thumbnails."""
        changed = np.abs(after - before) > _LEVEL
        return cls(changed[..., 0] | changed[..., 1] | changed[..., 2], frame)

    @classmethod
    def everywhere(cls, frame: Frame) -> Self:
        """Count the whole frame as changed."""
        return cls(np.ones((_HEIGHT, _WIDTH), bool), frame)

    def share_of(self, box: Sequence[float]) -> float:
        """Return the part of a box that changed, from 0 to 1."""
        inside = self._mask[self._window(box)]
        return float(inside.mean()) if inside.size else 0.0

    def outside(self, boxes: Sequence[Sequence[float]]) -> bool:
        """Return whether anything changed away from these boxes."""
        rest = self._mask.copy()
        for left, top, right, bottom in boxes:
            reach = _REACH * (right - left)
            rest[self._window([left - reach, top - reach, right + reach, bottom + reach])] = False
        return int(np.count_nonzero(rest)) >= _FEWEST_PIXELS

    def _window(self, box: Sequence[float]) -> tuple[slice, slice]:
        left, top, right, bottom = np.maximum(box * self._scale, 0)
        return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))
