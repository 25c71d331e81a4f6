"""The folder of a camera's segments: a file for each, and an index that says which count."""

import fcntl
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from crosscam import notes
from crosscam.database import PADDING, Database, Loss
from crosscam.errors import StorageFullError
from crosscam.files import opened, write_whole

FILE_NAME = "index.sqlite"
_SIZE_FILE = "bytes"
VIDEO_SUFFIX = ".h264"
#: In a query, takes `listed` values.
AMONG = "IN (SELECT value FROM json_each(?))"
#: `written` is by the node's wall clock, and all other times by the camera's.
_SCHEMA = f"""
CREATE TABLE segments (
    number INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE,
    start_s REAL NOT NULL, end_s REAL NOT NULL, written REAL NOT NULL, bytes INTEGER NOT NULL,
    width INTEGER NOT NULL, height INTEGER NOT NULL, checked INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX segments_by_time ON segments (start_s);
CREATE INDEX segments_by_age ON segments (written);
CREATE INDEX segments_to_check ON segments (number) WHERE NOT checked;
CREATE TABLE contents (
    segment INTEGER PRIMARY KEY REFERENCES segments ON DELETE CASCADE, {PADDING}, packed BLOB
);
CREATE TABLE tracks (
    track TEXT, segment INTEGER REFERENCES segments ON DELETE CASCADE,
    start_s REAL NOT NULL, end_s REAL NOT NULL, PRIMARY KEY (track, segment)
) WITHOUT ROWID;
CREATE INDEX tracks_by_segment ON tracks (segment);
CREATE TABLE erased_tracks (track TEXT PRIMARY KEY, start_s REAL, end_s REAL) WITHOUT ROWID;
CREATE TABLE erased_spans (end_s REAL, start_s REAL, PRIMARY KEY (end_s, start_s)) WITHOUT ROWID;
CREATE TABLE total (bytes INTEGER NOT NULL);
CREATE TRIGGER added AFTER INSERT ON segments
    BEGIN UPDATE total SET bytes = bytes + new.bytes; END;
CREATE TRIGGER removed AFTER DELETE ON segments
    BEGIN UPDATE total SET bytes = bytes - old.bytes; END;
{notes.create()}
"""


def video_file(folder: Path, number: int) -> Path:
    return folder / f"{number:012}{VIDEO_SUFFIX}"


def video_files(folder: Path) -> list[Path]:
    """Return the oldest first."""
    return sorted(folder.glob(f"*{VIDEO_SUFFIX}"))


@contextmanager
def turn(folder: Path) -> Iterator[Database]:
    """Have the folder to oneself, among all threads and processes.

    The index is open only meanwhile, so an idle camera holds nothing, and no log keeps what was
    deleted. One that is damaged or gone starts again, without the video that it told of.
    """
    with opened(folder) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with closing(Database(folder / FILE_NAME, _SCHEMA, 1, loss=Loss.START_AGAIN)) as database:
            with database.transaction() as db:
                _remove_strays(folder, db)
            yield database
            with database.transaction() as db:
                ((size,),) = db.execute("SELECT bytes FROM total").fetchall()
            if size != noted_bytes(folder):
                with suppress(OSError):
                    write_whole(folder / _SIZE_FILE, str(size).encode(), durable=False)


def noted_bytes(folder: Path) -> int:
    """Return the segments' size as of the last turn. It opens no index, and waits for nobody."""
    with suppress(OSError, ValueError):
        return int((folder / _SIZE_FILE).read_bytes())
    return 0


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def write_video(folder: Path, number: int, video: bytes) -> None:
    """Write a segment's file durably. It counts once the transaction of its row commits."""
    path = video_file(folder, number)
    try:
        path.touch(mode=0o600)
        with path.open("wb") as file:
            file.write(video)
            file.flush()
            os.fsync(file)
        _sync(folder)
    except OSError as error:
        path.unlink(missing_ok=True)
        raise StorageFullError(f"the disk refused a write: {error.strerror}") from error


def delete(folder: Path, db: sqlite3.Connection, numbers: Sequence[int]) -> None:
    """The files go first, so that no kill leaves one that the index has forgotten."""
    for number in numbers:
        video_file(folder, number).unlink(missing_ok=True)
    if numbers:
        _sync(folder)
        db.execute(f"DELETE FROM segments WHERE number {AMONG}", (listed(numbers),))


def _sync(folder: Path) -> None:
    with opened(folder) as descriptor:
        os.fsync(descriptor)


def _remove_strays(folder: Path, db: sqlite3.Connection) -> None:
    """A file is written before its row, so a kill can leave one: that of the next number."""
    if not db.execute("SELECT 1 FROM total").fetchone():
        for path in video_files(folder):
            path.unlink()
        db.execute("INSERT INTO total VALUES (0)")
    (last,) = db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()
    video_file(folder, last + 1).unlink(missing_ok=True)
