"""Record one stream into its spool."""

import logging
import math
import shutil
import threading
import time
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from crosscam.clips import room
from crosscam.clips.segments import Segment
from crosscam.clips.store import ClipStore
from crosscam.errors import StorageFullError
from crosscam.files import alone
from crosscam.ingest.health import BEHIND_S
from crosscam.ingest.runner import SourceRunner
from crosscam.ingest.sources import LONGEST_WAIT_S
from crosscam.ingest.status import FAULTS
from crosscam.recording.spool import Spool, SpoolNotes
from crosscam.recording.streams import REPORT_EVERY_S, Report, Stream
from crosscam.records.validation import Checked, validate

#: A spool is often full just when nobody can be told, so that is reported for a while after.
OVERFLOW_SHOWN_S = 3600.0
_EXPIRE_EVERY_S = 60.0

log = logging.getLogger(__name__)


class Recorder:
    """Runs on threads of its own, as soon as no other recorder has the spool."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._spool = Spool(stream.camera_dir)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Spool the crops of the open tracks, and end."""
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                for folder in (self.stream.camera_dir, self._spool.folder):
                    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                with alone(self._spool.folder) as ours:
                    if ours:
                        _Recording(self.stream, self._spool).run(self._stopping)
            except (OSError, StorageFullError) as error:
                log.error("camera %r cannot use its spool: %s", self.stream.camera, error)
            self._stopping.wait(REPORT_EVERY_S)


class _Recording:
    """A full spool holds the source up, so the source's own log of gaps tells of it."""

    def __init__(self, stream: Stream, spool: Spool) -> None:
        self._stream, self._spool = stream, spool
        for leftover in spool.folder.glob("*.new"):
            leftover.unlink(missing_ok=True)
        notes = SpoolNotes(spool)
        self._began = float(notes.setdefault("began", repr(time.time())))
        self._clock = spool.clock(notes)
        self._full, self._full_at, self._expired_at = False, -math.inf, -math.inf
        #: At least what the spool holds. It is measured only when it may be full.
        self._held_bytes = math.inf
        self._clips = ClipStore(stream.camera_dir)
        if stream.filming:
            self._clips.begin()
        self._source = SourceRunner(
            stream.camera,
            stream.source,
            stream.detector,
            sink=self._put,
            progress=notes,
            masks=stream.masks,
            segment_sink=self._put_video if stream.filming else None,
        )

    def run(self, stopping: threading.Event) -> None:
        self._source.start()
        try:
            while True:
                self._expire_when_due()
                self._report()
                if stopping.wait(REPORT_EVERY_S):
                    return
        finally:
            self._source.stop()
            self._clock.save()
            self._report()

    def _put(self, table: pa.Table) -> Checked:
        checked = validate(table, camera=self._stream.camera)
        size = checked.table.nbytes
        # The gallery needs room to take all of it in, or the two would wait for each other.
        if self._held_bytes + size > min(self._stream.spool_bytes, self._disk_bytes()):
            self._held_bytes = self._spool.size_bytes()
            needed = min(self._held_bytes + size, self._stream.spool_bytes)
            room.make_room(self._stream.camera_dir, self._stream.min_free_bytes + needed)
        disk = self._disk_bytes()
        most = min(self._stream.spool_bytes, disk)
        self._full = self._held_bytes + size > most
        if self._full:
            self._full_at = time.monotonic()
            raise StorageFullError("its disk is full" if most == disk else "its spool is full")
        if len(checked.table):
            self._held_bytes += self._spool.put(checked.table, self._clock.now())
        return checked

    def _disk_bytes(self) -> int:
        return shutil.disk_usage(self._spool.folder).free - self._stream.min_free_bytes

    def _put_video(self, segment: Segment) -> None:
        """Clips need no gallery, so they go straight to their place."""
        stream = self._stream
        room.keep(self._clips, segment, stream.min_free_bytes, stream.max_bytes or math.inf)

    def _expire_when_due(self) -> None:
        retention_s = self._stream.retention_s or math.inf
        self._clock.save_when_due()
        if time.monotonic() - self._expired_at > min(_EXPIRE_EVERY_S, retention_s / 20):
            self._expired_at = time.monotonic()
            self._spool.expire(self._clock.cutoff(retention_s))

    def _report(self) -> None:
        status, (gaps, since) = self._source.status(), self._source.gap_history()
        lately_full = time.monotonic() - self._full_at < LONGEST_WAIT_S + BEHIND_S
        if status.fault == "behind" and lately_full:  # The spool is to blame, and not the node.
            error = None if status.error == FAULTS["behind"] else status.error
            status = replace(status, fault=None, error=error)
        report = Report(
            status=replace(status, state="retrying") if self._full else status,
            began=self._began,
            gaps=gaps,
            recorded_until=since,
            overflowed=time.monotonic() - self._full_at < OVERFLOW_SHOWN_S,
            wall=time.time(),
            monotonic=time.monotonic(),
            steady=self._clock.now(),
        )
        with suppress(OSError):  # On a full disk, recording must be ready to go on.
            report.write(self._spool)
