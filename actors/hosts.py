"""How the cloud reaches camera hosts: the protocol, and its in-process form."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple, Protocol

from actors.nodes import Nodes
from crosscam.camera.host import CameraHost
from crosscam.camera.roster import Roster
from crosscam.config import SiteConfig
from crosscam.errors import CrosscamError, UnavailableError
from crosscam.site_folder import SiteFolder


class Lane(Enum):
    """A host has threads for each kind of work, so that none queues behind another."""

    SEARCH = "search"
    INGEST = "ingest"
    OTHER = "other"

    @property
    def hurried(self) -> bool:
        """Whether a host that has missed a deadline is skipped until it answers."""
        return self is Lane.SEARCH


class Call(NamedTuple):
    """A method of `CameraHost`, and its arguments."""

    method: str
    arguments: tuple = ()

    def on(self, host: CameraHost) -> Any:
        return getattr(host, self.method)(*self.arguments)


@dataclass(frozen=True)
class Outcome:
    """What a call returned or why it failed, and what it cost."""

    value: Any = None
    error: CrosscamError | None = None
    bytes_down: int = 0
    bytes_up: int = 0


class Hosts(Protocol):
    """The hosts of a running site."""

    @property
    def roster(self) -> Roster:
        """The present one."""

    def nodes(self) -> Nodes:
        """Return the machines that are in the cluster now."""

    def publish_model(self, model: bytes) -> None:
        """Leave the site model where a host that restarts will find it."""

    def call(self, calls: Mapping[str, Call], lane: Lane, timeout_s: float) -> dict[str, Outcome]:
        """Call these hosts at once. One that is dead or late fails with `UnavailableError`."""


class LocalHosts:
    """A host for each camera, in this process. Those named in `offline` act as if dead."""

    def __init__(self, folder: SiteFolder, config: SiteConfig) -> None:
        self.roster = Roster(folder, config, {camera: (camera,) for camera in config.cameras})
        self.offline: set[str] = set()
        self._model = b""
        self._hosts = {name: CameraHost(name, lambda: self._model) for name in config.cameras}
        for camera, host in self._hosts.items():
            host.configure(self.roster)
            if host.names():
                folder.establish(camera, config.cameras[camera])

    def nodes(self) -> Nodes:
        return Nodes({})

    def publish_model(self, model: bytes) -> None:
        self._model = model

    def call(self, calls: Mapping[str, Call], lane: Lane, timeout_s: float) -> dict[str, Outcome]:
        outcomes = {}
        for name, call in calls.items():
            try:
                if name in self.offline:
                    raise UnavailableError("it is not answering")
                value = call.on(self._hosts[name])
                sizes = len(pickle.dumps(call)), len(pickle.dumps(value))
                outcomes[name] = Outcome(value, None, *sizes)
            except CrosscamError as error:
                outcomes[name] = Outcome(error=error)
        return outcomes

    def close(self) -> None:
        for host in self._hosts.values():
            host.close()
