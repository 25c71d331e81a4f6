"""A durable, owner-only SQLite file with a format version, shared by threads."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crosscam.errors import InputError, StorageFullError

#: A column to put before a value that must leave no copy once it is deleted. SQLite keeps the
#: start of a row in a tree page, where a rebalancing can leave a stale copy. A page of zeros pushes
#: the value into overflow pages, which never move, and which `secure_delete` overwrites.
PADDING = "padding BLOB DEFAULT (zeroblob(4096))"

_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


class Database:
    """One connection whose commits survive a crash and whose deletions are overwritten."""

    def __init__(self, path: Path | None, schema: str, version: int) -> None:
        """Open `path`, making it with the SQL script `schema` if it is new; None is in memory."""
        self.path = path
        self._lock = threading.RLock()
        if path and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            path.touch(mode=0o600)
        self._connection = sqlite3.connect(path or ":memory:", check_same_thread=False, timeout=30)
        try:
            self._prepare(schema, version)
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot open {path}: {error}") from error

    def _prepare(self, schema: str, version: int) -> None:
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;"
        )
        (found,) = self._connection.execute("PRAGMA user_version").fetchone()
        if found == 0:
            self._connection.executescript(
                f"BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT;"
            )
        elif found != version:
            raise InputError(f"{self.path} has format {found}; this release reads {version}")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Hold the connection; commit on leaving, or roll back on an error."""
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode in _NO_ROOM:
                raise StorageFullError("the disk is full, or refused a write") from error
            raise

    def scrub(self) -> None:
        """Empty the write-ahead log, so that deleted rows are left in no file."""
        with self.transaction() as sql:
            sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._connection.close()
