"""The crops that a stream has given and its gallery has yet to take in, as a file for each batch.

Its recorder adds batches and its camera removes them, from different processes and with no lock.
"""

import json
import sys
import threading
from collections.abc import Collection, Iterator, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from crosscam.client.arrow import read_stream, write_stream
from crosscam.errors import InputError, StorageFullError
from crosscam.files import alone, write_whole
from crosscam.records.schema import seconds
from crosscam.retention import RetentionClock, Uptime


class Batch(NamedTuple):
    """A file whose name says when it came, by the spool's clock, and which times it holds."""

    stamp: float
    first_s: float
    last_s: float
    path: Path

    def read(self) -> pa.Table:
        """Raise `InputError` if it is damaged, and `FileNotFoundError` if it has just gone."""
        return read_stream(self.path.read_bytes(), sys.maxsize)

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)


class Spool:
    """A camera's spool. Its folder is made by its first recorder."""

    def __init__(self, camera_dir: Path) -> None:
        self.folder = camera_dir / "spool"

    def put(self, table: pa.Table, stamp: float) -> int:
        """Add validated rows, durably, and return the bytes that they take."""
        times, content = seconds(table), write_stream(table)
        name = "_".join(repr(float(number)) for number in (stamp, times.min(), times.max()))
        _write(self.folder / f"{name}.arrow", content)
        return len(content)

    def batches(self) -> list[Batch]:
        """Return the batches, oldest first."""
        found = []
        for path in self.folder.glob("*.arrow"):
            with suppress(ValueError):
                stamp, first_s, last_s = map(float, path.stem.split("_"))
                found.append(Batch(stamp, first_s, last_s, path))
        return sorted(found)

    def size_bytes(self) -> int:
        size = 0
        for batch in self.batches():
            with suppress(FileNotFoundError):
                size += batch.path.stat().st_size
        return size

    def erase(
        self, ids: Collection[str] | None, start: float, end: float, dry_run: bool
    ) -> list[str]:
        """Erase the rows with `ids` or, with none, those of a period. Return their ids."""
        erased: list[str] = []
        for batch in self.batches():
            if ids is None and (batch.last_s < start or batch.first_s > end):
                continue
            try:
                table = batch.read()
            except FileNotFoundError:
                continue
            except InputError:
                if not dry_run:
                    _write(batch.path, b"")  # Its name stays, for the camera to report the gap.
                continue
            names, times = np.array(table["id"].to_pylist()), seconds(table)
            hit = (times >= start) & (times <= end) if ids is None else np.isin(names, list(ids))
            erased += names[hit].tolist()
            if hit.any() and not dry_run:
                _write(batch.path, write_stream(table.filter(~hit)))
        return erased

    def clock(self, notes: "SpoolNotes", uptime: Uptime | None = None) -> RetentionClock:
        """Return the clock of the batches' stamps, for whoever has the folder `alone`."""
        last_stamp = max((batch.stamp for batch in self.batches()), default=None)
        return RetentionClock(notes, last_stamp, uptime)

    def expire(self, arrived_before: float) -> None:
        for batch in self.batches():
            if batch.stamp < arrived_before:
                batch.delete()

    def expire_unattended(self, retention_s: float, uptime: Uptime | None) -> None:
        """Apply the retention, unless a recorder is there to do so."""
        if self.batches():
            with alone(self.folder) as unattended:
                if unattended:
                    clock = self.clock(SpoolNotes(self), uptime)
                    clock.save()
                    self.expire(clock.cutoff(retention_s))


class SpoolNotes(MutableMapping[str, str]):
    """The spool's clock and gaps, for whoever has its folder `alone`. Damaged ones start again."""

    def __init__(self, spool: Spool) -> None:
        self._path = spool.folder / "notes.json"
        self._notes: dict[str, str] = {}
        with suppress(FileNotFoundError, ValueError):
            self._notes = json.loads(self._path.read_bytes())
        self._lock = threading.Lock()

    def __getitem__(self, key: str) -> str:
        return self._notes[key]

    def __setitem__(self, key: str, value: str) -> None:
        with self._lock:
            self._notes[key] = value
            _write(self._path, json.dumps(self._notes).encode())

    def __delitem__(self, key: str) -> None:
        with self._lock:
            del self._notes[key]
            _write(self._path, json.dumps(self._notes).encode())

    def __iter__(self) -> Iterator[str]:
        return iter(self._notes)

    def __len__(self) -> int:
        return len(self._notes)


def _write(path: Path, content: bytes) -> None:
    try:
        write_whole(path, content)
    except OSError as error:
        raise StorageFullError(f"the disk refused a write: {error.strerror}") from error
