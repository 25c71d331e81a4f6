"""How the head tells each node what to go on doing without it."""

import math
import os
import secrets
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import psutil

from cluster.keeper import Keeper
from cluster.ray_env import node_env
from crosscam.camera.removed import expire_unused
from crosscam.config import SiteConfig
from crosscam.recording.briefing import write_duties
from crosscam.recording.duties import FOLDER_VARIABLE, duties_folder
from crosscam.retention import Uptime
from crosscam.site_folder import SiteFolder

_AGAIN_S = 300.0
_RETRY_S = 5.0


class Briefings(Protocol):
    def follow(self, config: SiteConfig, nodes: Mapping[str, list[str]]) -> None:
        """Take up the published settings, and the cameras of each live node by its address."""


class EmbeddedBriefings:
    """For a site whose only node is this machine, and whose keeper is in this process."""

    def __init__(self, folder: SiteFolder, config: SiteConfig) -> None:
        self.duties = folder.run_dir / "duties"
        self._folder = folder
        self._config: SiteConfig | None = None
        self.follow(config, {})

    def follow(self, config: SiteConfig, nodes: Mapping[str, list[str]]) -> None:
        if config is not self._config:
            here = None, "127.0.0.1", socket.gethostname()
            cameras = [name for name, camera in config.cameras.items() if camera.node in here]
            with suppress(OSError):  # On a full disk, the next call tries again.
                write_duties(self.duties, self._folder, config, cameras)
                self._config = config

    @contextmanager
    def kept(self) -> Iterator[Keeper]:
        """Do the duties meanwhile. Enter it before Ray starts, whose actors must know of it."""
        os.environ[FOLDER_VARIABLE] = str(self.duties)
        environment = os.environ | node_env()
        keeper = Keeper(self.duties, lambda command: psutil.Popen(command, env=environment))
        try:
            yield keeper
        finally:
            keeper.stop()


class ClusterBriefings:
    """Runs a task on each node when it joins, when the settings change, and every few minutes."""

    def __init__(self) -> None:
        self._run = secrets.token_hex(8)
        self._told: dict[str, tuple[SiteConfig, float]] = {}
        self._tasks: dict[str, Any] = {}

    def follow(self, config: SiteConfig, nodes: Mapping[str, list[str]]) -> None:
        import ray

        from actors.nodes import on_node

        now = time.monotonic()
        self._told = {node: told for node, told in self._told.items() if node in nodes}
        for node, task in list(self._tasks.items()):
            if node not in nodes:
                ray.cancel(self._tasks.pop(node))
            elif ray.wait([task], timeout=0)[0]:
                try:
                    ray.get(self._tasks.pop(node))
                except ray.exceptions.RayError:
                    self._told[node] = config, now + _RETRY_S
        for node in nodes.keys() - self._tasks.keys():
            known, due = self._told.get(node, (None, now))
            if known is not config or now >= due:
                self._told[node] = config, now + _AGAIN_S
                brief: Any = ray.remote(max_calls=1)(_brief).options(
                    num_cpus=0, max_retries=0, resources=on_node(node)
                )
                self._tasks[node] = brief.remote(nodes[node], Uptime(self._run, now))


def _brief(cameras: list[str], uptime: Uptime) -> None:
    """On a Ray that `crosscam node` did not start, no keeper expires removed cameras' galleries."""
    from actors.head import Head

    duties = duties_folder()
    roster = Head().roster(with_models=bool(duties and cameras))
    if duties:
        config = roster.config
        write_duties(duties, roster.folder, config, [*filter(config.cameras.get, cameras)])
    else:
        retention_s = roster.config.retention_s or math.inf
        expire_unused(roster.folder, cameras, retention_s, uptime, roster.config.clips_s)
