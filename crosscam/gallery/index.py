"""A gallery in memory: int8 vectors in time order, grouped into visits."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import quantise
from crosscam.gallery import visits
from crosscam.gallery.appearance import Lens

_CHUNK = 4096
_HEADROOM = 1.0625


class Columns(NamedTuple):
    """Parallel arrays with a row for each sighting, sorted by time and then key."""

    vectors: NDArray[np.int8]
    times: NDArray[np.float64]
    keys: NDArray[np.int64]
    #: On this process's monotonic clock.
    arrivals: NDArray[np.float64]
    tracks: NDArray[np.uint32]
    #: What scales a vector to length 1, and what then scales its projection to length 1.
    scales: NDArray[np.float32]
    look_scales: NDArray[np.float32]
    commonness: NDArray[np.float32]
    #: Rows back to the previous sighting of the visit, and the row that starts the visit.
    back: NDArray[np.uint8]
    firsts: NDArray[np.int32]

    def beside(self, other: "Columns") -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each column with the other's column of that name."""
        return ((getattr(self, name), getattr(other, name)) for name in self._fields)

    def take(self, rows: slice | np.ndarray) -> "Columns":
        return Columns._make(column[rows] for column in self)

    def between(self, start: float, end: float) -> tuple[int, int]:
        """Return the range of rows from time `start` to `end`, both included."""
        if start == -np.inf and end == np.inf:
            return 0, len(self.times)
        return int(self.times.searchsorted(start)), int(self.times.searchsorted(end, "right"))

    def visit(self, row: int) -> NDArray[np.intp]:
        """Return the rows of the visit that `row` belongs to."""
        first, end = int(self.firsts[row]), row + 4 * visits.REACH
        while True:
            rows = np.flatnonzero(self.firsts[first:end] == first) + first
            if end >= len(self.firsts) or rows[-1] + visits.REACH < end:
                return rows
            end += end - first


def _columns(
    keys: np.ndarray,
    times: np.ndarray,
    embeddings: np.ndarray,
    tracks: Sequence[str | None] | None = None,
    arrivals: np.ndarray | None = None,
) -> Columns:
    count = len(keys)
    vectors = quantise(embeddings) if count else np.empty((0, 0), np.int8)
    ages = np.zeros(count) if arrivals is None else np.maximum(time.time() - arrivals, 0)
    return Columns(
        vectors=vectors,
        times=np.asarray(times, np.float64),
        keys=np.asarray(keys, np.int64),
        arrivals=time.monotonic() - ages,
        tracks=visits.track_codes(tracks, count),
        scales=1 / np.linalg.norm(vectors.astype(np.float32), axis=1),
        look_scales=np.ones(count, np.float32),
        commonness=np.zeros(count, np.float32),
        back=np.zeros(count, np.uint8),
        firsts=np.zeros(count, np.int32),
    )


class GalleryIndex:
    """What a camera scans. Safe to use from several threads.

    Adding moves the rows that are later than the new ones, and removing those that are earlier.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._buffers = self._rows = _columns(np.empty(0), np.empty(0), np.empty((0, 0)))
        self.lens: Lens | None = None
        #: Changes whenever rows are removed or regrouped, so that cached scores can be dropped.
        self.epoch = object()
        self.last_arrival = -np.inf

    def __len__(self) -> int:
        return len(self._rows.keys)

    @property
    def dimension(self) -> int:
        """The length of the embeddings; 0 while there are none."""
        return self._rows.vectors.shape[1] if len(self) else 0

    @property
    def nbytes(self) -> int:
        """The memory held, spare room included."""
        return sum(column.nbytes for column in self._buffers)

    @contextmanager
    def reading(self) -> Iterator[Columns]:
        """Hold off writers while the caller reads. Keep no view of the columns afterwards."""
        with self._lock:
            yield self._rows

    def add(
        self,
        keys: NDArray[np.int64],
        times: NDArray[np.float64],
        embeddings: NDArray[np.floating],
        tracks: Sequence[str | None] | None = None,
        arrivals: NDArray[np.float64] | None = None,
    ) -> None:
        """Add new sightings, in any order. `arrivals` is in UTC seconds, and defaults to now."""
        if not len(keys):
            return
        new = _columns(keys, times, embeddings, tracks, arrivals)
        with self._lock:
            count, added = len(self), len(keys)
            start, stop = self._rows.between(new.times.min(), new.times.max())
            if start < stop:
                among = self._rows.take(np.s_[start:stop]).beside(new)
                new = Columns._make(map(np.concatenate, among))
            order = np.lexsort((new.keys, new.times))
            self._grow(count + added, like=new)
            for column, values in self._rows.beside(new):
                column[stop + added :] = column[stop:count]
                column[start : stop + added] = values[order]
            self._derive_around(start + np.flatnonzero(order >= stop - start))
            self.last_arrival = max(self.last_arrival, float(new.arrivals.max()))

    def remove(self, keys: NDArray[np.int64]) -> None:
        """Remove sightings and overwrite their vectors. Unknown keys are ignored."""
        suspects = np.zeros(1 << 16, bool)
        suspects[keys.astype(np.uint16)] = True
        with self._lock:
            gone = np.flatnonzero(suspects[self._rows.keys.astype(np.uint16)])
            gone = gone[np.isin(self._rows.keys[gone], keys)]
            if not len(gone):
                return
            # The earlier rows close the gaps, since it is mostly the oldest that go.
            count, removed, stop = len(self), len(gone), gone[-1] + 1
            for column in self._rows:
                column[removed:stop] = np.delete(column[:stop], gone, axis=0)
            self._rows.vectors[:removed] = 0
            self._buffers = self._buffers.take(np.s_[removed:])
            self._rows, self.epoch = self._buffers.take(np.s_[: count - removed]), object()
            self._derive_around(gone - np.arange(removed))

    def set_lens(self, lens: Lens | None) -> None:
        """Regroup and rescale every sighting for a new site model."""
        with self._lock:
            self.lens, self.epoch = lens, object()
            self._derive(0, len(self))
            visits.resolve(self._rows.firsts, self._rows.back)

    def _grow(self, count: int, like: Columns) -> None:
        if count > len(self._buffers.keys) or not len(self):
            size = int(count * _HEADROOM)
            grown = Columns._make(np.empty((size, *new.shape[1:]), new.dtype) for new in like)
            if len(self):
                for column, values in grown.beside(self._rows):
                    column[: len(self)] = values
            self._buffers = grown
        self._rows = self._buffers.take(np.s_[:count])

    def _derive_around(self, changed: np.ndarray) -> None:
        """Bring up to date what depends on the rows at, or just before, some ascending places."""
        for run in np.split(changed, np.flatnonzero(np.diff(changed) > 4 * visits.REACH) + 1):
            self._derive(int(run[0]), int(run[-1]) + 1 + visits.REACH)
        visits.resolve(self._rows.firsts, self._rows.back, int(changed[0]))

    def _derive(self, start: int, stop: int) -> None:
        """Compute what depends on the lens, and the links, for a range of rows."""
        stop = min(stop, len(self))
        for begin in range(start, stop, _CHUNK):
            context = min(begin, visits.REACH)
            rows = self._rows.take(np.s_[begin - context : min(begin + _CHUNK, stop)])
            looks, threshold = None, 1.0
            if self.lens:
                looks, threshold = self.lens.project(rows.vectors), self.lens.visit_threshold
                rows.look_scales[:] = 1 / np.maximum(np.linalg.norm(looks, axis=1), 1e-6)
                looks *= rows.look_scales[:, None]
                rows.commonness[:] = self.lens.commonness(looks)
            rows.back[context:] = visits.link(rows.times, rows.tracks, looks, threshold)[context:]
