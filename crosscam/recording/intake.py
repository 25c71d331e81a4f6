"""The camera's side of a spool: move its batches to the gallery, and tell how recording goes."""

import json
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from crosscam.errors import CrosscamError, InputError
from crosscam.ingest.gaps import GAPS_KEY, MOST_GAPS, SHORTEST_GAP_S
from crosscam.ingest.status import SourceStatus
from crosscam.recording.spool import Batch, Spool
from crosscam.recording.streams import Report
from crosscam.records.added import Added

NO_RECORDER = "its recorder is not running"
_POLL_S = 0.25
_RETRY_S = 5.0
_SAVE_EVERY_S = 10.0
#: A recorder that was started with the camera has this long to report.
_START_S = 30.0

Gap = tuple[float, float]

log = logging.getLogger(__name__)


class Intake:
    """Runs on a thread of its own. A batch that is taken in twice is stored once.

    Args:
        add: Stores rows that arrived so many seconds ago.
        progress: The gallery's notes. The gaps are copied there, so that backups have them.
    """

    def __init__(
        self,
        spool: Spool,
        add: Callable[[pa.Table, float], Added],
        progress: MutableMapping[str, str],
    ) -> None:
        self._spool, self._add, self._progress = spool, add, progress
        saved = json.loads(progress.get(GAPS_KEY, "{}"))
        self._gaps: set[Gap] = {(start, end) for start, end in saved.get("gaps", [])}
        #: `_gaps` tells of all that went unrecorded before this.
        self._until: float = saved.get("until", time.time())
        self._started = self._saved_at = time.monotonic()
        self._report: Report | None = None
        self._problem: str | None = None
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="intake", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def status(self) -> SourceStatus:
        report = self._report
        if report and report.fresh:
            return replace(report.status, error=self._problem or report.status.error)
        if time.monotonic() - self._started < _START_S:
            return SourceStatus(error=self._problem)
        return SourceStatus(state="stopped", error=NO_RECORDER)

    @property
    def overflowed(self) -> bool:
        return bool(self._report and self._report.overflowed)

    def gaps(self) -> list[Gap]:
        """Return the periods that went unrecorded. One that is still open ends now."""
        with self._lock:
            report = self._report
            recording = report and report.fresh and report.recorded_until is None
            return sorted(self._gaps) + ([] if recording else [(self._until, time.time())])

    def _run(self) -> None:
        waiting: deque[Batch] = deque()
        while not self._stopping.wait(_RETRY_S if self._problem else _POLL_S):
            try:
                self._follow()
                waiting = waiting or deque(self._spool.batches())
                while waiting and not self._stopping.is_set():
                    self._take(waiting[0])
                    waiting.popleft()
                    self._follow()
                self._problem = None
            except Exception as error:
                problem = f"cannot store sightings: {error}"
                if problem != self._problem:
                    log.error("%s: %s", self._spool.folder, problem)
                self._problem = problem
        self._save()

    def _take(self, batch: Batch) -> None:
        try:
            table = batch.read()
        except FileNotFoundError:
            return
        except InputError:
            log.error("%s was damaged, and its time is a gap", batch.path)
            with self._lock:
                self._gaps.add((batch.first_s, batch.last_s))
            self._save()
        else:
            age_s = max(self._report.steady - batch.stamp, 0.0) if self._report else 0.0
            for refusal in self._add(table, age_s).refused if len(table) else ():
                log.warning("%s: refused %s", batch.path, refusal)
        batch.delete()

    def _follow(self) -> None:
        if report := Report.read(self._spool):
            with self._lock:
                if report.began - self._until > SHORTEST_GAP_S:
                    self._gaps.add((self._until, report.began))
                self._gaps = set(sorted(self._gaps.union(report.gaps))[-MOST_GAPS:])
                self._until, self._report = report.recorded_until or report.wall, report
        if time.monotonic() - self._saved_at > _SAVE_EVERY_S:
            self._save()

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        with suppress(CrosscamError):  # A full disk is reported when sightings are stored.
            self._progress[GAPS_KEY] = json.dumps({"until": self._until, "gaps": [*self._gaps]})
