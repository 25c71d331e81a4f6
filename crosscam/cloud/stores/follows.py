"""Follows, their alerts, and the webhook's messages that wait. They share the searches' file."""

import json
import time
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from crosscam.client.follow_models import FollowInfo
from crosscam.cloud.stores.selection import Selection
from crosscam.database import Database

CREATE = (
    # It outlives its search until its end has been audited.
    """CREATE TABLE follows (
        search TEXT PRIMARY KEY, owner TEXT NOT NULL, ends REAL NOT NULL, running INTEGER NOT NULL,
        changes INTEGER NOT NULL, since REAL NOT NULL, info TEXT NOT NULL
    )""",
    # The crop is the search's copy of this rank. If that is erased, the row only keeps its visit
    # from raising another alert.
    """CREATE TABLE alerts (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
        search TEXT NOT NULL REFERENCES searches ON DELETE CASCADE, rank INTEGER NOT NULL,
        raised REAL NOT NULL, camera TEXT NOT NULL, key INTEGER NOT NULL, time REAL NOT NULL
    )""",
    "CREATE INDEX alerts_by_search ON alerts (search, raised)",
    # A message is sent even if its search is closed first.
    """CREATE TABLE outbox (
        alert TEXT PRIMARY KEY, search TEXT NOT NULL, rank INTEGER NOT NULL, body TEXT NOT NULL,
        camera TEXT NOT NULL, id TEXT NOT NULL, time REAL NOT NULL, arrival REAL NOT NULL,
        failures INTEGER NOT NULL, error TEXT, due REAL NOT NULL
    )""",
)


class Follow(NamedTuple):
    """Sightings count for it that have arrived after `since`, in UTC seconds."""

    info: FollowInfo
    since: float


class Standing(NamedTuple):
    """A follow in brief. `revision` is its search's, and None once that is closed."""

    search: str
    owner: str
    ends: float
    running: bool
    changes: int
    revision: int | None


class Raised(NamedTuple):
    """An alert. Times are UTC seconds."""

    number: int
    id: str
    search: str
    rank: int
    raised: float
    camera: str
    key: int
    time: float


class Letter(NamedTuple):
    """A message for the webhook, as JSON with neither link nor crop, and the sighting it names."""

    alert: str
    search: str
    rank: int
    body: str
    camera: str
    id: str
    time: float
    arrival: float
    failures: int = 0
    error: str | None = None
    due: float = 0.0


class FollowStore:
    """It is used in `Stores.turn`."""

    def __init__(self, database: Database, now: Callable[[], float]) -> None:
        self._database, self._now = database, now
        self.transaction = database.transaction

    def get(self, search_id: str) -> Follow | None:
        for text, since in self._run("SELECT info, since FROM follows WHERE search = ?", search_id):
            return Follow(FollowInfo.model_validate_json(text), since)
        return None

    def standings(self) -> list[Standing]:
        """Return every follow. The list is another after any change to one, or to its search."""
        query = (
            "SELECT search, follows.owner, ends, running, changes, revision"
            " FROM follows LEFT JOIN searches ON id = search"
        )
        return list(map(Standing._make, self._run(query)))

    def put(self, follow: Follow) -> None:
        """Write a follow. Its search counts as used now."""
        info = follow.info
        row = (info.owner, info.ends.timestamp(), info.ended is None, follow.since)
        with self.transaction():
            self._run(
                "INSERT INTO follows VALUES (?1, ?2, ?3, ?4, 0, ?5, ?6) ON CONFLICT DO UPDATE SET"
                " (owner, ends, running, changes, since, info) = (?2, ?3, ?4, changes + 1, ?5, ?6)",
                *(info.search_id, *row, info.model_dump_json()),
            )
            self._run("UPDATE searches SET touched = ? WHERE id = ?", self._now(), info.search_id)

    def delete(self, search_id: str) -> None:
        self._run("DELETE FROM follows WHERE search = ?", search_id)

    def running(self) -> set[str]:
        """Return the searches whose follow has not been ended."""
        return {each.search for each in self.standings() if each.running}

    def next_number(self) -> int:
        """Numbers follow the clock, so none comes twice even if the latest alerts are deleted."""
        ((last,),) = self._run("SELECT coalesce(max(number), 0) FROM alerts")
        return max(last + 1, time.time_ns() // 1000)

    def add(self, alert: Raised) -> None:
        self._run("INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *alert)

    def has(self, alert_id: str) -> bool:
        return bool(self._run("SELECT 1 FROM alerts WHERE id = ?", alert_id))

    def raised(self, search_id: str) -> list[Raised]:
        """Return a search's alerts, erased ones included."""
        return list(
            map(Raised._make, self._run("SELECT * FROM alerts WHERE search = ?", search_id))
        )

    def count(self, search_id: str, start: float, end: float) -> int:
        """Return how many alerts a search raised in a period."""
        query = "SELECT count(*) FROM alerts WHERE search = ? AND raised BETWEEN ? AND ?"
        return self._run(query, search_id, start, end)[0][0]

    def after(self, number: int, searches: Collection[str], most: int) -> list[Raised]:
        """Return some searches' first alerts above a number, less the erased ones."""
        query = (
            "SELECT alerts.* FROM alerts CROSS JOIN copies USING (search, rank) WHERE number > ?"
            " AND +alerts.search IN (SELECT value FROM json_each(?)) ORDER BY number LIMIT ?"
        )
        return list(map(Raised._make, self._run(query, number, json.dumps([*searches]), most)))

    def post(self, letter: Letter) -> None:
        self._run("INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *letter)

    def first_due(self, now: float, longest_wait_s: float) -> Letter | None:
        """Return the message to send now. A longer wait can only come from a stepped clock."""
        query = "SELECT * FROM outbox WHERE due <= ? OR due > ? ORDER BY due, rowid LIMIT 1"
        return next(map(Letter._make, self._run(query, now, now + longest_wait_s)), None)

    def put_off(self, alert_id: str, error: str, due: float) -> None:
        update = "UPDATE outbox SET failures = failures + 1, error = ?, due = ? WHERE alert = ?"
        self._run(update, error, due, alert_id)

    def delivered(self, alert_id: str) -> None:
        self._run("DELETE FROM outbox WHERE alert = ?", alert_id)

    def backlog(self) -> tuple[int, int, str | None]:
        """Return how many messages wait, and the most failures of one, with its last error."""
        count, failures, error = self._run("SELECT count(*), max(failures), error FROM outbox")[0]
        return count, failures or 0, error

    def forget(self, selection: Selection) -> None:
        """Drop the messages that name these sightings."""
        condition, values = selection.where()
        self._run(f"DELETE FROM outbox WHERE {condition}", *values)

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self.transaction() as sql:
            return sql.execute(statement, values).fetchall()
