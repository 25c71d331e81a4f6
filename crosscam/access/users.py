"""The store of users and their credentials."""

import math
import secrets
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Protocol, TypeVar

from crosscam.access.credentials import Account, IssuedToken, Kind, Token, digest, write_secret
from crosscam.access.roles import Role, User
from crosscam.database import Database
from crosscam.errors import (
    ConflictError,
    CredentialError,
    InputError,
    NotFoundError,
    TooManyRequestsError,
)
from crosscam.site_database import open_site_database

SESSION_S = 12 * 3600
LINK_S = 3600
MOST_USERS = 1000
MOST_CREDENTIALS = 50

_ID_LENGTH = 12


class _Shared(Protocol):
    shared_with: list[str]


Shared = TypeVar("Shared", bound=_Shared)


class UserStore:
    """Users and credentials. A site always keeps an admin who holds a token."""

    def __init__(self, database: Database, clock: Callable[[], float] = time.time) -> None:
        self._database = database
        self._clock = clock

    def find(self, secret_digest: str, kind: Kind) -> User | None:
        """Return the user of a credential, if it is valid."""
        with self._database.transaction() as sql:
            row = sql.execute(
                "SELECT record FROM credentials JOIN users ON name = user"
                " WHERE digest = ? AND kind = ? AND expires > ?",
                (secret_digest, kind, self._clock()),
            ).fetchone()
        return row and _user(row[0])

    def named(self, name: str) -> User | None:
        """Return a user, unless they have been removed."""
        with self._database.transaction() as sql:
            row = sql.execute("SELECT record FROM users WHERE name = ?", (name,)).fetchone()
        return _user(row[0]) if row and row[0] else None

    def accounts(self) -> list[Account]:
        """Return the users in order of name."""
        with self._database.transaction() as sql:
            return [
                Account(**dict(user), tokens=_tokens(sql, name))
                for name, user in _users(sql).items()
            ]

    def require(self, names: Iterable[str]) -> None:
        """Refuse any name that is not a user's."""
        with self._database.transaction() as sql:
            _require(sql, *names)

    def require_able(self, names: Collection[str], evidence: Collection[str] | None) -> None:
        """Refuse to share what rests on these cameras with anyone who could not open it."""
        with self._database.transaction() as sql:
            _require(sql, *names)
            users = _users(sql)
        for user in map(users.__getitem__, names):
            if user.role not in (Role.ADMIN, Role.OPERATOR):
                raise InputError(f"user {user.name} could not open it with the role {user.role}")
            if not user.sees_all(evidence):
                raise InputError(
                    f"user {user.name} could not open it: its evidence is from cameras that they"
                    " may not see. Search again with evidence from their cameras only"
                )

    def without_removed(self, items: list[Shared]) -> list[Shared]:
        """Take the users who have been removed out of each item's `shared_with`."""
        if any(item.shared_with for item in items):
            with self._database.transaction() as sql:
                gone = {
                    row[0] for row in sql.execute("SELECT name FROM users WHERE record IS NULL")
                }
            for item in items:
                item.shared_with = [name for name in item.shared_with if name not in gone]
        return items

    def add(self, user: User) -> IssuedToken:
        """Add a user, with a first token. A name is never reused, so that ownership is not."""
        with self._database.transaction() as sql:
            if sql.execute("SELECT 1 FROM users WHERE name = ?", (user.name,)).fetchone():
                raise ConflictError(f"the name {user.name!r} is taken, or was by a removed user")
            if len(_users(sql)) >= MOST_USERS:
                raise ConflictError(f"a site has at most {MOST_USERS} users")
            sql.execute("INSERT INTO users VALUES (?, ?)", (user.name, user.model_dump_json()))
            return self.issue(user.name)

    def change(self, user: User) -> None:
        """Replace a user's role and cameras."""
        self._set(user.name, user.model_dump_json())

    def remove(self, name: str) -> None:
        """Remove a user and all of their credentials."""
        self._set(name, None)

    def issue(self, name: str) -> IssuedToken:
        """Give a user a further token."""
        with self._database.transaction() as sql:
            _require(sql, name)
            if len(_tokens(sql, name)) >= MOST_CREDENTIALS:
                raise TooManyRequestsError(f"{name} has {MOST_CREDENTIALS} tokens; revoke some")
            secret = self._insert(sql, Kind.TOKEN, name, None, math.inf)
        return IssuedToken(user=name, id=digest(secret)[:_ID_LENGTH], token=secret)

    def revoke(self, name: str, token_id: str) -> None:
        """Revoke a token, and the sessions and links that were made with it."""
        with self._database.transaction() as sql:
            gone = sql.execute(
                "DELETE FROM credentials WHERE user = ? AND kind = ? AND substr(digest, 1, ?) = ?",
                (name, Kind.TOKEN, _ID_LENGTH, token_id),
            )
            if not gone.rowcount:
                raise NotFoundError(f"{name!r} has no token {token_id!r}")
            _keep_an_admin(sql)

    def make_link(self, token_digest: str) -> str:
        """Return a code that signs the token's holder in once, within `LINK_S`."""
        with self._database.transaction() as sql:
            name, _ = self._find(sql, token_digest, Kind.TOKEN)
            return self._insert(sql, Kind.LINK, name, token_digest, LINK_S)

    def sign_in(self, secret_digest: str) -> tuple[User, str]:
        """Trade a token, or a link's code, for its user and a session's secret."""
        with self._database.transaction() as sql:
            name, parent = self._find(sql, secret_digest, Kind.TOKEN, Kind.LINK)
            if parent:
                sql.execute("DELETE FROM credentials WHERE digest = ?", (secret_digest,))
            secret = self._insert(sql, Kind.SESSION, name, parent or secret_digest, SESSION_S)
            return _users(sql)[name], secret

    def sign_out(self, session_digest: str) -> None:
        """End a session."""
        with self._database.transaction() as sql:
            sql.execute(
                "DELETE FROM credentials WHERE digest = ? AND kind = ?",
                (session_digest, Kind.SESSION),
            )

    def _set(self, name: str, record: str | None) -> None:
        with self._database.transaction() as sql:
            _require(sql, name)
            sql.execute("UPDATE users SET record = ? WHERE name = ?", (record, name))
            if record is None:
                sql.execute("DELETE FROM credentials WHERE user = ?", (name,))
            _keep_an_admin(sql)

    def _find(self, sql: sqlite3.Connection, key: str, *kinds: Kind) -> tuple[str, str | None]:
        row = sql.execute(
            "SELECT kind, user, parent FROM credentials WHERE digest = ? AND expires > ?",
            (key, self._clock()),
        ).fetchone()
        if row is None or row[0] not in kinds:
            raise CredentialError("the token is wrong or revoked, or the link is used or expired")
        return row[1], row[2]

    def _insert(
        self, sql: sqlite3.Connection, kind: Kind, name: str, parent: str | None, life_s: float
    ) -> str:
        """Store a new secret's digest, dropping expired ones and the oldest past the limit."""
        secret, now = f"cc_{secrets.token_urlsafe(32)}", self._clock()
        sql.execute(
            "DELETE FROM credentials WHERE expires <= ? OR digest IN (SELECT digest FROM"
            " credentials WHERE user = ? AND kind = ? ORDER BY created DESC LIMIT -1 OFFSET ?)",
            (now, name, kind, MOST_CREDENTIALS - 1),
        )
        sql.execute(
            "INSERT INTO credentials VALUES (?, ?, ?, ?, ?, ?)",
            (digest(secret), kind, name, parent, now, now + life_s),
        )
        return secret


@lru_cache(MOST_USERS)
def _user(record: str) -> User:
    return User.model_validate_json(record)


def _users(sql: sqlite3.Connection) -> dict[str, User]:
    rows = sql.execute("SELECT name, record FROM users WHERE record IS NOT NULL ORDER BY name")
    return {name: _user(record) for name, record in rows}


def _tokens(sql: sqlite3.Connection, name: str) -> tuple[Token, ...]:
    rows = sql.execute(
        "SELECT digest, created FROM credentials WHERE user = ? AND kind = ? ORDER BY created",
        (name, Kind.TOKEN),
    )
    return tuple(
        Token(id=key[:_ID_LENGTH], created=datetime.fromtimestamp(created, UTC))
        for key, created in rows
    )


def _require(sql: sqlite3.Connection, *names: str) -> None:
    if unknown := set(names) - _users(sql).keys():
        raise NotFoundError(f"there is no user {min(unknown)!r}")


def _keep_an_admin(sql: sqlite3.Connection) -> None:
    if not any(
        user.role is Role.ADMIN and _tokens(sql, user.name) for user in _users(sql).values()
    ):
        raise ConflictError("that would leave the site with no admin who holds a token")


def create_admin(folder: Path, token_path: Path) -> str:
    """Make the site's first user, `admin`, and write their token to an owner-only file."""
    with closing(open_site_database(folder)) as database:
        token = UserStore(database).add(User(name="admin", role=Role.ADMIN)).token
    write_secret(token_path, token)
    return token
