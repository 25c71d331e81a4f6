"""One camera's sightings on disk.

Times here are those of the camera's own clock, and a crop's arrival is its retention stamp.
"""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.clips.store import ClipStore
from crosscam.database import Database
from crosscam.gallery import blobs, index_files, layout
from crosscam.gallery.layout import STAMP
from crosscam.gallery.recordings import Recordings
from crosscam.gallery.tombstones import Tombstones
from crosscam.gallery.tracks import Tracks
from crosscam.notes import Notes
from crosscam.records import schema
from crosscam.sightings import Crop, Ref

#: Rows to delete in one transaction, which bounds the log and the wait of other writes.
DELETE_BATCH = 1000
_AMONG = "IN (SELECT value FROM json_each(?))"
_CROPS = f"""
SELECT id, time, data, track, source, offset_s, box, {STAMP}
FROM sightings LEFT JOIN crops USING (seq)
"""
_LISTING = np.dtype([("seq", "i8"), ("key", "i8"), ("time", "f8"), ("stamp", "f8")])
_LOW_BITS = 2**30 - 1


class Row(NamedTuple):
    """What it takes to delete a sighting."""

    seq: int
    key: int
    id: str
    image_bytes: int


@dataclass(frozen=True)
class Vectors:
    """Some sightings without their crops, as parallel columns."""

    keys: NDArray[np.int64]
    ids: Sequence[str]
    times: NDArray[np.float64]
    stamps: NDArray[np.float64]
    tracks: Sequence[str | None]
    embeddings: NDArray[np.float32]


class Summary(NamedTuple):
    """Sums over all sightings."""

    sightings: int
    image_bytes: int
    checksum: int

    def describes(self, keys: NDArray[np.int64], stamps: NDArray[np.float64]) -> bool:
        """Whether these are just the sightings that are stored."""
        parts = (keys & _LOW_BITS) + ((stamps * 1e6).astype(np.int64) & _LOW_BITS)
        return (len(keys), parts.sum()) == (self.sightings, self.checksum)


def open_database(path: Path) -> Database:
    """Open a gallery's file. Its cache is small: a host may hold hundreds."""
    database = Database(path, layout.FIRST, layout.FORMAT, layout.UPGRADES)
    with database.transaction() as db:
        _shrink_cache(db)
    return database


def _shrink_cache(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA cache_size = 4")
    db.execute("PRAGMA shrink_memory")


class GalleryStore:
    """Reads have their own connection, so they never wait for a write. Callers order the writes."""

    def __init__(self, path: Path, fingerprint: str, dimension: int) -> None:
        """Open `path`. A new file is given this backbone; an old one keeps its own."""
        self.path = path
        self._writer = open_database(path)
        with self._writer.transaction() as db:
            found = db.execute("SELECT * FROM backbone").fetchone()
            if found is None:
                db.execute("INSERT INTO backbone VALUES (?, ?)", (fingerprint, dimension))
            elif found[0] == fingerprint:
                # An abandoned re-embedding holds vectors that deletions would miss.
                db.execute("DROP TABLE IF EXISTS staged")
        self.fingerprint: str = found[0] if found else fingerprint
        self.dimension: int = found[1] if found else dimension
        self._reader = open_database(path)
        self.progress = Notes(self._writer, "progress")
        self.notes = Notes(self._writer)
        self.tombstones = Tombstones(self._writer)
        self.recordings = Recordings(self._writer)
        self.tracks = Tracks(self._reader)
        self.clips = ClipStore(path.parent)

    def insert(
        self, table: pa.Table, keys: NDArray[np.int64], digests: Sequence[bytes], stamp: float
    ) -> int:
        """Store new rows, which have embeddings, durably. Return the bytes of their crops."""

        def column(name: str) -> list:
            return table[name].to_pylist() if name in table.column_names else [None] * len(table)

        images = column("image")
        sizes = [len(image) if image else 0 for image in images]
        boxes = [box and json.dumps(box) for box in column("box")]
        with self._writing() as db:
            first = blobs.last_seq(db) + 1
            seqs = range(first, first + len(table))
            db.executemany(
                "INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                zip(
                    *(seqs, keys.tolist(), column("id"), schema.seconds(table).tolist()),
                    *(repeat(time.time(), len(table)), digests, sizes),
                    *(column("track"), column("source"), column("offset_s"), boxes),
                    *(repeat(stamp, len(table)), column("frame_size")),
                    strict=True,
                ),
            )
            blobs.append_vectors(db, first, schema.embeddings(table))
            crops = [row for row in zip(seqs, images, strict=True) if row[1]]
            db.executemany("INSERT INTO crops VALUES (?, ?)", crops)
        return sum(sizes)

    def delete(self, rows: Sequence[Row], unindexed: bool = False) -> None:
        """Delete sightings. Their bytes are in no file once `scrub` has run too.

        They leave the index files first, unless the caller has `unindexed` them. So no kill leaves
        in those what the store no longer knows of. The video of their tracks goes first too.
        """
        keys = np.array([row.key for row in rows])
        if self.clips.begun:
            self.clips.forget(self.tracks.of(keys))
        if not unindexed:
            index_files.forget(self.path, self.dimension, keys)
        with self._writing() as db:
            db.executemany("DELETE FROM sightings WHERE seq = ?", [(row.seq,) for row in rows])
            for row in rows:
                blobs.blank_vector(db, row.seq, self.dimension)
                if row.image_bytes:
                    blobs.blank_crop(db, row.seq)
            (oldest,) = db.execute("SELECT min(seq) FROM sightings").fetchone()
            for table in ("vectors", "crops"):
                blobs.trim(db, table, oldest or blobs.last_seq(db) + 1)

    def scrub(self) -> None:
        """Empty the write-ahead log. A long backup can prevent it, and `scrub_due` then says so."""
        self._writer.scrub()

    @property
    def scrub_due(self) -> bool:
        return self._writer.scrub_due

    @property
    def damage(self) -> str | None:
        return self._reader.damage or self._writer.damage

    def digests(self, keys: NDArray[np.int64]) -> dict[int, bytes]:
        """Return the content hash of each of `keys` that is stored."""
        with self._writer.transaction() as db:
            query = f"SELECT key, digest FROM sightings WHERE key {_AMONG}"
            return dict(db.execute(query, _list(keys)))

    def rows_of(self, keys: NDArray[np.int64]) -> list[Row]:
        return self._rows(f"WHERE key {_AMONG}", _list(keys))

    def rows_between(
        self, start: float, end: float, made_by: float, arrived_by: float
    ) -> list[Row]:
        """Return the rows from `start` to `end` that were made, or else had arrived, by then."""
        where = "WHERE time BETWEEN ? AND ? AND (time <= ? OR arrival <= ?)"
        return self._rows(where, (start, end, made_by, arrived_by))

    def boxes(
        self, start: float, end: float
    ) -> Iterator[tuple[str, list[float] | None, str | None]]:
        """Yield the id, box and frame size of each sighting of a period, a few at a time."""
        query = f"""
            SELECT seq, id, box, frame_size FROM sightings NOT INDEXED
            WHERE seq > ? AND time BETWEEN ? AND ? ORDER BY seq LIMIT {DELETE_BATCH}
        """
        after = 0
        while True:
            with self._writer.transaction() as db:
                rows = db.execute(query, (after, start, end)).fetchall()
            if not rows:
                return
            after = rows[-1][0]
            yield from ((name, box and json.loads(box), size) for _, name, box, size in rows)

    def oldest_rows(self, arrived_before: float, limit: int) -> list[Row]:
        return self._rows(f"WHERE {STAMP} < ? ORDER BY {STAMP} LIMIT ?", (arrived_before, limit))

    def rows_without_crop(self, limit: int) -> list[Row]:
        return self._rows("WHERE image_bytes = 0 LIMIT ?", (limit,))

    def crops(self, camera: str, keys: NDArray[np.int64]) -> list[Crop]:
        return self._crops(camera, f"WHERE key {_AMONG}", _list(keys))

    def latest_crops(
        self, camera: str, before: float, limit: int, before_id: str | None = None
    ) -> list[Crop]:
        """Return the crops that come before a time, or before a sighting of that time."""
        # The sighting's own time has not been through a clock's correction and back.
        key = None if before_id is None else Ref.of(camera, before_id).key
        start = "coalesce((SELECT time FROM sightings WHERE key = ?), ?)"
        order = f"WHERE (time, id) < ({start}, ?) ORDER BY time DESC, id DESC LIMIT ?"
        return self._crops(camera, order, (key, before, before_id or "", limit))

    def listing(self) -> np.ndarray:
        """Return every sighting's `seq`, `key`, `time` and `stamp`, in order of arrival."""
        with self._reader.transaction() as db:
            query = f"SELECT seq, key, time, {STAMP} FROM sightings ORDER BY seq"
            return np.fromiter(db.execute(query), _LISTING)

    def vectors_at(self, seqs: NDArray[np.int64]) -> Vectors:
        return self._vectors(f"WHERE seq {_AMONG}", _list(seqs))

    def vectors_of(self, keys: NDArray[np.int64]) -> Vectors:
        return self._vectors(f"WHERE key {_AMONG}", _list(keys))

    def summary(self) -> Summary:
        query = f"""
            SELECT count(*), sum(image_bytes),
                sum((key & {_LOW_BITS}) + (CAST({STAMP} * 1e6 AS INTEGER) & {_LOW_BITS}))
            FROM sightings
        """
        with self._reader.transaction() as db:
            return Summary._make(value or 0 for value in db.execute(query).fetchone())

    def latest(self) -> tuple[float | None, float | None]:
        """Return the latest time and the latest arrival."""
        with self._reader.transaction() as db:
            return db.execute(
                "SELECT (SELECT max(time) FROM sightings),"
                " (SELECT arrival FROM sightings ORDER BY seq DESC LIMIT 1)"
            ).fetchone()

    def last_stamp(self) -> float | None:
        with self._reader.transaction() as db:
            query = f"SELECT (SELECT {STAMP} FROM sightings ORDER BY seq DESC LIMIT 1)"
            return db.execute(query).fetchone()[0]

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """Open a transaction with a cache that can hold it, and give the memory back after."""
        with self._writer.transaction() as db:
            db.execute("PRAGMA cache_size = 4096")
            try:
                with db:
                    yield db
            finally:
                _shrink_cache(db)

    def _rows(self, clause: str, values: Sequence[object]) -> list[Row]:
        with self._writer.transaction() as db:
            query = f"SELECT seq, key, id, image_bytes FROM sightings {clause}"
            return list(map(Row._make, db.execute(query, values)))

    def _crops(self, camera: str, clause: str, values: Sequence[object]) -> list[Crop]:
        with self._reader.transaction() as db:
            rows = db.execute(_CROPS + clause, values).fetchall()
        return [
            Crop(camera, name, seen, image, track, source, at, box and tuple(json.loads(box)), came)
            for name, seen, image, track, source, at, box, came in rows
        ]

    def _vectors(self, clause: str, values: Sequence[object]) -> Vectors:
        with self._reader.transaction() as db:
            db.execute("BEGIN")
            query = f"SELECT seq, key, id, time, {STAMP}, track FROM sightings {clause} ORDER BY 1"
            rows = db.execute(query, values).fetchall()
            seqs, keys, ids, times, stamps, tracks = zip(*rows, strict=True) if rows else [()] * 6
            embeddings = blobs.read_vectors(db, np.array(seqs, np.int64), self.dimension)
        return Vectors(
            np.array(keys, np.int64), ids, np.array(times), np.array(stamps), tracks, embeddings
        )


def _list(keys: NDArray[np.int64]) -> tuple[str]:
    return (json.dumps(keys.tolist()),)
