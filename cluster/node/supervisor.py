"""Run Ray, and on the head the site, and start them again whenever they end.

A raylet exits for good when it loses the head for a minute, or finds a new one, so without this
an edge node would stay out of the cluster. Recording and expiry go on beside all that.
"""

import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from logging.handlers import RotatingFileHandler
from pathlib import Path

import psutil
from filelock import Timeout

from cluster import logs
from cluster.keeper import Keeper
from cluster.node.files import NodeFiles, Plan
from cluster.ray_env import node_env
from cluster.watchdog import is_alive
from crosscam.errors import ConflictError
from crosscam.recording.duties import FOLDER_VARIABLE

LOG_BYTES = 10_000_000
KEPT_RAY_SESSIONS = 3
PRUNE_EVERY_S = 300.0
SHORTEST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 30.0
SITE_GRACE_S = 30.0
PROGRAMS = Path(sys.executable).parent

_log = logging.getLogger(__name__)


def supervise(files: NodeFiles) -> None:
    """Keep the node running until SIGTERM or SIGINT, then stop all that it started."""
    plan = files.plan()
    try:
        with files.lock().acquire(timeout=2):
            files.pid_file.write_text(str(os.getpid()))
            handler = RotatingFileHandler(files.log_file, maxBytes=LOG_BYTES, backupCount=2)
            logging.basicConfig(
                level=logging.INFO, format="%(asctime)s %(message)s", handlers=[handler]
            )
            _Supervisor(plan, files).run()
    except Timeout as error:
        raise ConflictError("this node is already running") from error


def stop_ray() -> None:
    """End every Ray process on this machine."""
    command = [str(PROGRAMS / "ray"), "stop", "--force"]
    subprocess.run(command, env=os.environ | node_env(), capture_output=True, check=False)


class _Supervisor:
    def __init__(self, plan: Plan, files: NodeFiles) -> None:
        self._plan, self._files = plan, files
        self._last_line = ""
        self._stopping = threading.Event()
        # `ray up` asks for the second autoscaler, which can leave a listed machine unused.
        self._environment = os.environ | node_env() | {"RAY_enable_autoscaler_v2": "0"}
        self._environment[FOLDER_VARIABLE] = str(files.duties_dir)

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stopping.set())
        keeper = Keeper(self._files.duties_dir, partial(self._spawn, quoted=False))
        try:
            self._keep_ray()
        finally:
            keeper.stop()
        _log.info("the node has stopped")

    def _keep_ray(self) -> None:
        pause_s = SHORTEST_PAUSE_S
        if _ray_daemons():
            stop_ray()
        while not self._stopping.is_set():
            started = time.monotonic()
            _prune_sessions()
            try:
                self._run_once()
            finally:
                stop_ray()
            if not self._stopping.is_set():
                self._files.failure_file.write_text(self._last_line)
            lasted = time.monotonic() - started > LONGEST_PAUSE_S
            pause_s = SHORTEST_PAUSE_S if lasted else min(2 * pause_s, LONGEST_PAUSE_S)
            self._stopping.wait(pause_s)

    def _run_once(self) -> None:
        starter = self._spawn(self._plan.ray_start)
        self._watch([starter])
        if _end(starter, grace_s=0) != 0 or not (daemons := _ray_daemons()):
            _log.info("Ray did not start")
        elif self._plan.site is None:
            while self._watch(daemons, until=_after(PRUNE_EVERY_S)):
                logs.prune(_ray_folder() / "session_latest" / "logs")
        else:
            self._serve(daemons)

    def _serve(self, daemons: list[psutil.Process]) -> None:
        """Run the site whenever it is not paused, until it or Ray ends."""
        paused = self._files.pause_file.exists
        command = [str(PROGRAMS / "crosscam"), "serve", str(self._plan.site), "--address", "auto"]
        while self._watch(daemons, until=lambda: not paused()):
            site = self._spawn(command)
            pausing = self._watch([site, *daemons], until=paused)
            _end(site, grace_s=SITE_GRACE_S if all(map(is_alive, daemons)) else 0)
            if not pausing:
                return

    def _spawn(self, command: list[str], quoted: bool = True) -> psutil.Popen:
        """If it is `quoted`, its last line is given as the cause when the node fails."""
        _log.info("running %s", " ".join(command))
        process = psutil.Popen(
            command,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        threading.Thread(target=self._copy_to_log, args=[process, quoted], daemon=True).start()
        return process

    def _watch(
        self, processes: list[psutil.Process], until: Callable[[], bool] = lambda: False
    ) -> bool:
        """Wait for `until()`. Return False if a process ends first, or the node is to stop."""
        while not self._stopping.wait(0.25) and all(map(is_alive, processes)):
            if until():
                return True
        return False

    def _copy_to_log(self, process: psutil.Popen, quoted: bool) -> None:
        with process.stdout as lines:
            for line in filter(None, map(str.rstrip, lines)):
                self._last_line = line if quoted else self._last_line
                _log.info("%s", line)


def _end(process: psutil.Popen, grace_s: float) -> int | None:
    """Return a child's exit status, after ending it if it still runs."""
    with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
        process.terminate()
        process.wait(grace_s)
    with suppress(psutil.NoSuchProcess):
        process.kill()
    return process.wait()


def _ray_daemons() -> list[psutil.Process]:
    return [
        process
        for process in psutil.process_iter(["name", "uids"])
        if process.info["name"] in ("raylet", "gcs_server")
        and process.info["uids"].real == os.getuid()
    ]


def _after(seconds: float) -> Callable[[], bool]:
    due = time.monotonic() + seconds
    return lambda: time.monotonic() > due


def _ray_folder() -> Path:
    return Path(os.environ.get("RAY_TMPDIR", "/tmp"), "ray")


def _prune_sessions() -> None:
    """Ray rotates each log file, but keeps the folder of every start for ever."""
    sessions = sorted(_ray_folder().glob("session_2*"))
    for session in sessions[:-KEPT_RAY_SESSIONS]:
        shutil.rmtree(session, ignore_errors=True)
