"""The store of saved cases."""

import sqlite3
from collections.abc import Collection
from contextlib import suppress

from pydantic import BaseModel, Field

from crosscam.access.roles import Role, User
from crosscam.client.case_models import Case, CaseInfo
from crosscam.client.models import Result
from crosscam.client.wire import Image
from crosscam.database import Database
from crosscam.errors import ForbiddenError, NotFoundError, TooManyRequestsError

MOST_CASES_FOR_A_USER = 1000


class Resumption(BaseModel):
    """What it takes to reopen a case, besides what users see of it."""

    #: By the backbone's fingerprint, and then by visit, as little-endian float32.
    embeddings: dict[str, dict[str, Image]] = {}
    #: They show other people, so they are kept without their crops.
    rejected: list[Result] = []


class StoredCase(Case):
    resumption: Resumption = Field(default_factory=Resumption)

    @property
    def info(self) -> CaseInfo:
        return CaseInfo(**{name: getattr(self, name) for name in CaseInfo.model_fields})

    @property
    def shown(self) -> Case:
        return Case(**{name: getattr(self, name) for name in Case.model_fields})


class CaseStore:
    """Cases with their crops. A case that a user may not open is, to them, not there."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, case: StoredCase) -> None:
        """Store a new case."""
        with self._database.transaction() as sql:
            owned = sql.execute("SELECT count(*) FROM cases WHERE owner = ?", (case.owner,))
            if owned.fetchone()[0] >= MOST_CASES_FOR_A_USER:
                raise TooManyRequestsError(
                    f"a user keeps at most {MOST_CASES_FOR_A_USER} cases; delete some"
                )
            info = case.info.model_dump_json()
            sql.execute("INSERT INTO cases VALUES (?, ?, ?)", (case.case_id, case.owner, info))
            _insert_contents(sql, case)

    def replace(self, case: StoredCase) -> None:
        """Store a change to a case that was read in the same `Database.writing`."""
        with self._database.transaction() as sql:
            info = case.info.model_dump_json()
            sql.execute("UPDATE cases SET info = ? WHERE id = ?", (info, case.case_id))
            for table in ("contents", "held"):
                sql.execute(f"DELETE FROM {table} WHERE case_id = ?", (case.case_id,))
            _insert_contents(sql, case)

    def clip_hashes(self, case_id: str) -> set[str]:
        """Return the clips that a case names: none, if there is no such case."""
        query = (
            "SELECT json_extract(value, '$.sha256')"
            " FROM contents, json_each(contents.json, '$.clips') WHERE case_id = ?"
        )
        with self._database.transaction() as sql:
            return {digest for (digest,) in sql.execute(query, (case_id,))}

    def visible(self, user: User) -> list[CaseInfo]:
        """Return the cases that a user may open, newest first."""
        with self._database.transaction() as sql:
            rows = sql.execute("SELECT info FROM cases ORDER BY rowid DESC").fetchall()
        cases = (CaseInfo.model_validate_json(info) for (info,) in rows)
        return [case for case in cases if _may_open(user, case)]

    def find(self, user: User, case_id: str) -> CaseInfo | None:
        """Return a case without its crops, if it is there."""
        with self._database.transaction() as sql, suppress(NotFoundError):
            return _find(sql, user, case_id)
        return None

    def read(self, user: User, case_id: str) -> StoredCase:
        """Return a case with its crops."""
        with self._database.transaction() as sql:
            info = _find(sql, user, case_id)
            row = sql.execute("SELECT json FROM contents WHERE case_id = ?", (case_id,)).fetchone()
        return StoredCase.model_validate_json(row[0]).model_copy(update=dict(info))

    def delete(self, user: User, case_id: str) -> None:
        """Delete a case, leaving its crops in none of the store's files."""
        with self._database.transaction() as sql:
            require_owner(user, _find(sql, user, case_id), "delete this case")
            sql.execute("DELETE FROM cases WHERE id = ?", (case_id,))
        self._database.scrub()

    def holding(
        self,
        camera: str,
        ids: Collection[str] | None = None,
        start: float | None = None,
        end: float | None = None,
    ) -> list[str]:
        """Return the cases that hold a camera's sightings with these ids and times (UTC s)."""
        with self._database.transaction() as sql:
            rows = sql.execute(
                "SELECT case_id, sighting FROM held WHERE camera = ?"
                " AND time BETWEEN coalesce(?, time) AND coalesce(?, time)",
                (camera, start, end),
            ).fetchall()
        wanted = None if ids is None else set(ids)
        return sorted({case for case, name in rows if wanted is None or name in wanted})


def _may_open(user: User, case: CaseInfo) -> bool:
    return user.may_open(case.owner, case.shared_with, case.query.evidence)


def _find(sql: sqlite3.Connection, user: User, case_id: str) -> CaseInfo:
    row = sql.execute("SELECT info FROM cases WHERE id = ?", (case_id,)).fetchone()
    if row is None or not _may_open(user, info := CaseInfo.model_validate_json(row[0])):
        raise NotFoundError(f"there is no case {case_id!r}")
    return info


def require_owner(user: User, case: CaseInfo, action: str) -> None:
    if user.name != case.owner and user.role is not Role.ADMIN:
        raise ForbiddenError(f"only {case.owner} or an admin may {action}")


def _insert_contents(sql: sqlite3.Connection, case: StoredCase) -> None:
    held = [(match.camera, match.id, match.time) for match in case.matches]
    if (source := case.query.sighting) and (at := case.query.recorded_time or case.query.time):
        held.append((source.camera, source.id, at))
    sql.execute(
        "INSERT INTO contents (case_id, json) VALUES (?, ?)", (case.case_id, case.model_dump_json())
    )
    sql.executemany(
        "INSERT INTO held VALUES (?, ?, ?, ?)",
        [(case.case_id, camera, name, time.timestamp()) for camera, name, time in held],
    )
