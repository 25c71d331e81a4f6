"""A durable, owner-only SQLite file with a format version, shared by threads."""

import logging
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from enum import Enum, auto
from pathlib import Path

from crosscam.database_files import connect, explained, format_of, install, start_partial
from crosscam.errors import DamagedError, InputError

#: A column to put before a value that must leave no copy once it is deleted. SQLite keeps the
#: start of a row in a tree page, where a rebalancing can leave a stale copy. A page of zeros pushes
#: the value into overflow pages, which never move, and which `secure_delete` overwrites.
PADDING = "padding BLOB DEFAULT (zeroblob(4096))"

_BUSY_MS = 30_000
#: Long enough for a search's read to end. A backup's is not waited for.
_SCRUB_PATIENCE_MS = 250

log = logging.getLogger(__name__)


class Loss(Enum):
    """What to do about a file that is damaged or gone."""

    #: Damage is an error. The owner knows whether the file should exist.
    REPORT = auto()
    #: Both are errors. A `.made` file beside it says that it has existed, and a `.broken` one
    #: tells of damage that was met since it was opened.
    REFUSE = auto()
    #: Start empty. After damage, a `.damaged` file beside it says so. Processes must take turns.
    START_AGAIN = auto()


class Database:
    """One connection whose commits survive a crash and whose deletions are overwritten.

    Args:
        schema: The SQL script that makes format 1.
        version: The format that the caller reads.
        upgrades: For each later format, the statements that lead to it from the one before.
        synced: Whether a commit also survives a power cut.
    """

    def __init__(
        self,
        path: Path,
        schema: str,
        version: int,
        upgrades: Mapping[int, Sequence[str]] | None = None,
        loss: Loss = Loss.REPORT,
        synced: bool = True,
    ) -> None:
        self.path = path
        #: Whether a reader kept the last `scrub` from emptying the log.
        self.scrub_due = False
        #: What a transaction has found wrong with the file, and how to mend it.
        self.damage: str | None = None
        self._schema, self._version, self._upgrades = schema, version, upgrades or {}
        self._loss, self._synchronous = loss, "FULL" if synced else "NORMAL"
        self._lock = threading.RLock()
        self._in_transaction = self._scrub_after = False
        try:
            self._open()
        except DamagedError as error:
            if loss is not Loss.START_AGAIN:
                raise
            self._start_again(error)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Hold the connection; commit on leaving, or roll back on an error.

        One that is opened inside another is part of that one.
        """
        with self._lock:
            if self._in_transaction:
                yield self._connection
                return
            if self._loss is Loss.START_AGAIN and _identity(self.path) != self._file:
                self._connection.close()  # Another process has started it again.
                self._open()
            self._in_transaction, self._scrub_after = True, False
            try:
                with self._connection:
                    yield self._connection
            except sqlite3.DatabaseError:
                with self._noting_damage(), explained(self.path):
                    raise
            finally:
                self._in_transaction = False
            if self._scrub_after:
                self.scrub()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction in which no other process changes what this one has read."""
        with self.transaction() as sql:
            if not sql.in_transaction:
                sql.execute("BEGIN IMMEDIATE")
            yield sql

    def scrub(self) -> None:
        """Empty the write-ahead log, so that deleted rows are left in no file; see `scrub_due`."""
        with self.transaction() as sql:
            if sql.in_transaction:
                self._scrub_after = True
                return
            sql.execute(f"PRAGMA busy_timeout = {_SCRUB_PATIENCE_MS}")
            self.scrub_due = True
            try:
                self.scrub_due = bool(sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
            finally:
                sql.execute(f"PRAGMA busy_timeout = {_BUSY_MS}")

    def flush(self) -> None:
        """Move the write-ahead log into the file, so that a later commit need not do it."""
        with self.transaction() as sql:
            sql.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except DamagedError as error:
            if self._loss is Loss.START_AGAIN:
                self._connection.close()
                raise DamagedError(self._start_again(error)) from error
            self.damage = str(error)
            if self._loss is Loss.REFUSE:
                self.path.with_suffix(".broken").write_text(self.damage)
            raise

    def _open(self) -> None:
        path = self.path
        try:
            with explained(path):
                self._find_or_make(path)
                self._connection = connect(path, _BUSY_MS / 1000)
                if self._loss is Loss.REFUSE:
                    path.with_suffix(".made").touch(mode=0o600)
                    path.with_suffix(".broken").unlink(missing_ok=True)
                self._file = _identity(path)
                self._connection.executescript(
                    f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {self._synchronous};"
                    "PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;"
                )
                self._upgrade(self._connection)
        except sqlite3.DatabaseError as error:
            raise InputError(f"cannot open {path}: {error}") from error

    def _find_or_make(self, path: Path) -> None:
        """A new file appears whole or not at all, so one that is blank can only be damaged."""
        made = path.with_suffix(".made")
        if path.exists():
            return
        if self._loss is Loss.REFUSE and made.exists():
            raise DamagedError(
                f"{path} is missing: run `crosscam restore BACKUP SITE`,"
                f" or delete {made.name} beside it to start an empty one"
            )
        with closing(sqlite3.connect(start_partial(path))) as new:
            new.executescript(
                "PRAGMA journal_mode = MEMORY;"
                f"BEGIN; {self._schema}; PRAGMA user_version = 1; COMMIT;"
            )
            self._upgrade(new)
        install(path)

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        if format_of(connection) == self._version:
            return
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if (found := format_of(connection)) > self._version:
                raise InputError(
                    f"{self.path} has format {found}; this release reads {self._version}"
                )
            for version in range(found + 1, self._version + 1):
                for statement in self._upgrades[version]:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {self._version}")

    def _start_again(self, cause: DamagedError) -> str:
        """The old file is not kept, because no erasure could reach what it holds."""
        message = f"{self.path} was damaged, and an empty one has taken its place"
        log.error("%s: %s", message, cause.__cause__ or "it was blank")
        self.path.with_suffix(".damaged").touch(mode=0o600)
        self.path.unlink()
        self._open()
        return message


def _identity(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None
