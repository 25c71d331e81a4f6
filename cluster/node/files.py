"""What a node keeps on disk: how to start it, its log, and the lock of its supervisor."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from crosscam.errors import InputError


class Plan(BaseModel, extra="forbid"):
    """How this machine joins the cluster. It exists from `node start` until `node stop`."""

    version: Literal[1] = 1
    ray_start: list[str]
    site: Path | None
    """The site to serve, on the head; None on an edge node."""


@dataclass(frozen=True)
class NodeFiles:
    """The folder that deploy/env.sh and deploy/crosscam@.service also name."""

    path: Path = field(default_factory=lambda: Path.home() / "crosscam")

    @property
    def plan_file(self) -> Path:
        return self.path / "node.json"

    @property
    def log_file(self) -> Path:
        return self.path / "node.log"

    @property
    def failure_file(self) -> Path:
        """Says why Ray or the site last ended by itself."""
        return self.path / "node.failure"

    @property
    def pause_file(self) -> Path:
        """While it exists, the head runs Ray without the site."""
        return self.path / "node.pause"

    @property
    def duties_dir(self) -> Path:
        """What the head last told this node to record and to expire."""
        return self.path / "duties"

    @property
    def pid_file(self) -> Path:
        return self.path / "node.pid"

    def plan(self) -> Plan:
        """Return what `node start` last asked for."""
        try:
            return Plan.model_validate_json(self.plan_file.read_bytes())
        except (OSError, ValidationError) as error:
            raise InputError(f"{self.plan_file} is missing or damaged: run 'ray up'") from error

    def lock(self) -> FileLock:
        """Return the lock that the supervisor holds for as long as it lives."""
        return FileLock(self.path / "node.lock", timeout=0)

    def supervisor(self) -> psutil.Process | None:
        """Return the running supervisor. The lock tells it from a pid left by a power cut."""
        try:
            with self.lock():
                return None
        except Timeout:
            return psutil.Process(int(self.pid_file.read_text()))
