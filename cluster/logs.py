"""Bounding Ray's logs. Ray rotates each file, but every restarted worker leaves new ones."""

import re
from contextlib import suppress
from pathlib import Path

import psutil

_WORKER_LOG = re.compile(r".*worker.*[-_](\d+)\.(?:out|err|log)(?:\.\d+)?")


def prune(logs: Path, kept: int = 200) -> None:
    """Delete the logs of this node's ended workers, but for the `kept` newest files."""
    ended = []
    for path in logs.rglob("*"):
        found = _WORKER_LOG.fullmatch(path.name)
        if found and not psutil.pid_exists(int(found[1])):
            with suppress(FileNotFoundError):
                ended.append((path.stat().st_mtime, path))
    for _, path in sorted(ended, reverse=True)[kept:]:
        path.unlink(missing_ok=True)
