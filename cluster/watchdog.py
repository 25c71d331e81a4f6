"""Ends `serve` when its Ray has died. Calls to a dead raylet never return, so a thread does it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

_LOOK_EVERY_S = 0.5


@contextmanager
def exiting_with_ray(node_id: str, last_words: Callable[[str], None]) -> Iterator[None]:
    """Exit with status 1, and end all child processes, once this node's raylet or GCS is gone."""
    daemons = {process: process.name() for process in _daemons(node_id)}
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_LOOK_EVERY_S):
            for process, name in daemons.items():
                if not is_alive(process):
                    _exit(f"Ray's {name} has died, so the site stops; start it again", last_words)

    threading.Thread(target=watch, name="watchdog", daemon=True).start()
    try:
        yield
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


def _exit(reason: str, last_words: Callable[[str], None]) -> None:
    try:
        last_words(reason)
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
    finally:
        os._exit(1)
