"""What a gallery has erased, and refuses from then on. Times are those of the camera's clock."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.database import Database
from crosscam.records.schema import seconds
from crosscam.records.tracks import stream_track
from crosscam.sightings import sighting_keys


class Period(NamedTuple):
    """An erased range of times, which the erasure said to start at `asked`."""

    start: float
    end: float
    asked: float


class Tombstones:
    """The erased keys, tracks and periods in a gallery's file."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, keys: Sequence[int], period: Period | None = None) -> None:
        with self._database.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO erased_keys VALUES (?)", zip(sorted(keys)))
            if period:
                db.execute("INSERT OR REPLACE INTO erased_times VALUES (?, ?, ?)", period)

    def add_tracks_of(self, keys: Sequence[int]) -> None:
        """Refuse the rest of these stored sightings' tracks, if a stream may still add to them."""
        query = "SELECT source, track FROM sightings WHERE key IN (SELECT value FROM json_each(?))"
        with self._database.transaction() as db:
            tracks = {stream_track(*row) for row in db.execute(query, (json.dumps(list(keys)),))}
        self.add(_track_keys([track for track in tracks if track]).tolist())

    def cover(self, keys: NDArray[np.int64], table: pa.Table) -> NDArray[np.bool_]:
        """Return which of a table's sightings, which have these keys, are erased."""
        times, tracks = seconds(table), _stream_tracks(table)
        with self._database.transaction() as db:
            erased = _are_erased(db, keys)
            if tracks:
                erased[list(tracks)] |= _are_erased(db, _track_keys(tracks.values()))
            for start, end in db.execute("SELECT start, end FROM erased_times"):
                erased |= (times >= start) & (times <= end)
        return erased

    def touch(self, start: float, end: float) -> bool:
        """Return whether any of this range of times is erased."""
        query = "SELECT 1 FROM erased_times WHERE start <= ? AND end >= ?"
        with self._database.transaction() as db:
            return db.execute(query, (end, start)).fetchone() is not None

    def offset_used(self, start: float, end: float, present_s: float) -> float:
        """Return the clock offset with which a range was erased, or `present_s` if it never was.

        Format 1 kept no offset, but it barred a period of the same length, in the ledger's order.
        """
        query = """
            SELECT round(start - :start, 6) AS offset_s FROM erased_times
            WHERE coalesce(asked, :start) = :start AND abs(end - start - :length) < 1e-5
            ORDER BY asked IS NULL, offset_s != :present, rowid
        """
        values = {"start": start, "length": end - start, "present": present_s}
        with self._database.transaction() as db:
            found = db.execute(query, values).fetchall()
        return found[0][0] if found else present_s


def _are_erased(db: sqlite3.Connection, keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    query = "SELECT key FROM erased_keys WHERE key IN (SELECT value FROM json_each(?))"
    found = db.execute(query, (json.dumps(keys.tolist()),))
    return np.isin(keys, np.array([key for (key,) in found], np.int64))


def _stream_tracks(table: pa.Table) -> dict[int, str]:
    """Return the whole track of each row that is from a stream."""
    if not {"source", "track"} <= set(table.column_names):
        return {}
    tracks = map(stream_track, table["source"].to_pylist(), table["track"].to_pylist())
    return {row: track for row, track in enumerate(tracks) if track}


def _track_keys(tracks: Iterable[str]) -> NDArray[np.int64]:
    """No id holds a control character, so these are no sighting's keys."""
    return sighting_keys(f"\0{track}" for track in tracks)
