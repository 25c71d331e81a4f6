"""Finding entries in the audit log, and exporting them."""

import csv
import io
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from crosscam.access.audit import AuditLog, Entry, read_all, verify
from crosscam.access.roles import User
from crosscam.client.admin_models import AuditCheck, AuditFilter, AuditNames, AuditPage
from crosscam.errors import InputError
from crosscam.spreadsheets import as_cell
from crosscam.times import parse_time

#: The entries that one query looks at. Between two, the database is free for others.
_STRETCH = 2000


class AuditReader:
    def __init__(self, log: AuditLog, zone: str) -> None:
        self._log, self._zone = log, zone

    def page(self, wanted: AuditPage) -> list[Entry]:
        found = self._matching(wanted, wanted.after, wanted.before, wanted.newest_first)
        return list(islice(found, wanted.limit))

    def names(self) -> AuditNames:
        pairs = {pair for stretch in self._stretches() for pair in self._log.doers(stretch)}
        users, actions = (sorted({pair[side] for pair in pairs}) for side in (0, 1))
        return AuditNames(users=users, actions=actions)

    def check(self, known_hash: str | None) -> AuditCheck:
        length, last_hash = verify(read_all(self._log.entries), known_hash)
        return AuditCheck(length=length, hash=last_hash)

    def export(self, admin: User, wanted: AuditFilter) -> Iterator[bytes]:
        """Return the parts of a CSV file, oldest entry first. The export is itself an entry."""
        self._period(wanted)
        before = self._log.length() + 1
        self._log.record(admin.name, "export audit", **wanted.model_dump(exclude_none=True))
        return _table(self._matching(wanted, 0, before, False))

    def _matching(
        self, wanted: AuditFilter, after: int, before: int | None, newest_first: bool
    ) -> Iterator[Entry]:
        period, text = self._period(wanted), (wanted.text or "").casefold()
        order = -1 if newest_first else 1
        for stretch in self._stretches(after, before)[::order]:
            for entry in self._log.among(stretch, wanted.user, wanted.action, period)[::order]:
                if not text or _holds(entry.details, text):
                    yield entry

    def _stretches(self, after: int = 0, before: int | None = None) -> list[range]:
        stop = self._log.length() + 1
        stop = stop if before is None else min(stop, before)
        return [range(at, min(at + _STRETCH, stop)) for at in range(after + 1, stop, _STRETCH)]

    def _period(self, wanted: AuditFilter) -> tuple[datetime | None, datetime | None]:
        start, end = (
            time and datetime.fromtimestamp(parse_time(time, self._zone), UTC)
            for time in (wanted.start, wanted.end)
        )
        if start and end and start > end:
            raise InputError("the start is after the end")
        return start, end


def _holds(value: Any, text: str) -> bool:
    if isinstance(value, dict):
        return _holds([*value, *value.values()], text)
    if isinstance(value, list):
        return any(_holds(each, text) for each in value)
    return value is not None and text in str(value).casefold()


def _table(entries: Iterator[Entry]) -> Iterator[bytes]:
    yield _lines([list(Entry.model_fields)]).encode("utf-8-sig")
    while part := list(islice(entries, _STRETCH)):
        rows = [
            [*(dict(entry) | {"details": json.dumps(entry.details, ensure_ascii=False)}).values()]
            for entry in part
        ]
        yield _lines(rows).encode(errors="backslashreplace")


def _lines(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(as_cell, row) for row in rows)
    return text.getvalue()
