"""The recordings that a gallery knows, each by its content. Times are those of the camera's clock.

A sighting belongs to the recording that its source names and that began `offset_s` before it.
"""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.database import Database
from crosscam.gallery import erased_places
from crosscam.gallery.erased_places import Place
from crosscam.records import schema
from crosscam.records.recordings import NewRecording, Recording

#: Two starts that differ by less than this are the same.
SAME_START_S = 0.002
UPGRADE = (
    """
    CREATE TABLE recordings (
        number INTEGER PRIMARY KEY AUTOINCREMENT, sha256 TEXT, name TEXT NOT NULL,
        start_s REAL NOT NULL, origin TEXT, generation INTEGER NOT NULL DEFAULT 0,
        finished INTEGER NOT NULL DEFAULT 0, reached_s REAL, stamp REAL NOT NULL
    )
    """,
    "CREATE UNIQUE INDEX recordings_by_content ON recordings (sha256, generation)",
    "CREATE INDEX recordings_by_name ON recordings (name, start_s)",
    "CREATE INDEX recordings_by_stamp ON recordings (stamp)",
    erased_places.CREATE,
    # Format 1 kept only the sightings. These tracks are its own tracker's, and not a stream's.
    """
    INSERT INTO recordings (name, start_s, reached_s, stamp)
    SELECT source, avg(time - offset_s), max(offset_s), max(arrival) FROM sightings
    WHERE track GLOB '[0-9]*-[0-9]*' AND offset_s IS NOT NULL AND box IS NOT NULL
        AND source NOT LIKE '%://%' AND source NOT LIKE '$%'
    GROUP BY source, round(time - offset_s + 0.0001, 3)
    """,
    "INSERT INTO notes SELECT 'erased in format 1', 'yes' FROM erased_keys LIMIT 1",
)
_FIELDS = tuple(Recording.model_fields)
_SAME = f"name = ? AND abs(start_s - ?) < {SAME_START_S}"


class Entry(NamedTuple):
    """A recording and the number of its row."""

    number: int
    recording: Recording


class Recordings:
    """The table of recordings, and its part in erasure and expiry."""

    def __init__(self, database: Database) -> None:
        self.transaction = database.transaction

    def where(self, condition: str, *values: object) -> list[Entry]:
        with self.transaction() as db:
            query = f"SELECT number, {', '.join(_FIELDS)} FROM recordings WHERE {condition}"
            return [
                Entry(number, Recording(**dict(zip(_FIELDS, rest, strict=True))))
                for number, *rest in db.execute(query, values)
            ]

    def named(self, name: str, start_s: float) -> list[Entry]:
        """Return the recordings of this name and start. A file that grew has several."""
        return self.where(_SAME, name, start_s)

    def copies(self, sha256: str | None) -> list[Entry]:
        """Return a recording, followed by any that are under way to replace it."""
        return self.where("sha256 = ? ORDER BY generation", sha256)

    def insert(self, new: NewRecording, generation: int, stamp: float) -> int:
        with self.transaction() as db:
            return db.execute(
                "INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, 0, NULL, ?) RETURNING number",
                (new.sha256, new.name, new.start_s, new.origin, generation, stamp),
            ).fetchall()[0][0]

    def update(self, number: int, **values: object) -> None:
        with self.transaction() as db:
            columns = ", ".join(f"{name} = ?" for name in values)
            db.execute(
                f"UPDATE recordings SET {columns} WHERE number = ?", (*values.values(), number)
            )

    def remove(self, number: int) -> None:
        with self.transaction() as db:
            db.execute("DELETE FROM recordings WHERE number = ?", (number,))
            db.execute("DELETE FROM erased_places WHERE recording = ?", (number,))

    def sightings(self, recording: Recording) -> dict[int, Place]:
        """Return the place of each of a recording's sightings, by key and in order of time."""
        start_s = recording.start_s
        length_s = recording.reached_s if recording.finished or not recording.sha256 else None
        query = f"""
            SELECT key, track, offset_s, box FROM sightings WHERE time BETWEEN ? AND ?
            AND source = ? AND abs(time - offset_s - ?) < {SAME_START_S} ORDER BY time
        """
        end_s = math.inf if length_s is None else start_s + length_s + 1
        with self.transaction() as db:
            rows = db.execute(query, (start_s - 1, end_s, recording.name, start_s)).fetchall()
        return {
            key: _place(track, offset_s, box)
            for key, track, offset_s, box in rows
            if recording.made(track)
        }

    def cover(self, table: pa.Table) -> NDArray[np.bool_]:
        """Return which of these new sightings show what was erased from their recording."""
        covered = np.zeros(len(table), bool)
        with self.transaction() as db:
            placed = {"source", "offset_s"} <= set(table.column_names)
            if not placed or not db.execute("SELECT 1 FROM erased_places LIMIT 1").fetchone():
                return covered
            names = [n for n in ("source", "offset_s", "track", "box") if n in table.column_names]
            groups: dict[tuple[str, float], dict[int, Place]] = defaultdict(dict)
            times = schema.seconds(table).tolist()
            for position, row in enumerate(table.select(names).to_pylist()):
                if row["source"] and (offset_s := row["offset_s"]) is not None:
                    group = groups[row["source"], round(times[position] - offset_s, 3)]
                    group[position] = Place(row.get("track"), offset_s, row.get("box"))
            for (name, start_s), places in groups.items():
                for entry in self.named(name, start_s):
                    covered[list(places)] |= self.erased_among(entry, [*places.values()])
        return covered

    def erased_among(self, entry: Entry, places: Sequence[Place]) -> NDArray[np.bool_]:
        """Return which places show what was erased. None does that an older copy still holds."""
        number, recording = entry
        with self.transaction() as db:
            erased = erased_places.cover(db, number, places)
        for _, older in self.copies(recording.sha256) if erased.any() else ():
            if older.generation < recording.generation:
                held = {place.spot for place in self.sightings(older).values()}
                erased &= [place.spot not in held for place in places]
        return erased

    def note_erased(self, keys: Sequence[int], period: tuple[float, float] | None = None) -> None:
        """Note where sightings are that are about to be erased, singly or with their period."""
        query = """
            SELECT source, time - offset_s, track, offset_s, box FROM sightings
            WHERE key IN (SELECT value FROM json_each(?)) AND offset_s IS NOT NULL
        """
        with self.transaction() as db:
            for name, start_s, *place in db.execute(query, (json.dumps(list(keys)),)).fetchall():
                for entry in self.named(name, start_s):
                    if period is None or entry.recording.sha256 is None:
                        for number, _ in self.copies(entry.recording.sha256) or [entry]:
                            erased_places.add_crop(db, number, _place(*place))
            if period:
                self._note_period(db, *period)

    def note_erased_video(self, spans: Sequence[tuple[float, float]]) -> None:
        """Note spans whose video must not come back with a recording, whatever its start."""
        with self.transaction() as db:
            erased_places.add_video(db, spans)

    def video_erased(self, start_s: float, end_s: float) -> bool:
        with self.transaction() as db:
            return erased_places.touch_video(db, start_s, end_s)

    def expire(self, before: float) -> None:
        """Forget the recordings that came before this stamp, unless something is erased of them."""
        condition = (
            "stamp < ? AND NOT EXISTS (SELECT 1 FROM erased_places WHERE recording = number)"
        )
        with self.transaction() as db:
            if db.execute(f"SELECT 1 FROM recordings WHERE {condition}", (before,)).fetchone():
                db.execute(f"DELETE FROM recordings WHERE {condition}", (before,))

    def _note_period(self, db: sqlite3.Connection, start: float, end: float) -> None:
        overlapping = "start_s <= ? AND (NOT finished OR start_s + reached_s >= ?)"
        for _, recording in self.where(f"sha256 IS NOT NULL AND {overlapping}", end, start):
            for number, _ in self.copies(recording.sha256):
                began = recording.start_s
                erased_places.add_stretch(db, number, start - began, end - began)


def _place(track: str | None, offset_s: float, box: Any) -> Place:
    return Place(track, offset_s, box and json.loads(box))
