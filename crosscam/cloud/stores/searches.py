"""Open searches: the round loop's state, and the cloud's copies of the uploaded crops."""

import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from crosscam import notes
from crosscam.client.models import Result, Verdict
from crosscam.client.open_search_models import SearchInfo
from crosscam.cloud.stores import follows
from crosscam.cloud.stores.selection import Selection
from crosscam.database import PADDING, Database, Loss
from crosscam.monitoring import totals
from crosscam.monitoring.events import Event
from crosscam.reserve import Reserve
from crosscam.search.state import SearchState

_SCHEMA = f"""
CREATE TABLE searches (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, touched REAL NOT NULL,
    revision INTEGER NOT NULL, request TEXT NOT NULL, matched INTEGER NOT NULL,
    earliest REAL, info TEXT NOT NULL, {PADDING}, state BLOB NOT NULL
);
CREATE INDEX searches_by_owner ON searches (owner);
CREATE TABLE copies (
    search TEXT NOT NULL REFERENCES searches ON DELETE CASCADE, rank INTEGER NOT NULL,
    round INTEGER NOT NULL, camera TEXT, id TEXT, time REAL, arrival REAL NOT NULL,
    verdict TEXT, result TEXT NOT NULL, {PADDING}, image BLOB, PRIMARY KEY (search, rank)
);
-- Lets erasure and expiry scan the copies without reading their crops.
CREATE INDEX copies_in_brief ON copies (search, camera, id, time, arrival)
"""
_UPGRADES = {2: (notes.create(), totals.CREATE), 3: follows.CREATE}
_CHANGING = "touched, revision, request, matched, earliest, info, state"
#: The rank, and the round, under which a search keeps its query's own crop.
QUERY = 0


class Saved(NamedTuple):
    """A search between rounds. `revision` grows with each change, for compare-and-swap."""

    revision: int
    #: A digest of the request that ran the latest round, by which its retry is known.
    request: str
    info: SearchInfo
    state: bytes
    #: Whether a result was ever confirmed.
    matched: bool = False
    #: The earliest arrival among the visits whose vectors are in `state`.
    earliest: float | None = None

    def revised(self, state: SearchState) -> "Saved":
        """Return the next revision, which holds this state."""
        return self.next()._replace(state=state.to_bytes(), earliest=state.earliest_arrival())

    def next(self) -> "Saved":
        info = self.info.model_copy(update={"revision": self.revision + 1})
        return self._replace(revision=info.revision, info=info)


class Copy(NamedTuple):
    """An uploaded sighting, or a query. Times are UTC seconds; `result` is JSON with no image."""

    rank: int
    round: int
    camera: str | None
    id: str | None
    time: float | None
    arrival: float
    verdict: Verdict | None
    result: str
    image: bytes | None

    @classmethod
    def of(cls, result: Result, arrival: float) -> "Copy":
        """Return the copy to keep of a result whose sighting reached its camera at `arrival`."""
        text = result.model_dump_json(exclude={"image", "verdict"})
        place = (result.camera, result.id, result.time.timestamp(), arrival)
        return cls(result.rank, result.round, *place, result.verdict, text, result.image)

    def to_result(self) -> Result:
        """Return the result that this is a copy of, with its present verdict."""
        result = Result.model_validate_json(self.result)
        result.image, result.verdict = self.image, self.verdict
        return result


def _info(text: str, revision: int) -> SearchInfo:
    info = SearchInfo.model_validate_json(text)
    info.revision = revision  # Erasure moves it on without writing the rest.
    return info


class SearchStore:
    """Open searches on disk. It is used in `Stores.turn`."""

    def __init__(self, folder: Path, now: Callable[[], float] = time.time) -> None:
        self._now = now
        # A commit still survives a kill; a power cut may cost a search its last rounds.
        self._database = Database(
            folder / "searches.sqlite", _SCHEMA, 3, _UPGRADES, Loss.START_AGAIN, synced=False
        )
        self._reserve = Reserve(folder)
        #: What lasts only as long as the site runs.
        self.notes, self.totals = notes.Notes(self._database), totals.SiteTotals(self._database)
        self.follows = follows.FollowStore(self._database, now)

    def get(self, search_id: str) -> Saved | None:
        """Return a search, or None if it is not open."""
        query = f"SELECT {', '.join(Saved._fields)} FROM searches WHERE id = ?"
        with self._database.transaction() as sql:
            row = sql.execute(query, (search_id,)).fetchone()
        return row and Saved(row[0], row[1], _info(row[2], row[0]), *row[3:])

    def infos(self) -> list[SearchInfo]:
        """Return every open search, newest first."""
        rows = self._select("SELECT info, revision FROM searches")
        infos = [_info(*row) for row in rows]
        return sorted(infos, key=lambda info: info.created, reverse=True)

    def count(self, owner: str) -> int:
        """Return how many searches a user has open."""
        return self._select("SELECT count(*) FROM searches WHERE owner = ?", owner)[0][0]

    def copies(
        self, search_id: str, *, first_round: int = QUERY, rank: int | None = None, images: bool
    ) -> list[Copy]:
        """Return what a search holds from `first_round` on, or of one rank, in upload order."""
        columns = ", ".join([*Copy._fields[:-1], "image" if images else "NULL"])
        which, value = ("round >= ?", first_round) if rank is None else ("rank = ?", rank)
        query = f"SELECT {columns} FROM copies WHERE search = ? AND {which} ORDER BY rank"
        with self._database.transaction() as sql:
            return [Copy(*row) for row in sql.execute(query, (search_id, value))]

    def put(
        self,
        saved: Saved,
        copies: Sequence[Copy] = (),
        verdicts: Mapping[int, Verdict | None] | None = None,
        events: Sequence[Event] = (),
    ) -> None:
        """Write a search, its new copies, verdicts by rank and their counts, all or nothing."""
        info = saved.info
        row = (saved.revision, saved.request, saved.matched, saved.earliest, info.model_dump_json())
        with self._database.transaction() as sql:
            sql.execute(
                f"INSERT INTO searches (id, owner, {_CHANGING}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
                f" ON CONFLICT DO UPDATE SET ({_CHANGING}) = (?3, ?4, ?5, ?6, ?7, ?8, ?9)",
                (info.search_id, info.owner, self._now(), *row, saved.state),
            )
            sql.executemany(
                f"INSERT INTO copies (search, {', '.join(Copy._fields)})"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(info.search_id, *copy) for copy in copies],
            )
            sql.executemany(
                "UPDATE copies SET verdict = ? WHERE search = ? AND rank = ?",
                [(verdict, info.search_id, rank) for rank, verdict in (verdicts or {}).items()],
            )
            self.totals.record(events)

    def delete(self, search_id: str) -> None:
        """Close a search and drop its copies."""
        self._reserve.make_room()
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM searches WHERE id = ?", (search_id,))

    def idle(self, since: float) -> list[str]:
        """Return the searches that have not changed since a time."""
        return [row[0] for row in self._select("SELECT id FROM searches WHERE touched < ?", since)]

    def following(self, arrived_before: float) -> list[str]:
        """Return the searches that hold the vector of a visit that arrived before a time."""
        query = "SELECT id FROM searches WHERE earliest < ?"
        return [row[0] for row in self._select(query, arrived_before)]

    def holding(self, selection: Selection) -> dict[str, list[Copy]]:
        """Return the copies of the selected sightings, without images, by search."""
        condition, values = selection.where()
        query = (
            f"SELECT search, {', '.join(Copy._fields[:-1])}, NULL FROM copies"
            f" WHERE rowid IN (SELECT rowid FROM copies WHERE {condition})"
        )
        found: dict[str, list[Copy]] = {}
        for search_id, *row in self._select(query, *values):
            found.setdefault(search_id, []).append(Copy(*row))
        return found

    def drop_copies(self, saved: Saved, ranks: Sequence[int]) -> None:
        """Delete some copies, and put in place a state that no longer holds their vectors."""
        search_id = saved.info.search_id
        self._reserve.make_room()
        with self._database.transaction() as sql:
            rows = [(search_id, rank) for rank in ranks]
            sql.executemany("DELETE FROM copies WHERE search = ? AND rank = ?", rows)
            update = "UPDATE searches SET revision = ?, earliest = ?, state = ? WHERE id = ?"
            sql.execute(update, (saved.revision, saved.earliest, saved.state, search_id))

    def flush(self) -> None:
        self._database.flush()

    def scrub(self) -> None:
        """Leave what was deleted in no file. Raises StorageFullError if that must wait."""
        self._database.scrub()

    def _select(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._database.transaction() as sql:
            return sql.execute(query, values).fetchall()
