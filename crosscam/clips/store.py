"""One camera's segments. Times are those of the camera's own clock."""

import hashlib
import math
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from crosscam.clips import index
from crosscam.clips.erasing import Loss, erase
from crosscam.clips.index import AMONG, listed
from crosscam.clips.segments import Contents, Segment, Span
from crosscam.errors import DamagedError

Value = TypeVar("Value")
#: Segments to delete in one turn, which bounds the wait of a recorder or a viewer.
_BATCH = 500
_DROPPED = "dropped"


class Entry(NamedTuple):
    """A stored segment, and the part of it that some tracks need."""

    number: int
    start_s: float
    bytes: int
    size: tuple[int, int]
    needed: Span


class ClipStore:
    """Safe from any thread or process. One that was never written to has no files."""

    def __init__(self, camera_dir: Path) -> None:
        self.folder = camera_dir / "clips"

    @property
    def begun(self) -> bool:
        return self.folder.exists()

    @property
    def has_video(self) -> bool:
        return self._has_file(index.VIDEO_SUFFIX)

    def begin(self) -> None:
        """Call it before filming, so that an erasure reaches the video that is on its way."""
        self.folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.folder.mkdir(exist_ok=True, mode=0o700)

    def put(self, segment: Segment, written: float | None = None) -> bool:
        """Store a segment durably. Return False if it is there already, or shows what is erased."""
        contents = segment.contents
        sizes = {"frames": {"__all__": {"size"}}}  # Another encoder makes the same segment.
        digest = hashlib.sha256(contents.model_dump_json(exclude=sizes).encode()).digest()[:16]
        packed = zlib.compress(contents.model_dump_json().encode())
        row = digest, *contents.span, written or time.time(), len(segment.video) + len(packed)
        refused = f"""
            SELECT 1 FROM segments WHERE digest = ?
            UNION ALL SELECT 1 FROM erased_spans WHERE end_s >= ? AND start_s <= ?
            UNION ALL SELECT 1 FROM erased_tracks WHERE track {AMONG}
        """
        with self._transaction() as db:
            names = listed(track.name for track in contents.tracks)
            if db.execute(refused, (digest, *contents.span, names)).fetchone():
                return False
            insert = "INSERT INTO segments VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0) RETURNING number"
            ((number,),) = db.execute(insert, (*row, contents.width, contents.height)).fetchall()
            db.execute("INSERT INTO contents (segment, packed) VALUES (?, ?)", (number, packed))
            db.executemany(
                "INSERT OR IGNORE INTO tracks VALUES (?, ?, ?, ?)",
                [
                    (t.name, number, *contents.span_of(t.first_ms, t.last_ms))
                    for t in contents.tracks
                ],
            )
            index.write_video(self.folder, number, segment.video)
        return True

    def entries(self, tracks: Iterable[str]) -> list[Entry]:
        """Return the segments of some tracks, in order of time."""
        query = f"""
            SELECT number, segments.start_s, bytes, width, height,
                min(tracks.start_s), max(tracks.end_s)
            FROM tracks JOIN segments ON number = segment WHERE track {AMONG}
            GROUP BY number ORDER BY 2, 1
        """
        rows = self.select(query, listed(tracks))
        return [Entry(row[0], row[1], row[2], row[3:5], Span(*row[5:])) for row in rows]

    def read(self, numbers: Iterable[int]) -> Iterator[tuple[int, Segment]]:
        """Yield segments in the order asked for, but for any that are gone or not whole."""
        numbers = list(numbers)
        query = f"SELECT segment, packed FROM contents WHERE segment {AMONG}"
        packed = dict(self.select(query, listed(numbers)))
        for number in numbers:
            with suppress(KeyError, FileNotFoundError, zlib.error, ValidationError):
                contents = Contents.model_validate_json(zlib.decompress(packed[number]))
                video = index.video_file(self.folder, number).read_bytes()
                yield number, Segment(contents=contents, video=video)

    def erase(self, tracks: Collection[str], spans: Sequence[Span], dry_run: bool) -> Loss:
        """Delete all video of some spans and of some tracks' spans, and refuse it from now on."""

        def run() -> Loss:
            with self._transaction() as db:
                return erase(self.folder, db, tracks, spans, dry_run)

        return _once_more_if_damaged(run) if self.begun else Loss([], 0.0, {})

    def forget(self, tracks: Collection[str]) -> None:
        """Delete the segments of tracks whose sightings are about to be deleted."""
        if tracks:
            self.drop(f"SELECT segment FROM tracks WHERE track {AMONG}", listed(tracks))

    def expire(self, written_before: float) -> None:
        self.drop("SELECT number FROM segments WHERE written < ?", written_before)

    def oldest(self, size_bytes: float) -> list[tuple[float, int]]:
        """Return when each of the oldest segments was written and its size, up to this much."""
        oldest: list[tuple[float, int]] = []
        if size_bytes > 0 and self._has_index:
            with suppress(DamagedError), self._transaction() as db:
                for row in db.execute("SELECT written, bytes FROM segments ORDER BY written"):
                    oldest.append(row)
                    if (size_bytes := size_bytes - row[1]) <= 0:
                        break
        return oldest

    def trim(self, max_bytes: float) -> None:
        """Delete the oldest segments until the rest take no more than this."""
        if max_bytes < math.inf and (oldest := self.oldest(self.usage()[0] - max_bytes)):
            self.expire(math.nextafter(oldest[-1][0], math.inf))

    def usage(self) -> tuple[int, float]:
        """Return at once the bytes that it holds, and when a short disk last cost it any, or 0."""
        dropped_at = 0.0
        with suppress(OSError):
            dropped_at = (self.folder / _DROPPED).stat().st_mtime
        return index.noted_bytes(self.folder), dropped_at

    def note_dropped(self) -> None:
        """An empty file, for which even a full disk has room."""
        with suppress(OSError):
            (self.folder / _DROPPED).touch(mode=0o600)

    def select(self, query: str, *values: object) -> list[Any]:
        """Run a statement on the index, if there is one."""

        def run() -> list[Any]:
            with self._transaction() as db:
                return db.execute(query, values).fetchall()

        return _once_more_if_damaged(run) if self._has_index else []

    def drop(self, numbers_query: str, *values: object) -> None:
        """Delete the segments whose numbers a query gives, letting others in between batches."""

        def batch() -> int:
            with self._transaction() as db:
                rows = db.execute(f"{numbers_query} LIMIT {_BATCH}", values).fetchall()
                index.delete(self.folder, db, [number for (number,) in rows])
                return len(rows)

        while self._has_index and _once_more_if_damaged(batch) == _BATCH:
            pass

    @property
    def _has_index(self) -> bool:
        """Whether there is an index, or video that has lost one."""
        return self._has_file("")

    def _has_file(self, suffix: str) -> bool:
        with suppress(FileNotFoundError), os.scandir(self.folder) as files:
            return any(file.name.endswith(suffix) for file in files)
        return False

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with index.turn(self.folder) as database, database.transaction() as db:
            yield db


def _once_more_if_damaged(step: Callable[[], Value]) -> Value:
    """The index has then started again, and the next turn removes the video that it told of."""
    with suppress(DamagedError):
        return step()
    return step()
