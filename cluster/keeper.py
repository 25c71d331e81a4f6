"""Does a node's duties, with or without Ray: it keeps recorders running, and expires galleries."""

import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from cluster.watchdog import is_alive
from crosscam.files import alone
from crosscam.recording.duties import STREAM_FILES, Expiry

_RECORDER = "crosscam.recording"
_LOOK_EVERY_S = 0.5
_REST_S = 5.0
_LONGEST_SWEEP_S = 60.0
_GRACE_S = 10.0

log = logging.getLogger(__name__)


def recorders() -> dict[Path, psutil.Process]:
    """Return this process's recorders by their files, those from before an `exec` included."""
    found = {}
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if (words := child.cmdline())[2:3] == [_RECORDER]:
                found[Path(words[3])] = child
    return found


class Keeper:
    """Runs on threads of its own.

    Args:
        duties: The folder that `crosscam.recording.briefing` writes.
        spawn: Starts a command as a child of this process.
    """

    def __init__(self, duties: Path, spawn: Callable[[list[str]], psutil.Process]) -> None:
        self._duties, self._spawn = duties, spawn
        self._recorders = recorders()
        self._stopping = threading.Event()
        self._recording = threading.Thread(target=self._record, name="recorders", daemon=True)
        self._recording.start()
        threading.Thread(target=self._sweep, name="expiry", daemon=True).start()

    def stop(self) -> None:
        """End the recorders, which first spool what they hold."""
        self._stopping.set()
        self._recording.join()
        left = list(self._recorders.values())
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    end(process)
            left = psutil.wait_procs(left, timeout=_GRACE_S)[1]

    def _record(self) -> None:
        started: dict[Path, float] = {}
        while not self._stopping.is_set():
            for path, process in list(self._recorders.items()):
                if not is_alive(process):
                    psutil.wait_procs([self._recorders.pop(path)], timeout=0)
            for path in set(self._duties.glob(STREAM_FILES)).difference(self._recorders):
                if time.monotonic() - started.get(path, -math.inf) > _REST_S:
                    started[path] = time.monotonic()
                    command = [sys.executable, "-m", _RECORDER, str(path), str(os.getpid())]
                    try:
                        self._recorders[path] = self._spawn(command)
                    except OSError as error:
                        log.error("cannot start a recorder: %s", error)
            self._stopping.wait(_LOOK_EVERY_S)

    def _sweep(self) -> None:
        """The first pass leaves the site's cameras to their actors, which are about to start."""
        run, first = os.urandom(8).hex(), True
        while not self._stopping.is_set():
            expiry = Expiry.read(self._duties)
            if expiry is None:
                self._stopping.wait(_LOOK_EVERY_S)
                continue
            for folder in expiry.cameras_dir.glob("*/"):
                if not ((first and folder.name in expiry.present) or self._stopping.is_set()):
                    _expire(folder, expiry, run)
            first = False
            period_s = expiry.clips_s or expiry.retention_s or math.inf
            self._stopping.wait(min(max(period_s / 20, _LOOK_EVERY_S), _LONGEST_SWEEP_S))


def _expire(folder: Path, expiry: Expiry, run: str) -> None:
    """A node whose actors have all of its galleries open never loads the code for this."""
    if expiry.retention_s is None and not (folder / "clips").exists():
        return
    with suppress(OSError), alone(folder) as unused:
        if unused:
            from crosscam.camera.removed import expire_closed
            from crosscam.retention import Uptime

            uptime = Uptime(run, time.monotonic())
            expire_closed(folder, expiry.retention_s or math.inf, uptime, expiry.clips_s)
