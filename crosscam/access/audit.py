"""The audit log: entries are only added, and each one's hash covers all before it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from crosscam.database import Database
from crosscam.errors import ConflictError
from crosscam.reserve import Reserve

_START = "0" * 64
_PAGE = 2000


class Entry(BaseModel):
    """One action. `hash` is the SHA-256 of the previous entry's hash and the other fields."""

    number: int
    time: str
    user: str
    action: str
    details: dict[str, Any]
    hash: str

    def hash_after(self, previous: str) -> str:
        """Return the hash that this entry must have if it follows `previous`."""
        fields = [previous, self.number, self.time, self.user, self.action, self.details]
        text = json.dumps(fields, sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()


class AuditLog:
    """Who did what on a site. It holds names, ids and reasons, and never an image."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reserve = Reserve(database.path.parent)

    def record(self, user: str, action: str, /, **details: Any) -> None:
        """Add an entry durably. `details` hold JSON's types, or times; bytes are refused.

        Call it within the action's own `Database.writing`, or else before the action takes effect:
        on a full disk it raises `StorageFullError`.
        """
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        row = now, user, action, json.dumps(details, default=datetime.isoformat)
        self._reserve.make_room()
        with self._database.writing() as sql:
            last = sql.execute("SELECT number, hash FROM entries ORDER BY number DESC LIMIT 1")
            length, previous = last.fetchone() or (0, _START)
            digest = _entry(length + 1, *row, "").hash_after(previous)
            sql.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)", (length + 1, *row, digest))

    def entries(self, after: int = 0, limit: int = 1000) -> list[Entry]:
        """Return the first `limit` entries whose number is above `after`."""
        with self._database.transaction() as sql:
            rows = sql.execute(
                "SELECT * FROM entries WHERE number > ? ORDER BY number LIMIT ?", (after, limit)
            ).fetchall()
        return [_entry(*row) for row in rows]

    def length(self) -> int:
        with self._database.transaction() as sql:
            return sql.execute("SELECT coalesce(max(number), 0) FROM entries").fetchone()[0]

    def among(
        self,
        numbers: range,
        user: str | None,
        action: str | None,
        period: tuple[datetime | None, datetime | None],
    ) -> list[Entry]:
        """Return those of these entries that fit whatever is given, in order. Times are in UTC."""
        start, end = (time and time.isoformat(timespec="milliseconds") for time in period)
        with self._database.transaction() as sql:
            rows = sql.execute(
                "SELECT * FROM entries WHERE number >= ? AND number < ?"
                " AND user = coalesce(?, user) AND action = coalesce(?, action)"
                " AND time BETWEEN coalesce(?, time) AND coalesce(?, time) ORDER BY number",
                (numbers.start, numbers.stop, user, action, start, end),
            ).fetchall()
        return [_entry(*row) for row in rows]

    def answers_in(self, search_id: str) -> Iterator[Entry]:
        """Yield the entries of a search's answers, newest first, reading a page at a time."""
        for last in range(self.length(), 0, -_PAGE):
            with self._database.transaction() as sql:
                rows = sql.execute(
                    "SELECT * FROM entries WHERE number > ? AND number <= ?"
                    " AND action IN ('answer', 'search') AND json_extract(details, '$.search') = ?"
                    " ORDER BY number DESC",
                    (last - _PAGE, last, search_id),
                ).fetchall()
            for entry in (_entry(*row) for row in rows):
                if entry.action == "search":
                    return
                yield entry

    def doers(self, numbers: range) -> list[tuple[str, str]]:
        """Return each pair of a user and an action that is among these entries."""
        with self._database.transaction() as sql:
            return sql.execute(
                "SELECT DISTINCT user, action FROM entries WHERE number >= ? AND number < ?",
                (numbers.start, numbers.stop),
            ).fetchall()

    def latest_of(self, actions: Sequence[str]) -> str | None:
        """Return which of these actions was recorded last, if any was."""
        with self._database.transaction() as sql:
            row = sql.execute(
                "SELECT action FROM entries WHERE action IN (SELECT value FROM json_each(?))"
                " ORDER BY number DESC LIMIT 1",
                (json.dumps(actions),),
            ).fetchone()
        return row and row[0]


def _entry(number: int, time: str, user: str, action: str, details: str, digest: str) -> Entry:
    try:
        return Entry(
            number=number,
            time=time,
            user=user,
            action=action,
            details=json.loads(details),
            hash=digest,
        )
    except ValueError as error:
        raise ConflictError(f"the audit log was altered: entry {number} is unreadable") from error


def read_all(page_after: Callable[[int], list[Entry]]) -> Iterator[Entry]:
    """Yield a whole log, given the function that reads the page after an entry's number."""
    after = 0
    while page := page_after(after):
        yield from page
        after = page[-1].number


def verify(entries: Iterable[Entry], known_hash: str | None = None) -> tuple[int, str]:
    """Check a whole log, in order, and return its length and its last hash.

    The chain shows any entry that was changed or removed. It cannot show that the end was cut
    off, or that the whole was rewritten: `known_hash`, kept from an earlier check, does.
    """
    count, previous = 0, _START
    known = known_hash in (None, _START)
    for count, entry in enumerate(entries, start=1):
        if entry.number != count or entry.hash != entry.hash_after(previous):
            raise ConflictError(f"the audit log was altered at entry {count}")
        previous = entry.hash
        known = known or entry.hash == known_hash
    if not known:
        raise ConflictError(f"the audit log was cut short or rewritten: {known_hash} is not in it")
    return count, previous
