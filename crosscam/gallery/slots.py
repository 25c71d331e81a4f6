"""A gallery's int8 vectors. Each stays in its slot, however the rows around it come and go."""

import numpy as np
import simsimd
from numpy.typing import NDArray

from crosscam.gallery.appearance import CameraAppearance
from crosscam.gallery.grouping import Sealed
from crosscam.gallery.snapshot import Groups, Rows

HEADROOM = 1.0625


def dots(codes: NDArray[np.int8], vectors: NDArray[np.int8]) -> NDArray[np.float32]:
    """Return the dot product of (1, d) `codes` with each of (n, d) `vectors`; n is at least 1."""
    # Not `out=`: with it, SimSIMD 6.5 drops a reference to None on each call, and Python 3.11
    # aborts once there are none left.
    return np.asarray(simsimd.cdist(codes, vectors, "dot", out_dtype="float32"))[0]


class Slots:
    """Vectors in memory. The lowest free slot is filled first. One thread writes at a time."""

    def __init__(self) -> None:
        #: (slots, d); zero where free. Growing puts a new array here, and leaves the old one whole.
        self.vectors: NDArray[np.int8] = np.empty((0, 0), np.int8)
        self._free: NDArray[np.int32] = np.empty(0, np.int32)

    @property
    def resident_bytes(self) -> int:
        return self.vectors.nbytes + self._free.nbytes

    def put(self, vectors: NDArray[np.int8]) -> NDArray[np.int32]:
        """Store (n, d) vectors, and return their slots, which ascend."""
        if capacity := self._capacity_for(len(vectors)):
            self._grow(capacity, vectors.shape[1])
        slots, self._free = self._free[: len(vectors)], self._free[len(vectors) :].copy()
        self._write(slots, vectors)
        return slots

    def clear(self, slots: NDArray[np.int32]) -> None:
        """Overwrite and free these slots."""
        slots = np.sort(slots)
        self._blank(slots)
        self._free = np.sort(np.concatenate([self._free, slots]), kind="stable")

    def saved_groups(self, slots: NDArray[np.int32]) -> Sealed | None:
        """Return what `save_groups` has kept for these slots, if anything is kept."""
        return None

    def save_groups(
        self, rows: Rows, groups: Groups, appearance: CameraAppearance, which: NDArray[np.intp]
    ) -> None:
        """Keep some rows' groups for the next opening, if there can be one."""

    def _capacity_for(self, more: int) -> int:
        """Return the number of slots to grow to, or 0 if enough are free."""
        lacking = more - len(self._free)
        return int((len(self.vectors) + lacking) * HEADROOM) if lacking > 0 else 0

    def _grow(self, capacity: int, dimension: int) -> None:
        grown = np.zeros((capacity, dimension), np.int8)
        if len(self.vectors):
            grown[: len(self.vectors)] = self.vectors
        self._use(grown)

    def _use(self, grown: NDArray[np.int8]) -> None:
        more = np.arange(len(self.vectors), len(grown), dtype=np.int32)
        self.vectors, self._free = grown, np.concatenate([self._free, more])

    def _write(self, slots: NDArray[np.int32], vectors: NDArray[np.int8]) -> None:
        self.vectors[slots] = vectors

    def _blank(self, slots: NDArray[np.int32]) -> None:
        self.vectors[slots] = 0
