"""Opening a gallery's index: from its files where those agree with the store, or from that."""

import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crosscam.gallery.grouping import mix
from crosscam.gallery.index import GalleryIndex
from crosscam.gallery.mapped import MappedSlots
from crosscam.gallery.snapshot import Rows
from crosscam.gallery.store import GalleryStore, Summary, Vectors
from crosscam.retention import RetentionClock

_CHUNK = 32_768


class Loader:
    """Brings a store's sightings into its index, and into the index's files."""

    def __init__(self, store: GalleryStore, clock: RetentionClock, clock_offset_s: float) -> None:
        self._store, self._clock, self._offset_s = store, clock, clock_offset_s
        self.slots = MappedSlots(store.path, store.fingerprint, store.dimension)
        self.index = GalleryIndex(self.slots)

    def open(self, summary: Summary) -> None:
        """Fill the index with the store's sightings, of which `summary` is the summary."""
        slots, records = self.slots.load()
        missing = np.empty(0, np.int64)
        if not summary.describes(records["key"], records["stamp"]):
            stored = self._store.listing()
            theirs, ours = (mix(t["key"], t["time"], t["stamp"]) for t in (stored, records))
            _, present, kept = np.intersect1d(theirs, ours, return_indices=True)
            if len(kept) < len(slots):
                self.slots.clear(np.delete(slots, kept))
            slots, records, missing = slots[kept], records[kept], np.delete(stored["seq"], present)
            self.slots.make_room(len(missing))
        saved = Rows(
            slots=slots,
            times=records["time"] - self._offset_s,
            keys=records["key"],
            arrivals=self._arrivals(records["stamp"]),
            tracks=records["track"],
            scales=records["scale"],
        )
        self._insert([saved, *self._read(missing)])

    def load(self, seqs: NDArray[np.int64]) -> None:
        """Add stored sightings that the index lacks."""
        self._insert(self._read(np.sort(seqs)))

    def add(self, new: Vectors) -> None:
        """Add sightings that have just been stored."""
        rows = self._stow(new)
        self.index.insert(rows._replace(arrivals=np.full(len(rows.keys), time.monotonic())))

    def _read(self, seqs: NDArray[np.int64]) -> list[Rows]:
        chunks = (seqs[start : start + _CHUNK] for start in range(0, len(seqs), _CHUNK))
        parts = map(self._store.vectors_at, chunks)
        return [Rows.none(), *(self._stow(part) for part in parts if len(part.keys))]

    def _stow(self, part: Vectors) -> Rows:
        tracks = part.tracks if any(part.tracks) else None
        times = part.times - self._offset_s
        rows, order = self.index.stow(part.keys, times, part.embeddings, tracks)
        self.slots.save_rows(rows, part.times[order], part.stamps[order])
        return rows._replace(arrivals=self._arrivals(part.stamps[order]))

    def _insert(self, parts: Sequence[Rows]) -> None:
        rows = Rows._make(map(np.concatenate, zip(*parts, strict=True)))
        if not len(rows.keys):
            return
        # Slots are mostly in time order already, which a stable sort is quick to find.
        order = np.argsort(rows.times, kind="stable")
        times = rows.times[order]
        same = np.concatenate([[False], times[1:] == times[:-1], [False]])
        tied = np.flatnonzero(same[1:] | same[:-1])
        order[tied] = order[tied][np.lexsort((rows.keys[order[tied]], times[tied]))]
        self.index.insert(rows.take(order))

    def _arrivals(self, stamps: NDArray[np.float64]) -> NDArray[np.float64]:
        walls = self._clock.wall(stamps)
        return time.monotonic() - np.maximum(time.time() - walls, 0)
