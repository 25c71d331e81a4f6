"""A gallery's vectors mapped from disk, with all else that opening it quickly needs."""

import hashlib
import logging
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from crosscam.errors import StorageFullError
from crosscam.gallery import index_files
from crosscam.gallery.appearance import CameraAppearance
from crosscam.gallery.grouping import Sealed, mix, seals
from crosscam.gallery.index_files import RECORD, IndexFiles
from crosscam.gallery.slots import Slots, dots
from crosscam.gallery.snapshot import Groups, Rows

#: Raise it when a record or a vector comes to mean something else. Every index is then rebuilt.
_FORMAT = 1
#: Building an index leaves this much of the disk for the store's deletions.
_SPARE_BYTES = 16 * 2**20
_CHUNK = 65_536

Result = TypeVar("Result")

log = logging.getLogger(__name__)


class MappedSlots(Slots):
    """If its files cannot be written, it deletes them and goes on in memory."""

    def __init__(self, store: Path, fingerprint: str, dimension: int) -> None:
        super().__init__()
        self._store, self._lock = store, threading.RLock()
        noise = hashlib.shake_128(f"{_FORMAT} {fingerprint}".encode()).digest(dimension)
        #: A vector's dot product with these stands for it in a record's check.
        self._weights = np.frombuffer(noise, np.int8)[None] | 1
        self.vectors = np.empty((0, dimension), np.int8)
        self._files: IndexFiles | None = None
        try:
            self._files = IndexFiles(store, dimension)
        except OSError as error:
            log.warning("the index of %s is kept in memory: %s", store, error)
        self._on_disk(lambda files: self._use(files.map_vectors()))

    @property
    def mapped(self) -> bool:
        """Whether the index files beside the store are this one's."""
        return self._files is not None and not self._files.deleted

    @property
    def resident_bytes(self) -> int:
        return self._free.nbytes if self._files else super().resident_bytes

    def load(self) -> tuple[NDArray[np.int32], np.ndarray]:
        """Return the slots that pass their check, and their records. Overwrite any others."""
        records = self._on_disk(IndexFiles.read_records)
        if records is None or not len(records):
            self.vectors, self._free = self.vectors[:0], self._free[:0]
            return self._free, np.empty(0, RECORD)
        columns = (records[name] for name in ("key", "time", "stamp", "track", "scale"))
        sound = records["check"] == self._checks(self.vectors, *columns)
        slots, self._free = (np.flatnonzero(each).astype(np.int32) for each in (sound, ~sound))
        for start in range(0, len(self._free), _CHUNK):
            part = self._free[start : start + _CHUNK]
            if records.take(part).view(np.uint8).any() or self.vectors.take(part, axis=0).any():
                self._blank(part)
        return slots, records.take(slots)

    def make_room(self, count: int) -> None:
        """Prepare to rebuild so many vectors, in memory if the disk is nearly full."""
        if self._files and (capacity := self._capacity_for(count)):
            needed = (capacity - len(self.vectors)) * self._files.slot_bytes
            if shutil.disk_usage(self._store.parent).free < needed + _SPARE_BYTES:
                self._leave_disk("the disk is nearly full")
        if capacity := self._capacity_for(count):
            self._grow(capacity, self.vectors.shape[1])

    def require_room(self, count: int) -> None:
        """Take the disk space for so many more vectors, or refuse them."""
        with self._lock:
            if self._files and (capacity := self._capacity_for(count)):
                try:
                    self._files.grow(capacity)
                except OSError as error:
                    raise StorageFullError("the disk is full, or refused a write") from error
                self._grow(capacity, self.vectors.shape[1])

    def save_rows(
        self, rows: Rows, own_times: NDArray[np.float64], stamps: NDArray[np.float64]
    ) -> None:
        """Write the records of rows whose vectors are in their slots."""
        fields: dict[str, np.ndarray] = {"key": rows.keys, "time": own_times, "stamp": stamps}
        fields |= {"track": rows.tracks, "scale": rows.scales}
        checks = self._checks(self.vectors.take(rows.slots, axis=0), *fields.values())
        self._on_disk(lambda files: files.write_fields(rows.slots, **fields, check=checks))

    def saved_groups(self, slots: NDArray[np.int32]) -> Sealed | None:
        if (records := self._on_disk(IndexFiles.read_records)) is None:
            return None
        look_scales, commonness, back, sealed = (
            records[name][slots] for name in ("look_scale", "commonness", "back", "seal")
        )
        firsts = np.empty(len(slots), np.int32)
        return Sealed(Groups(look_scales, commonness, back.astype(np.uint8), firsts), sealed)

    def save_groups(
        self, rows: Rows, groups: Groups, appearance: CameraAppearance, which: NDArray[np.intp]
    ) -> None:
        def save(files: IndexFiles) -> None:
            files.write_fields(
                rows.slots[which],
                back=groups.back[which],
                look_scale=groups.look_scales[which],
                commonness=groups.commonness[which],
                seal=seals(rows, groups, appearance)[which],
            )

        if len(which):
            self._on_disk(save)

    def close(self) -> None:
        with self._lock:
            if self._files:
                self._files.close()
            self._files = None

    def _checks(self, vectors: NDArray[np.int8], *columns: np.ndarray) -> NDArray[np.uint32]:
        """Return what is never 0, as a free slot's check is."""
        return mix(*columns, dots(self._weights, vectors)).astype(np.uint32) | np.uint32(1)

    def _grow(self, capacity: int, dimension: int) -> None:
        def grow(files: IndexFiles) -> None:
            files.grow(capacity)
            self._use(files.map_vectors())

        self._on_disk(grow)
        if not self._files:
            super()._grow(capacity, dimension)

    def _write(self, slots: NDArray[np.int32], vectors: NDArray[np.int8]) -> None:
        self._on_disk(lambda files: files.write_vectors(slots, vectors))
        if not self._files:
            super()._write(slots, vectors)

    def _blank(self, slots: NDArray[np.int32]) -> None:
        self._on_disk(lambda files: files.blank(slots))
        if not self._files:
            super()._blank(slots)

    def _on_disk(self, action: Callable[[IndexFiles], Result]) -> Result | None:
        with self._lock:
            try:
                return action(self._files) if self._files else None
            except OSError as error:
                self._leave_disk(error)
                return None

    def _leave_disk(self, reason: object) -> None:
        log.warning("the index of %s is kept in memory: %s", self._store, reason)
        self.vectors = self.vectors.copy()
        index_files.delete(self._store)
        self.close()
