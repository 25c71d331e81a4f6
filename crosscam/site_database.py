"""The one file of a site's users, cases and audit log, so that an action commits with its entry."""

import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from crosscam.database import PADDING, Database, Loss
from crosscam.database_files import explained, has_content, install, partial_of, require_content
from crosscam.errors import ConflictError

FILE_NAME = "site.sqlite"
#: The files in which format 1 kept the same tables.
FORMAT_1 = {
    "users.sqlite": ("users", "credentials"),
    "audit.sqlite": ("entries",),
    "cases.sqlite": ("cases", "contents", "held"),
}

_SCHEMA = f"""
CREATE TABLE users (name TEXT PRIMARY KEY COLLATE NOCASE, record TEXT);
CREATE TABLE credentials (
    digest TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    user TEXT NOT NULL REFERENCES users,
    parent TEXT REFERENCES credentials ON DELETE CASCADE,
    created REAL NOT NULL,
    expires REAL NOT NULL
);
CREATE TABLE entries (
    number INTEGER PRIMARY KEY, time TEXT NOT NULL, user TEXT NOT NULL,
    action TEXT NOT NULL, details TEXT NOT NULL, hash TEXT NOT NULL
);
CREATE TRIGGER no_change BEFORE UPDATE ON entries BEGIN SELECT RAISE(ABORT, 'append only'); END;
CREATE TRIGGER no_removal BEFORE DELETE ON entries BEGIN SELECT RAISE(ABORT, 'append only'); END;
CREATE TABLE cases (id TEXT PRIMARY KEY, owner TEXT NOT NULL, info TEXT NOT NULL);
CREATE TABLE contents (
    case_id TEXT PRIMARY KEY REFERENCES cases ON DELETE CASCADE, {PADDING}, json TEXT
);
CREATE TABLE held (
    case_id TEXT NOT NULL REFERENCES cases ON DELETE CASCADE,
    camera TEXT NOT NULL, sighting TEXT NOT NULL, time REAL NOT NULL
);
CREATE INDEX held_by_camera ON held (camera, time);
CREATE INDEX held_by_case ON held (case_id);
CREATE TABLE plan (id TEXT NOT NULL, extent TEXT NOT NULL, image BLOB NOT NULL)
"""


def open_site_database(folder: Path) -> Database:
    """Open the database in the cloud's folder, after gathering format 1's files into it."""
    path = folder / FILE_NAME
    if _joined(path).exists() or _old_files(folder):
        with FileLock(folder / "upgrade.lock"):
            _upgrade(path)
    return _open(path, Loss.REFUSE)


def _open(path: Path, loss: Loss) -> Database:
    return Database(path, _SCHEMA, version=1, loss=loss)


def _old_files(folder: Path) -> list[Path]:
    return [path for name in FORMAT_1 if (path := folder / name).exists()]


def _joined(path: Path) -> Path:
    """Where the new file waits, whole, until the old ones are gone."""
    return path.with_suffix(".joined")


def _upgrade(path: Path) -> None:
    """A kill leaves the old files as they were, or else the joined one, from which this goes on."""
    old, joined = _old_files(path.parent), _joined(path)
    if old and not joined.exists():
        if has_content(path):
            raise ConflictError(
                f"{path.parent} has both {path.name} and an earlier release's {old[0].name}:"
                " move the one that you do not want out of that folder"
            )
        _join(old, joined)
    for file in old:
        for leftover in (*file.parent.glob(f"{file.name}-*"), file.with_suffix(".made"), file):
            leftover.unlink(missing_ok=True)
    if joined.exists():
        install(path, joined)


def _join(old: list[Path], joined: Path) -> None:
    partial = partial_of(joined)
    for leftover in partial.parent.glob(f"{partial.name}*"):
        leftover.unlink()
    with closing(_open(partial, Loss.REPORT)) as database:
        for file in old:
            _require_unused(file)
            with database.transaction() as sql, explained(file):
                sql.execute("ATTACH ? AS old", (str(file),))
                sql.execute("BEGIN")
                sql.execute("PRAGMA defer_foreign_keys = ON")
                for table in FORMAT_1[file.name]:
                    sql.execute(
                        f"INSERT INTO main.{table} SELECT * FROM old.{table} ORDER BY rowid"
                    )
                sql.commit()
                sql.execute("DETACH old")
    install(joined)


def _require_unused(file: Path) -> None:
    """SQLite leaves its write-ahead mode only when no other connection is open."""
    require_content(file)
    with closing(sqlite3.connect(file, timeout=0)) as connection:
        try:
            connection.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            raise ConflictError(f"cannot upgrade {file} ({error}): stop the site first") from None
