"""The two files of a gallery's index, which lie beside its store: a vector and a record a slot.

They are derived from the store, and checked against it when it is opened, so they need no backup
and only deletions are synced. They are never written through a mapping and never shortened, either
of which can end a process with SIGBUS.
"""

import fcntl
import mmap
import os
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import find_keys
from crosscam.gallery.grouping import runs

#: `time` is on the camera's own clock and `stamp` on its retention clock. `check` covers the fields
#: before it and the vector, and `seal` the three before it. A free slot is all zeros.
RECORD = np.dtype(
    [
        *(("key", "<i8"), ("time", "<f8"), ("stamp", "<f8"), ("track", "<u4"), ("scale", "<f4")),
        ("check", "<u4"),
        *(("back", "<u4"), ("look_scale", "<f4"), ("commonness", "<f4"), ("seal", "<u8")),
    ]
)
_SUFFIXES = (".records", ".vectors")
#: Slots this close are read and written back in one call.
_NEAR = 64
_MOST_AT_ONCE = 65_536


class IndexFiles:
    """Only one process has them open at a time. Every method may raise `OSError`."""

    def __init__(self, store: Path, dimension: int) -> None:
        self._vector = np.dtype((np.int8, (dimension,)))
        with ExitStack() as stack:
            self._records, self._vectors = (
                stack.enter_context(open(store.with_suffix(suffix), "r+b", 0, opener=_create))
                for suffix in _SUFFIXES
            )
            fcntl.flock(self._records, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._files = ((self._records, RECORD), (self._vectors, self._vector))
            self.capacity = max(-(-_size(f.fileno()) // kind.itemsize) for f, kind in self._files)
            self.grow(self.capacity)
            self._close = stack.pop_all().close

    @property
    def slot_bytes(self) -> int:
        return RECORD.itemsize + self._vector.itemsize

    @property
    def deleted(self) -> bool:
        """Whether either has been deleted since it was opened."""
        return any(os.fstat(file.fileno()).st_nlink == 0 for file, _ in self._files)

    def grow(self, capacity: int) -> None:
        """Take the disk space of `capacity` slots, so that writing to them needs no more."""
        sizes = [_size(file.fileno()) for file, _ in self._files]
        try:
            for file, kind in self._files if capacity else ():
                os.posix_fallocate(file.fileno(), 0, capacity * kind.itemsize)
        except OSError:
            for (file, _), size in zip(self._files, sizes, strict=True):
                file.truncate(size)  # What it took beyond that is in no mapping.
            raise
        self.capacity = capacity

    def map_vectors(self) -> NDArray[np.int8]:
        """Return the (capacity, d) vectors, read-only. They show later writes."""
        size = self.capacity * self._vector.itemsize
        mapped = mmap.mmap(self._vectors.fileno(), size, prot=mmap.PROT_READ) if size else b""
        return np.frombuffer(mapped, self._vector)

    def read_records(self) -> np.ndarray:
        return _read(self._records.fileno(), RECORD, 0, self.capacity)

    def write_vectors(self, slots: np.ndarray, vectors: NDArray[np.int8]) -> None:
        """Write to slots that ascend."""
        _write(self._vectors.fileno(), self._vector, slots, vectors)

    def write_fields(self, slots: np.ndarray, **fields: np.ndarray) -> None:
        """Set some fields of the records of slots in any order."""
        order = np.argsort(slots, kind="stable")
        values = np.empty(len(slots), [(name, RECORD[name]) for name in fields])
        for name, column in fields.items():
            values[name] = column[order]
        _write(self._records.fileno(), RECORD, slots[order], values, list(fields))

    def blank(self, slots: np.ndarray) -> None:
        """Overwrite slots that ascend, durably."""
        for file, kind in self._files:
            zeros = np.broadcast_to(np.zeros(1, kind), (len(slots), *kind.shape))
            _write(file.fileno(), kind, slots, zeros)
            os.fsync(file)

    def close(self) -> None:
        self._close()


def forget(store: Path, dimension: int, keys: NDArray[np.int64]) -> None:
    """Take sightings out of the index of a gallery that is not open, or else delete that index."""
    if not any(store.with_suffix(suffix).exists() for suffix in _SUFFIXES):
        return
    try:
        with closing(IndexFiles(store, dimension)) as files:
            slots = find_keys(files.read_records()["key"], keys)
            files.blank(slots)
        if len(slots) == len(keys):
            return
    except OSError:
        pass
    # A vector may have been written without its record.
    delete(store)


def delete(store: Path) -> None:
    """Delete a gallery's index. The next opening builds another."""
    for suffix in _SUFFIXES:
        store.with_suffix(suffix).unlink(missing_ok=True)


def _create(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, 0o600)


def _size(descriptor: int) -> int:
    return os.fstat(descriptor).st_size


def _read(descriptor: int, kind: np.dtype, first: int, stop: int) -> np.ndarray:
    values = np.zeros(stop - first, kind)
    for start in range(0, len(values), _MOST_AT_ONCE):
        part = values[start : start + _MOST_AT_ONCE]
        os.preadv(descriptor, [part.data], (first + start) * kind.itemsize)
    return values


def _write(
    descriptor: int,
    kind: np.dtype,
    slots: np.ndarray,
    values: np.ndarray,
    fields: list[str] | None = None,
) -> None:
    done = 0
    for start in range(0, len(slots), _MOST_AT_ONCE):
        for run in runs(slots[start : start + _MOST_AT_ONCE], _NEAR):
            first, stop = int(run[0]), int(run[-1]) + 1
            block = values[done : done + len(run)]
            if fields or len(run) < stop - first:
                new, block = block, _read(descriptor, kind, first, stop)
                (block[fields] if fields else block)[run - first] = new
            if os.pwrite(descriptor, block.tobytes(), first * kind.itemsize) < block.nbytes:
                raise OSError("a write was cut short")
            done += len(run)
