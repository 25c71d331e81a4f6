"""A gallery as a search sees it: parallel columns, sorted by time and then key."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.gallery import visits
from crosscam.gallery.appearance import CameraAppearance


class Rows(NamedTuple):
    """The columns that no site model changes."""

    #: Where each sighting's vector lies among the gallery's.
    slots: NDArray[np.int32]
    times: NDArray[np.float64]
    keys: NDArray[np.int64]
    #: On this process's monotonic clock.
    arrivals: NDArray[np.float64]
    tracks: NDArray[np.uint32]
    #: What scales a vector to length 1.
    scales: NDArray[np.float32]

    @classmethod
    def none(cls) -> "Rows":
        return cls._make(np.empty(0, kind) for kind in ("i4", "f8", "i8", "f8", "u4", "f4"))

    def take(self, rows: slice | np.ndarray) -> "Rows":
        return Rows._make(column[rows] for column in self)


class Groups(NamedTuple):
    """The columns that a site model gives."""

    #: What scales the projection of a unit vector to length 1.
    look_scales: NDArray[np.float32]
    commonness: NDArray[np.float32]
    #: Rows back to the previous sighting of the visit, and the row that starts the visit.
    back: NDArray[np.uint8]
    firsts: NDArray[np.int32]

    @classmethod
    def blank(cls, count: int) -> "Groups":
        return cls._make(np.zeros(count, kind) for kind in ("f4", "f4", "u1", "i4"))

    def take(self, rows: slice | np.ndarray) -> "Groups":
        return Groups._make(column[rows] for column in self)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The `Rows` and `Groups` of one moment. They stay as they are while they are being read."""

    slots: NDArray[np.int32]
    times: NDArray[np.float64]
    keys: NDArray[np.int64]
    arrivals: NDArray[np.float64]
    tracks: NDArray[np.uint32]
    scales: NDArray[np.float32]
    look_scales: NDArray[np.float32]
    commonness: NDArray[np.float32]
    back: NDArray[np.uint8]
    firsts: NDArray[np.int32]
    #: (slots, d), in no order. They may be on disk.
    slot_vectors: NDArray[np.int8]
    appearance: CameraAppearance | None
    #: Changes whenever rows are removed or regrouped, so that cached scores can be dropped.
    epoch: object
    last_arrival: float

    def vectors(self, rows: int | slice | np.ndarray = np.s_[:]) -> NDArray[np.int8]:
        """Return a copy of some rows' vectors."""
        return self.slot_vectors.take(self.slots[rows], axis=0)

    def between(self, start: float, end: float) -> tuple[int, int]:
        """Return the range of rows from time `start` to `end`, both included."""
        if start == -np.inf and end == np.inf:
            return 0, len(self.times)
        return int(self.times.searchsorted(start)), int(self.times.searchsorted(end, "right"))

    def visit(self, row: int) -> NDArray[np.intp]:
        """Return the rows of the visit that `row` belongs to."""
        first, end = int(self.firsts[row]), row + 4 * visits.REACH
        while True:
            rows = (self.firsts[first:end] == first).nonzero()[0] + first
            if end >= len(self.firsts) or rows[-1] + visits.REACH < end:
                return rows
            end += end - first
