"""Boxes as arrays of (n, 4): left, top, right, bottom."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float32]


@dataclass(frozen=True)
class Detections:
    """`boxes` is (n, 4), in the picture's pixels. `scores` is (n,)."""

    boxes: Boxes = field(default_factory=lambda: np.empty((0, 4), np.float32))
    scores: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))

    def __getitem__(self, rows: np.ndarray) -> "Detections":
        return Detections(self.boxes[rows], self.scores[rows])

    def __add__(self, other: "Detections") -> "Detections":
        return Detections(np.r_[self.boxes, other.boxes], np.r_[self.scores, other.scores])

    def without(self, repeats: NDArray[np.bool_]) -> "Detections":
        """Return the best first, less each box `i` that `repeats[i, j]` a better one that stays."""
        kept: list[int] = []
        for row in np.argsort(-self.scores, kind="stable"):
            if not repeats[row, kept].any():
                kept.append(row)
        return self[np.array(kept, np.intp)]


def heights(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 3] - boxes[..., 1]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def covered(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return (n, m): the part of each box that lies in each of the others."""
    return _shared(boxes, others) / _areas(boxes)[:, None]


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return (n, m): each pair's intersection over its union."""
    shared = _shared(boxes, others)
    return shared / (_areas(boxes)[:, None] + _areas(others) - shared)


def _shared(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    low = np.maximum(boxes[:, None, :2], others[:, :2])
    return np.maximum(np.minimum(boxes[:, None, 2:], others[:, 2:]) - low, 0).prod(axis=2)


def _areas(boxes: np.ndarray) -> np.ndarray:
    return np.maximum((boxes[:, 2:] - boxes[:, :2]).prod(axis=1), 1e-6)
