"""Telling a sound SQLite file from a damaged one, and putting one in place whole."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from crosscam.errors import DamagedError, StorageFullError

_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def has_content(path: Path) -> bool:
    """Say whether a store's file exists and is not blank. SQLite takes a blank one for new."""
    if not path.exists() or path.stat().st_size == 0:
        return False
    with closing(sqlite3.connect(path)) as connection, explained(path):
        return format_of(connection) > 0


def require_content(path: Path) -> None:
    """Refuse a store's file that is blank, or is no database."""
    if not has_content(path):
        raise _damaged(path, "it is empty" if path.exists() else "it is gone")


def connect(path: Path, timeout_s: float) -> sqlite3.Connection:
    """Open a store's file for several threads, or refuse it as `require_content` does."""
    if path.stat().st_size:
        with ExitStack() as stack, explained(path):
            connection = sqlite3.connect(path, check_same_thread=False, timeout=timeout_s)
            stack.callback(connection.close)
            if format_of(connection) > 0:
                stack.pop_all()
                return connection
    raise _damaged(path, "it is empty")


def partial_of(path: Path) -> Path:
    """Return where a database is written before `install` puts it at `path`."""
    return path.with_name(f"{path.name}.new")


def start_partial(path: Path) -> Path:
    """Make `partial_of(path)` an empty, owner-only file, and return it."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    partial = partial_of(path)
    partial.unlink(missing_ok=True)
    partial.touch(mode=0o600)
    return partial


def install(path: Path, finished: Path | None = None) -> None:
    """Put a finished database in place. An old write-ahead log would corrupt it."""
    for suffix in ("-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)
    (finished or partial_of(path)).replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def format_of(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def _damaged(path: Path, sign: object) -> DamagedError:
    return DamagedError(
        f"{path} is damaged ({sign}): stop the site, move the file out of its folder,"
        " and run `crosscam restore BACKUP SITE`"
    )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Raise SQLite's errors for a full disk and for damage as ours."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0)
        if code in _NO_ROOM:
            raise StorageFullError("the disk is full, or refused a write") from error
        if code & 0xFF in _DAMAGE:
            raise _damaged(path, error) from error
        raise
