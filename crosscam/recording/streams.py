"""What a recorder is told about a stream, and what it says of it."""

import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, SecretStr, TypeAdapter, ValidationError

from crosscam.config import MB, SiteConfig
from crosscam.files import write_whole
from crosscam.ingest.config import DetectorConfig, SourceConfig
from crosscam.ingest.status import SourceStatus
from crosscam.masks import Masks
from crosscam.recording.spool import Spool
from crosscam.site_folder import SiteFolder

REPORT_EVERY_S = 1.0
_STALE_S = 10.0
_REPORT = "report.json"


class Stream(BaseModel, frozen=True):
    """All that it takes to record one camera."""

    camera: str
    camera_dir: Path
    source: SourceConfig
    detector: DetectorConfig
    masks: Masks = ()
    retention_s: float | None
    filming: bool = False
    #: The size cap, which holds for the clips alone while no camera has the gallery open.
    max_bytes: float | None = None
    spool_bytes: float
    min_free_bytes: int

    @classmethod
    def of(cls, camera: str, folder: SiteFolder, site: SiteConfig) -> Self | None:
        """Return None for a camera with no running stream. A watched folder is a spool already."""
        settings = site.cameras[camera]
        if settings.source is None or settings.source.folder or settings.paused:
            return None
        return cls(
            camera=camera,
            camera_dir=folder.camera_dir(camera),
            source=settings.source,
            detector=settings.detector or site.detector,
            masks=settings.masks,
            retention_s=site.retention_s,
            filming=site.clips is not None,
            max_bytes=settings.max_size_mb and settings.max_size_mb * MB,
            spool_bytes=site.limits.spool_mb * MB,
            min_free_bytes=site.limits.min_free_disk_mb * MB,
        )


_STREAMS = TypeAdapter(list[Stream], config=ConfigDict(hide_input_in_errors=True))


def dump_streams(streams: Iterable[Stream]) -> bytes:
    """Return JSON that holds the streams' passwords."""

    def plain(value: object) -> str:
        return value.get_secret_value() if isinstance(value, SecretStr) else str(value)

    return json.dumps([stream.model_dump() for stream in streams], default=plain).encode()


def load_streams(content: bytes) -> list[Stream]:
    return _STREAMS.validate_json(content)


class Report(BaseModel):
    """A recorder's state, which it leaves in the spool every second."""

    status: SourceStatus
    #: Since when `gaps` tells of all that went unrecorded.
    began: float
    gaps: list[tuple[float, float]]
    #: The start of a gap that has not ended.
    recorded_until: float | None
    #: Whether the spool is full, or lately was.
    overflowed: bool
    #: When this was written: by the wall clock, the machine's monotonic one, and the spool's.
    wall: float
    monotonic: float
    steady: float

    @classmethod
    def read(cls, spool: Spool) -> Self | None:
        try:
            return cls.model_validate_json((spool.folder / _REPORT).read_bytes())
        except (OSError, ValidationError):
            return None

    def write(self, spool: Spool) -> None:
        write_whole(spool.folder / _REPORT, self.model_dump_json().encode(), durable=False)

    @property
    def fresh(self) -> bool:
        return 0 <= time.monotonic() - self.monotonic < _STALE_S
