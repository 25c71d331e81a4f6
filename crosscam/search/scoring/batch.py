"""Rows of several cameras, end to end, so that each step of scoring is one call for all."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import quantise
from crosscam.errors import InputError
from crosscam.gallery.slots import dots
from crosscam.gallery.snapshot import Snapshot
from crosscam.movement.model import Movement

#: Up to this many vectors are gathered, and then scanned while they are in the CPU's cache.
_GATHERED = 2048
#: From this many rows, a piece's vectors are scanned where they lie, if they lie together.
_LARGE = 256

#: A camera's number in the site model, its gallery, and at least one of its rows.
Piece = tuple[int, Snapshot, slice | NDArray[np.intp]]


class Batch:
    """Each array has a value for each row of the pieces, unless it says otherwise."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = pieces
        self._slots = [gallery.slots[rows] for _, gallery, rows in pieces]
        #: For each piece.
        self.cameras = np.array([camera for camera, _, _ in pieces])
        self.lengths = np.array([len(slots) for slots in self._slots])

    def column(self, name: str) -> np.ndarray:
        """Return a new array of one of `Snapshot`'s columns."""
        return np.concatenate([getattr(gallery, name)[rows] for _, gallery, rows in self._pieces])

    def common_times(self, movement: Movement) -> NDArray[np.float64]:
        """Return the times on the site's common clock."""
        parts = [movement.correct(at, gallery.times[rows]) for at, gallery, rows in self._pieces]
        return np.concatenate(parts)

    def visit_keys(self) -> NDArray[np.int64]:
        pairs = zip(self._pieces, self._firsts, strict=True)
        return np.concatenate([gallery.keys.take(firsts) for (_, gallery, _), firsts in pairs])

    def visit_numbers(self) -> NDArray[np.intp]:
        """Return small numbers that are the same for the rows of one piece and visit."""
        numbers = np.concatenate(self._firsts)
        starts = self.lengths.cumsum() - self.lengths
        lowest, highest = (each.reduceat(numbers, starts) for each in (np.minimum, np.maximum))
        spans = highest - lowest + 1
        ends = spans.cumsum()
        shifted = (ends - spans - lowest).repeat(self.lengths)
        shifted += numbers
        if ends[-1] > 8 * len(numbers) + 1024:
            return np.unique(shifted, return_inverse=True)[1]
        return shifted

    def visits_of(self, chosen: NDArray[np.bool_]) -> tuple["Batch", NDArray[np.intp]]:
        """Return the rows of each visit that has a chosen row, and their places. One must have."""
        pieces, places, done = [], [], 0
        for (camera, gallery, rows), firsts in zip(self._pieces, self._firsts, strict=True):
            wanted = np.zeros(len(gallery.keys), bool)
            wanted[firsts.compress(chosen[done : done + len(firsts)])] = True
            if len(own := wanted.take(firsts).nonzero()[0]):
                kept = own + rows.start if isinstance(rows, slice) else rows[own]
                pieces.append((camera, gallery, kept))
                places.append(own + done)
            done += len(firsts)
        return Batch(pieces), np.concatenate(places)

    def products(self, vector: np.ndarray) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return `vector`'s dot products with the unit vectors, and itself as it was rounded."""
        codes, scale = quantise(vector)[None], np.float32(np.abs(vector).max() / 127)
        parts, gathered = [], []
        for (_, gallery, _), slots in zip(self._pieces, self._slots, strict=True):
            vectors = gallery.slot_vectors
            if vectors.shape[1] != len(vector):
                raise InputError(
                    f"the query has {len(vector)} numbers, but the site's embeddings have "
                    f"{vectors.shape[1]}; embed it with the site's backbone"
                )
            if len(slots) < _LARGE:
                gathered.append(vectors.take(slots, axis=0))
                continue
            if gathered:
                parts.append(dots(codes, np.concatenate(gathered)))
                gathered = []
            parts.append(_scan(codes, vectors, slots))
        if gathered:
            parts.append(dots(codes, np.concatenate(gathered)))
        products = np.concatenate(parts)
        products *= self.column("scales")
        products *= scale
        return products, codes[0] * scale

    @cached_property
    def _firsts(self) -> list[NDArray[np.int32]]:
        return [gallery.firsts[rows] for _, gallery, rows in self._pieces]


def _scan(
    codes: NDArray[np.int8], vectors: NDArray[np.int8], slots: NDArray[np.int32]
) -> NDArray[np.float32]:
    low, high = slots.item(slots.argmin()), slots.item(slots.argmax()) + 1
    if high - low <= 1.5 * len(slots):
        return dots(codes, vectors[low:high]).take(np.subtract(slots, low, dtype=np.intp))
    chunks = (slots[start : start + _GATHERED] for start in range(0, len(slots), _GATHERED))
    return np.concatenate([dots(codes, vectors.take(chunk, axis=0)) for chunk in chunks])
