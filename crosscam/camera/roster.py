"""Which host has which cameras."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from crosscam.backbones.config import BackboneConfig
from crosscam.config import SiteConfig
from crosscam.ingest.config import DetectorConfig
from crosscam.site_folder import SiteFolder

ModelSettings = BackboneConfig | DetectorConfig


@dataclass(frozen=True)
class Roster:
    """A running site at one moment. A camera whose node is away has no host."""

    folder: SiteFolder
    config: SiteConfig
    hosts: Mapping[str, tuple[str, ...]]
    #: Cameras that have had a gallery. If its file is gone, they must not start with an empty one.
    established: frozenset[str] = frozenset()
    #: For each model that nodes must fetch from the head, its files there and their hashes.
    model_files: Mapping[ModelSettings, Mapping[Path, str]] = field(default_factory=dict)
    #: Where hosts listen for searches, if all are on the head's machine.
    sockets: Path | None = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.config.cameras)

    @cached_property
    def host_of(self) -> dict[str, str]:
        return {camera: host for host, cameras in self.hosts.items() for camera in cameras}
