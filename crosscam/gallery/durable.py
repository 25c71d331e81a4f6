"""A gallery: the store, which is the truth, and the index that is derived from it, kept in step."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.errors import ConflictError
from crosscam.gallery.loading import Loader
from crosscam.gallery.store import DELETE_BATCH, GalleryStore, Row, Vectors
from crosscam.gallery.tombstones import Period
from crosscam.records import schema
from crosscam.retention import RetentionClock
from crosscam.sightings import Crop, sighting_keys

#: What a sighting takes on disk besides its crop and its vector.
ROW_BYTES = 128
#: A sample is read so many rows at a time, since a round's uploads wait for each read.
_SAMPLE_BATCH = 1024
#: Rows that leave the index together. Each time, its columns are copied.
_REMOVAL_BATCH = 16 * DELETE_BATCH


@dataclass
class Screened:
    """How a batch's rows stand to a gallery. The lists hold positions in the batch."""

    fresh: list[int] = field(default_factory=list)
    conflicts: list[int] = field(default_factory=list)
    erased: list[int] = field(default_factory=list)
    duplicates: int = 0


class DurableGallery:
    """One camera's sightings. Thread-safe; a write is durable once it returns.

    Rows go in with the times of the camera's clock. All other times are true ones, with
    `clock_offset_s` taken off.
    """

    def __init__(
        self, camera: str, path: Path, fingerprint: str, dimension: int, clock_offset_s: float = 0
    ) -> None:
        self.camera = camera
        self.clock_offset_s = clock_offset_s
        self._lock = threading.Lock()
        with ExitStack() as stack:
            self.store = GalleryStore(path, fingerprint, dimension)
            stack.callback(self.store.close)
            if self.store.fingerprint != fingerprint:
                raise ConflictError(
                    f"the gallery of {camera} was embedded by {self.store.fingerprint}, but the "
                    f"site uses {fingerprint}: stop the site and run `crosscam reindex`"
                )
            self.clock = RetentionClock(self.store.notes, self.store.last_stamp(), unsaved_s=30)
            self.store.scrub()
            self._loader = Loader(self.store, self.clock, clock_offset_s)
            stack.callback(self._loader.slots.close)
            self._loader.open(summary := self.store.summary())
            self.index = self._loader.index
            self._image_bytes, self._latest = summary.image_bytes, self.store.latest()
            self._open = stack.pop_all()

    @property
    def stored_bytes(self) -> int:
        return self._image_bytes + len(self.index) * self._bytes_without_image

    def latest(self) -> tuple[float | None, float | None]:
        """Return the latest sighting's time, and the latest arrival."""
        last, arrival = self._latest
        return None if last is None else last - self.clock_offset_s, arrival

    def screen(self, table: pa.Table, digests: Sequence[bytes]) -> Screened:
        """Tell which rows `add` would store. They need no embeddings yet."""
        return self._screen(table, sighting_keys(table["id"].to_pylist()), digests)

    def add(
        self, table: pa.Table, digests: Sequence[bytes], age_s: float = 0
    ) -> tuple[Screened, int]:
        """Store the rows that are new. Return what became of each, and the bytes of new crops.

        `age_s` of their retention has passed already.
        """
        keys = sighting_keys(table["id"].to_pylist())
        with self._lock:
            screened = self._screen(table, keys, digests)
            if not screened.fresh:
                return screened, 0
            if len(screened.fresh) < len(table):
                table, keys = table.take(screened.fresh), keys[screened.fresh]
                digests = [digests[position] for position in screened.fresh]
            self._loader.slots.require_room(len(table))
            stamps = np.full(len(table), self.clock.now() - age_s)
            image_bytes = self.store.insert(table, keys, digests, float(stamps[0]))
            tracks = table["track"].to_pylist() if "track" in table.column_names else []
            times, embeddings = schema.seconds(table), schema.embeddings(table)
            self._loader.add(Vectors(keys, (), times, stamps, tracks, embeddings))
            self._image_bytes += image_bytes
            self._latest = self.store.latest()
        return screened, image_bytes

    def fetch(self, keys: NDArray[np.int64]) -> list[Crop]:
        return self._corrected(self.store.crops(self.camera, keys))

    def recent(self, before: float, limit: int, before_id: str | None = None) -> list[Crop]:
        before += self.clock_offset_s
        return self._corrected(self.store.latest_crops(self.camera, before, limit, before_id))

    def sample(self, most: int, start: float = -math.inf, end: float = math.inf) -> pa.Table:
        """Return the latest sightings from `start` until before `end`, without their crops."""
        with self.index.reading() as columns:
            low, high = columns.times.searchsorted([start, end])
            keys = columns.keys[max(low, high - most) : high].copy()
        batches = np.split(keys, range(_SAMPLE_BATCH, len(keys), _SAMPLE_BATCH))
        return pa.concat_tables(
            pa.table(
                {
                    "id": pa.array(part.ids, pa.string()),
                    "camera": pa.repeat(self.camera, len(part.ids)),
                    "time": schema.time_column(part.times - self.clock_offset_s),
                    "embedding": schema.embedding_column(part.embeddings),
                    "track": pa.array(part.tracks, pa.string()),
                }
            )
            for part in map(self.store.vectors_of, batches)
        )

    def erase_ids(self, ids: Sequence[str], dry_run: bool) -> list[str]:
        """Erase these sightings and refuse them from now on. Return the ids that were stored."""
        keys = sighting_keys(ids)
        with self._lock:
            rows = self.store.rows_of(keys)
            if not dry_run:
                self.store.recordings.note_erased(keys.tolist())
                self.store.tombstones.add_tracks_of(keys.tolist())
                self.store.tombstones.add(keys.tolist())
                self._delete(rows)
                self.store.scrub()
        return [row.id for row in rows]

    def delete(self, keys: NDArray[np.int64]) -> list[str]:
        """Delete sightings that others have replaced, and return their ids."""
        with self._lock:
            self._delete(rows := self.store.rows_of(keys))
            self.store.scrub()
        return [row.id for row in rows]

    def offset_used(self, start: float, end: float, as_of: float) -> float:
        """Return the clock offset with which this period was erased, or else the present one."""
        return self.store.tombstones.offset_used(start, min(end, as_of), self.clock_offset_s)

    def erase_times(
        self, start: float, end: float, as_of: float, offset_s: float, dry_run: bool
    ) -> list[str]:
        """Erase the sightings of a period, and refuse more for the part of it before `as_of`.

        The times are those of a clock corrected by `offset_s`, whatever the offset is now.
        """
        asked = start
        start, end, recorded = (moment + offset_s for moment in (start, end, as_of))
        with self._lock:
            rows = self.store.rows_between(start, end, recorded, as_of)
            if not dry_run:
                period = Period(start, min(end, recorded), asked)
                self.store.recordings.note_erased([row.key for row in rows], period[:2])
                self.store.tombstones.add([row.key for row in rows], period)
                self._delete(rows)
                self.store.scrub()
        return [row.id for row in rows]

    def expire(self, arrived_before: float = -math.inf, max_bytes: float = math.inf) -> int:
        """Delete what arrived before a time of `clock`, and the earliest arrivals over the cap."""

        def over_the_cap() -> list[Row]:
            excess, rows = self.stored_bytes - max_bytes, []
            for row in self.store.oldest_rows(math.inf, _REMOVAL_BATCH) if excess > 0 else ():
                if excess > 0:
                    rows.append(row)
                    excess -= row.image_bytes + self._bytes_without_image
            return rows

        count = self._drain(over_the_cap)
        if arrived_before > -math.inf:
            count += self._drain(lambda: self.store.oldest_rows(arrived_before, _REMOVAL_BATCH))
            self.store.recordings.expire(arrived_before)
        if count or self.store.scrub_due:
            self.store.scrub()
        return count

    def close(self) -> None:
        with self._lock:
            self._open.close()

    @property
    def _bytes_without_image(self) -> int:
        return 4 * self.store.dimension + ROW_BYTES

    def _screen(
        self, table: pa.Table, keys: NDArray[np.int64], digests: Sequence[bytes]
    ) -> Screened:
        known = self.store.digests(keys)
        barred = self.store.tombstones.cover(keys, table)
        erased = (barred | self.store.recordings.cover(table)).tolist()
        screened = Screened()
        for position, (key, digest) in enumerate(zip(keys.tolist(), digests, strict=True)):
            if erased[position]:
                screened.erased.append(position)
            elif key not in known:
                known[key] = digest
                screened.fresh.append(position)
            elif known[key] == digest:
                screened.duplicates += 1
            else:
                screened.conflicts.append(position)
        return screened

    def _drain(self, next_rows: Callable[[], list[Row]]) -> int:
        """Delete batches until there are none, letting writes in between them."""
        count = 0
        while True:
            with self._lock:
                rows = next_rows()
                self._delete(rows)
            if not rows:
                return count
            count += len(rows)

    def _delete(self, rows: Sequence[Row]) -> None:
        """They leave the index first, so that no round is offered what cannot be uploaded."""
        if not rows:
            return
        self.index.remove(np.array([row.key for row in rows], np.int64))
        for start in range(0, len(rows), DELETE_BATCH):
            batch = rows[start : start + DELETE_BATCH]
            try:
                self.store.delete(batch, unindexed=self._loader.slots.mapped)
            except Exception:
                self._loader.load(np.array([row.seq for row in rows[start:]], np.int64))
                raise
            self._image_bytes -= sum(row.image_bytes for row in batch)
            self._latest = self.store.latest()

    def _corrected(self, crops: list[Crop]) -> list[Crop]:
        arrivals = self.clock.wall(np.array([crop.arrival for crop in crops], np.float64))
        return [
            replace(crop, time=crop.time - self.clock_offset_s, arrival=arrival)
            for crop, arrival in zip(crops, arrivals.tolist(), strict=True)
        ]
