"""How the cloud reaches camera hosts: the protocol, and its form for one process."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import Protocol, TypeVar

from crosscam.camera.host import CameraHost
from crosscam.camera.messages import Answer
from crosscam.camera.roster import Roster
from crosscam.cloud.publication import model_unless
from crosscam.config import SiteConfig
from crosscam.errors import UnavailableError
from crosscam.following.messages import Call, Heard
from crosscam.search.protocol import Reply, Request
from crosscam.site_folder import SiteFolder

Value = TypeVar("Value")


class Hosts(Protocol):
    """The hosts of a running site, and the machines that they are on."""

    @property
    def roster(self) -> Roster:
        """The present one."""

    def ask(self, requests: Mapping[str, Request[Reply]], timeout_s: float) -> list[Answer[Reply]]:
        """Send these hosts their requests, which share a lane, at once."""

    def on_node(self, node: str | None, work: Callable[[], Value]) -> Value:
        """Do work on a node's files that no host has open. None is the head."""

    def apart(self, work: Callable[[], Value]) -> Value:
        """Do long and heavy work, such as a fit, on the head, where it slows no round."""


class LocalHosts:
    """Hosts in this process, by default one for each camera. Those in `offline` act as if dead."""

    def __init__(
        self,
        folder: SiteFolder,
        config: SiteConfig,
        cameras_of: Mapping[str, tuple[str, ...]] | None = None,
    ) -> None:
        self._folder = folder
        self.by_name: dict[str, CameraHost] = {}
        self.offline: set[str] = set()
        #: What the hosts have sent unasked, for a `Follower`.
        self.calls: SimpleQueue[Heard] = SimpleQueue()
        self.configure(config, cameras_of)

    def configure(
        self, config: SiteConfig, cameras_of: Mapping[str, tuple[str, ...]] | None = None
    ) -> None:
        """Open and close cameras until they are those of `config`."""
        folder, cameras_of = self._folder, cameras_of or {name: (name,) for name in config.cameras}
        self.roster = Roster(folder, config, cameras_of, folder.established(config.cameras))
        for name in cameras_of.keys() - self.by_name.keys():
            self.by_name[name] = CameraHost(name, partial(model_unless, folder), self._call)
        for host in self.by_name.values():
            host.configure(self.roster)
            for camera in host.names():
                folder.establish(camera, config.cameras[camera])

    def ask(self, requests: Mapping[str, Request[Reply]], timeout_s: float) -> list[Answer[Reply]]:
        def one(name: str, request: Request[Reply]) -> Answer[Reply]:
            if name in self.offline:
                return Answer.failed(request)
            answer = self.by_name[name].answer(request)
            down, up = len(pickle.dumps(request)), len(pickle.dumps(answer))
            return replace(answer, bytes_down=down, bytes_up=up)

        return [one(name, request) for name, request in requests.items()]

    def on_node(self, node: str | None, work: Callable[[], Value]) -> Value:
        if node is not None:
            raise UnavailableError(f"node {node} is not in the cluster")
        return work()

    def apart(self, work: Callable[[], Value]) -> Value:
        return work()

    def close(self) -> None:
        for host in self.by_name.values():
            host.close()

    def _call(self, call: Call) -> None:
        self.calls.put(Heard(call, len(pickle.dumps(call))))
