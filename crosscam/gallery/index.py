"""What a camera scans: its sightings in time order, grouped into visits."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import find_keys, quantise
from crosscam.gallery import grouping, visits
from crosscam.gallery.appearance import CameraAppearance
from crosscam.gallery.readers import Reader
from crosscam.gallery.slots import HEADROOM, Slots
from crosscam.gallery.snapshot import Groups, Rows, Snapshot

#: Up to this many of the last rows are overwritten where they lie, if nobody is reading them.
#: It bounds a new reader's wait. Any other change is made to a copy of the columns.
_MOST_IN_PLACE = 8192

#: None stands for no site model.
Appearances = Sequence[CameraAppearance | None]


class GalleryIndex:
    """Safe to use from several threads. Readers take snapshots, and writers take turns.

    It is grouped for one site model, or for two while a site changes from one to the other.
    """

    def __init__(self, slots: Slots | None = None) -> None:
        self._slots = slots or Slots()
        self._writing, self._publishing = threading.Lock(), threading.Lock()
        self._readers: set[Reader] = set()
        # These have room beyond `_count` rows. The last of the groups is for the newest model.
        self._rows, self._count = Rows.none(), 0
        self._groups: dict[CameraAppearance | None, Groups] = {None: Groups.blank(0)}
        self._epoch, self._last_arrival, self._changes = object(), -np.inf, 0
        self._publish()

    def __len__(self) -> int:
        return self._count

    @property
    def dimension(self) -> int:
        """The length of the embeddings; 0 while there are none."""
        return self._slots.vectors.shape[1] if len(self) else 0

    @property
    def nbytes(self) -> int:
        """The memory that must stay resident, spare room included."""
        return self._slots.resident_bytes + sum(column.nbytes for column in self._columns())

    def snapshot(self, reader: Reader, appearance: CameraAppearance | None) -> Snapshot | None:
        """Return the gallery as it is now, unless it is not grouped for `appearance`."""
        return self._snapshots_for(reader).get(appearance)

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """Yield the gallery as it is now, grouped for the newest model."""
        with Reader() as reader:
            yield [*self._snapshots_for(reader).values()][-1]

    def add(
        self,
        keys: NDArray[np.int64],
        times: NDArray[np.float64],
        embeddings: NDArray[np.floating],
        tracks: Sequence[str | None] | None = None,
    ) -> None:
        """Add sightings that arrive now, in any order."""
        if len(keys):
            self.insert(self.stow(keys, times, embeddings, tracks)[0])

    def stow(
        self,
        keys: NDArray[np.int64],
        times: NDArray[np.float64],
        embeddings: NDArray[np.floating],
        tracks: Sequence[str | None] | None,
    ) -> tuple[Rows, NDArray[np.intp]]:
        """Give sightings their slots. Return rows to `insert`, and their places in the input."""
        order, vectors = np.lexsort((keys, times)), quantise(embeddings)
        scales = 1 / np.linalg.norm(vectors.astype(np.float32), axis=1)
        with self._writing:
            slots = self._slots.put(vectors[order])
        return Rows(
            slots=slots,
            times=np.asarray(times, np.float64)[order],
            keys=np.asarray(keys, np.int64)[order],
            arrivals=np.full(len(keys), time.monotonic()),
            tracks=visits.track_codes(tracks, len(keys))[order],
            scales=scales[order],
        ), order

    def insert(self, new: Rows) -> None:
        """Add at least one row, sorted by time and then key, whose vectors are in their slots.

        The arrays are the index's from then on.
        """
        with self._writing:
            self._last_arrival = max(self._last_arrival, float(new.arrivals.max()))
            if not self._count:
                return self._fill(new)
            old = self._rows.take(np.s_[: self._count])
            places, ends = (old.times.searchsorted(new.times, side) for side in ("left", "right"))
            for tied in np.flatnonzero(places < ends).tolist():
                places[tied] += old.keys[places[tied] : ends[tied]].searchsorted(new.keys[tied])
            order = np.insert(
                np.arange(places[0], self._count),
                places - places[0],
                np.arange(self._count, self._count + len(places)),
            )
            return self._rewrite(places + np.arange(len(places)), order, new)

    def remove(self, keys: NDArray[np.int64]) -> None:
        """Remove sightings and overwrite their vectors. Unknown keys are ignored."""
        with self._writing:
            gone = find_keys(self._rows.keys[: self._count], keys)
            if not len(gone):
                return
            slots, self._epoch = self._rows.slots[gone], object()
            order = np.delete(np.arange(gone[0], self._count), gone - gone[0])
            self._rewrite(gone - np.arange(len(gone)), order, Rows.none())
            Reader.wait_for(self._readers.copy())
            self._slots.clear(slots)
            if self._published_vectors is not self._slots.vectors:
                self._publish()

    def group_for(self, appearances: Appearances) -> None:
        """Be grouped for just these models, the newest last. One thread calls it at a time.

        A new one takes a few microseconds a sighting, during which reads and writes go on.
        """
        for appearance in appearances:
            if appearance not in self._groups:
                self._regroup(appearance)
        if list(self._groups) != list(appearances):
            with self._writing:
                self._groups = {each: self._groups[each] for each in appearances}
                self._publish()

    def _regroup(self, appearance: CameraAppearance | None) -> None:
        with self._writing:
            rows = Rows._make(column[: self._count].copy() for column in self._rows)
            vectors, changes = self._slots.vectors, self._changes
            saved = self._slots.saved_groups(rows.slots) if appearance else None
        groups, renewed = grouping.group(rows, vectors, appearance, saved)
        with self._writing:
            if changes != self._changes:
                before, rows = rows, self._rows.take(np.s_[: self._count])
                groups = grouping.carry_over(before, groups, rows, self._slots.vectors, appearance)
                renewed = np.arange(self._count)
            if appearance:
                self._slots.save_groups(rows, groups, appearance, renewed)
            room = Groups._make(_with_room([column], len(self._rows.keys)) for column in groups)
            self._groups = self._groups | {appearance: room}
            self._publish()

    def _fill(self, rows: Rows) -> None:
        """Take the first rows as they are, without a copy."""
        filled = {}
        for appearance in self._groups:
            filled[appearance], renewed = grouping.group(
                rows, self._slots.vectors, appearance, None
            )
        if appearance:
            self._slots.save_groups(rows, filled[appearance], appearance, renewed)
        self._rows, self._groups, self._count = rows, filled, len(rows.keys)
        self._changes += 1
        self._publish()

    def _rewrite(self, changed: NDArray[np.intp], order: NDArray[np.intp], new: Rows) -> None:
        """Replace the rows from the first of `changed`, the places where rows come or have gone.

        `order` picks the rows to put there, from the present ones followed by `new`.
        """
        start = int(changed[0])
        begin = max(start - visits.REACH, 0)
        context = start - begin
        order = np.concatenate([np.arange(context), order - begin])

        def tails(columns: Sequence[np.ndarray], more: Sequence[np.ndarray]) -> list[np.ndarray]:
            pairs = zip(columns, more, strict=True)
            return [np.concatenate([a[begin : self._count], b]).take(order) for a, b in pairs]

        rows = Rows._make(tails(self._rows, new))
        values: list[np.ndarray] = [*rows]
        for appearance, old in self._groups.items():
            groups = Groups._make(tails(old, Groups.blank(len(new.keys))))
            renewed = grouping.renew(rows, self._slots.vectors, appearance, groups, changed - begin)
            visits.resolve_tail(groups.firsts, groups.back, context, begin)
            values += groups
        if appearance:
            self._slots.save_groups(rows, groups, appearance, renewed)
        self._commit(start, [column[context:] for column in values])

    def _commit(self, start: int, values: Sequence[np.ndarray]) -> None:
        """Put `values` in every column from row `start`, unseen by those who are reading."""
        count, columns = start + len(values[0]), self._columns()
        self._changes += 1
        if start == self._count and count <= len(self._rows.keys):
            _overwrite(columns, start, values)
            self._count = count
            return self._publish()
        if count - start <= _MOST_IN_PLACE and count <= len(self._rows.keys) <= 2 * count:
            with self._publishing:
                if not self._readers:
                    _overwrite(columns, start, values)
                    self._count = count
                    return self._publish()
        pairs = zip(columns, values, strict=True)
        copies = (_with_room([old[:start], new], int(count * HEADROOM)) for old, new in pairs)
        self._rows, self._count = Rows._make(next(copies) for _ in Rows._fields), count
        self._groups = {
            each: Groups._make(next(copies) for _ in Groups._fields) for each in self._groups
        }
        return self._publish()

    def _columns(self) -> list[np.ndarray]:
        return [column for each in (self._rows, *self._groups.values()) for column in each]

    def _publish(self) -> None:
        self._published_vectors, used = self._slots.vectors, np.s_[: self._count]
        self._snapshots = {
            appearance: Snapshot(
                *self._rows.take(used),
                *groups.take(used),
                self._published_vectors,
                appearance,
                (self._epoch, appearance),
                self._last_arrival,
            )
            for appearance, groups in self._groups.items()
        }

    def _snapshots_for(self, reader: Reader) -> Mapping[CameraAppearance | None, Snapshot]:
        with self._publishing:
            reader.join(self._readers)
            return self._snapshots


def _overwrite(columns: Sequence[np.ndarray], start: int, values: Sequence[np.ndarray]) -> None:
    for column, new in zip(columns, values, strict=True):
        column[start : start + len(new)] = new


def _with_room(parts: Sequence[np.ndarray], size: int) -> np.ndarray:
    column = np.empty(size, parts[0].dtype)
    np.concatenate(parts, out=column[: sum(map(len, parts))])
    return column
