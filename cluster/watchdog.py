"""Ends or restarts `serve` when Ray dies. A thread does it: calls to a dead raylet never return."""

import ctypes
import os
import threading
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_LOOK_EVERY_S = 0.5
_PR_SET_CHILD_SUBREAPER = 36


@contextmanager
def watching_ray(node_id: str, on_death: Callable[[str], None]) -> Iterator[None]:
    """Once this node's raylet or GCS is gone, call `on_death(name)`, and exit with status 1."""
    # A dead raylet's workers linger, with the site's port. This keeps them for `end_children`.
    if prctl := getattr(ctypes.CDLL(None), "prctl", None):
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    daemons = {process: process.name() for process in _daemons(node_id)}
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_LOOK_EVERY_S):
            for process, name in daemons.items():
                if not is_alive(process):
                    try:
                        on_death(name)
                    finally:
                        os._exit(1)

    watcher = threading.Thread(target=watch, name="watchdog", daemon=True)
    watcher.start()
    try:
        yield
    except Exception:
        watcher.join(2 * _LOOK_EVERY_S)  # The error may be the first sign of such a death.
        if not all(map(is_alive, daemons)):
            watcher.join()
        raise
    finally:
        over.set()


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _daemons(node_id: str) -> Iterator[psutil.Process]:
    for process in psutil.process_iter(["name", "cmdline", "ppid"]):
        name, arguments = process.info["name"], process.info["cmdline"] or ()
        ours = process.info["ppid"] == os.getpid() or f"--node_id={node_id}" in arguments
        if ours and name in ("raylet", "gcs_server"):
            yield process


def end_children(spared: Container[psutil.Process] = ()) -> None:
    """Kill all that this process has started."""
    started = [each for each in psutil.Process().children(recursive=True) if each not in spared]
    for process in started:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(started, timeout=10)


def start_again(command: Sequence[str], environment: Mapping[str, str]) -> None:
    """Replace this process's program. It keeps its id and children, but none of its sockets."""
    for entry in Path("/dev/fd").iterdir():
        if int(entry.name) > 2:
            with suppress(OSError):
                os.set_inheritable(int(entry.name), False)
    os.execve(command[0], [*command], environment)
