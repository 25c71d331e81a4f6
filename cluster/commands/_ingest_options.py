"""The options of `crosscam ingest`, as the modules that do its work take them."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crosscam.site_folder import SiteFolder


class Split(StrEnum):
    GALLERY = "gallery"
    TRAIN = "train"
    QUERY = "query"
    ALL = "all"


@dataclass(frozen=True)
class IngestOptions:
    """The command's options that say how to read an input."""

    site: "SiteFolder"
    camera: str | None
    start: str | None
    zone: str | None
    day_first: bool | None
    split: Split
    tracks: Path | None
    detector: Path | None
    classes: str | None
    models: Path | None
    restart: bool
    pattern: str | None
    channels: list[str]
    frame_rate: float | None
    dry_run: bool
    replace: bool
