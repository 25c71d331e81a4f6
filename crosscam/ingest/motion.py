"""Tell where a fixed camera's picture has changed, far more cheaply than a detector looks."""

import math
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import NDArray

from crosscam.ingest.frames import Frame

#: A cell of a thumbnail has at most this many pixels a side, so that a distant person fills some.
_LARGEST_CELL = 8
_FEWEST_CELLS_ALONG = 160
#: A change of one channel, out of 255, that is more than noise once pixels are averaged.
_LEVEL = 10
FEWEST_CELLS = 6
#: How far an object's arms and shadow reach beyond its box, as a part of the box's width.
_REACH = 0.3

Thumbnail = NDArray[np.int16]


def thumbnail(frame: Frame) -> Thumbnail:
    """Return the small picture in which change is measured."""
    cell = min(max(max(frame.size) / _FEWEST_CELLS_ALONG, 1), _LARGEST_CELL)
    return frame.pixels(*(math.ceil(side / cell) for side in frame.size)).astype(np.int16)


class Change:
    """Which cells of a frame have changed. Boxes are in the frame's pixels."""

    def __init__(self, cells: NDArray[np.bool_], frame_size: tuple[int, int]) -> None:
        self.cells, self._frame_size = cells, frame_size
        #: Turns a box in pixels into one in cells.
        self.scale = np.array(cells.shape[::-1] * 2) / (frame_size * 2)

    @classmethod
    def between(cls, before: Thumbnail, after: Thumbnail, frame_size: tuple[int, int]) -> Self:
        """Compare two thumbnails. If the frame has another size now, all of it has changed."""
        if before.shape != after.shape:
            return cls(np.ones(after.shape[:2], bool), frame_size)
        changed = np.abs(after - before) > _LEVEL
        return cls(changed[..., 0] | changed[..., 1] | changed[..., 2], frame_size)

    def __bool__(self) -> bool:
        return int(np.count_nonzero(self.cells)) >= FEWEST_CELLS

    def share_of(self, box: np.ndarray) -> float:
        """Return the part of a box that changed, from 0 to 1."""
        inside = self.cells[self.window(box)]
        return float(inside.mean()) if inside.size else 0.0

    def outside(self, boxes: Iterable[np.ndarray]) -> "Change":
        """Return what changed away from these boxes."""
        rest = self.cells.copy()
        for box in boxes:
            reach = _REACH * (box[2] - box[0])
            rest[self.window(box + reach * np.array([-1, -1, 1, 1]))] = False
        return Change(rest, self._frame_size)

    def window(self, box: np.ndarray) -> tuple[slice, slice]:
        """Return the rows and columns of a box's cells."""
        left, top, right, bottom = np.maximum(box * self.scale, 0)
        return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))
