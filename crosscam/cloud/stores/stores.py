"""The cloud's stores together, and the lock by which its processes take turns with them."""

import fcntl
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crosscam.access.audit import AuditLog
from crosscam.access.users import UserStore
from crosscam.cases.clip_files import ClipFiles
from crosscam.cases.signing import SigningKey
from crosscam.cases.store import CaseStore
from crosscam.cloud.stores.confirmations import Confirmations
from crosscam.cloud.stores.erasures import ErasureLedger
from crosscam.cloud.stores.floor_plan import FloorPlan
from crosscam.cloud.stores.searches import SearchStore
from crosscam.errors import CrosscamError, UnavailableError
from crosscam.files import opened
from crosscam.monitoring.events import Event
from crosscam.reserve import Reserve
from crosscam.retention import RetentionClock, Uptime
from crosscam.site_database import open_site_database
from crosscam.site_folder import SiteFolder

_PATIENCE_S = 20.0
#: SQLite itself flushes at 4 MB, in the commit of a round that an operator is waiting for.
_FLUSH_BYTES = 2**21
_RUN = "run"


class Stores:
    """One process's connections.

    `users`, `cases`, `audit` and `plan` share `database`, and may be used at any time, as may
    `case_clips` and `signing_key`. The others are separate files, and are used only in a `turn`.
    """

    def __init__(self, folder: SiteFolder) -> None:
        self._folder, self._lock = folder.cloud_dir, threading.Lock()
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._unflushed_bytes = 0
        self.reserve = Reserve(self._folder)
        with self.turn():
            self.reserve.make_room()
            self.case_clips, self.signing_key = ClipFiles(self._folder), SigningKey(self._folder)
            self.signing_key.establish()
            self.database = open_site_database(self._folder)
            self.users = UserStore(self.database)
            self.cases = CaseStore(self.database)
            self.audit = AuditLog(self.database)
            self.plan = FloorPlan(self.database, self.audit)
            self.confirmations = Confirmations(self._folder)
            self.erasures = ErasureLedger(folder)
            self.searches = SearchStore(self._folder, lambda: self.clock().wall_stamp())

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep every other thread and process out, briefly: never wait for a camera inside."""
        if not self._lock.acquire(timeout=_PATIENCE_S):
            raise UnavailableError("the cloud's stores are busy; try again")
        try:
            with opened(self._folder) as descriptor:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                yield
        finally:
            self._lock.release()

    def begin_run(self) -> None:
        """Forget what held only while the site last ran. Call it once, when the site starts."""
        with self.turn():
            self.searches.notes.clear()
            self.searches.totals.clear()
            self.erasures.doubt_marks()
            self.clock().save()

    def clock(self) -> RetentionClock:
        """Return the head's retention clock, for use in this turn."""
        if (run := self.searches.notes.get(_RUN)) is None:
            run = self.searches.notes[_RUN] = secrets.token_hex(8)
        return RetentionClock(self.confirmations.notes, uptime=Uptime(run, time.monotonic()))

    def wrote(self, size_bytes: int) -> None:
        """Note a write to the searches. Their log is flushed on a thread, before it is full."""
        self._unflushed_bytes += size_bytes
        if self._unflushed_bytes > _FLUSH_BYTES:
            self._unflushed_bytes = 0
            threading.Thread(target=self._flush, daemon=True).start()

    def _flush(self) -> None:
        with suppress(CrosscamError), self.turn():
            self.searches.flush()

    def count(self, event: Event) -> None:
        """Add to the site's totals, in a turn of its own."""
        with self.turn():
            self.searches.totals.record([event])
