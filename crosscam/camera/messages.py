"""What the cloud and a camera host tell each other, outside of a search's rounds."""

import math
import time
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from crosscam.gallery.durable import DurableGallery
from crosscam.records.validation import Refusal
from crosscam.search.protocol import Crop


@dataclass(frozen=True)
class Added:
    """What became of a batch. The stored rows are durable and searchable."""

    stored: int = 0
    #: Rows that were there already, with the same content.
    duplicates: int = 0
    #: Rows that were erased before, and stay so.
    erased: int = 0
    refused: list[Refusal] = field(default_factory=list)
    #: How many of `refused` have the id of a stored sighting, but other content.
    conflicts: int = 0


@dataclass(frozen=True)
class Sighting:
    """A stored sighting in full."""

    crop: Crop
    embedding: NDArray[np.float32]


@dataclass(frozen=True)
class Erasure:
    """The sightings with `ids` or, with no ids, all from `start` to `end` (UTC seconds).

    Carrying one out again changes nothing: it spares what was recorded after `issued_at`.
    """

    ids: tuple[str, ...] | None = None
    start: float = -math.inf
    end: float = math.inf
    issued_at: float = field(default_factory=time.time)

    def on(self, gallery: DurableGallery, dry_run: bool) -> list[str]:
        """Carry it out, and return the ids of the sightings that were there."""
        if self.ids is not None:
            return gallery.erase_ids(self.ids, dry_run)
        return gallery.erase_times(self.start, self.end, self.issued_at, dry_run)


@dataclass(frozen=True)
class CameraStatus:
    """A camera's health and size. While it is not `up`, only `problem` and `node` mean anything."""

    name: str
    up: bool
    #: Why it is down or, if it is up, what is wrong with its source or its disk.
    problem: str | None = None
    node: str | None = None
    #: The name of the Ray actor that hosts it, and that actor's process.
    host: str | None = None
    pid: int | None = None
    sightings: int = 0
    #: What counts towards `max_size_mb`.
    stored_bytes: int = 0
    #: Memory that its vectors take.
    memory_bytes: int = 0
    last_time: float | None = None
    last_arrival: float | None = None
    #: Since the host started: sightings stored, and the search requests answered with their time.
    ingested: int = 0
    ingested_crop_bytes: int = 0
    answers: int = 0
    answer_seconds: float = 0.0
    #: Both are None if it has no source.
    recording: bool | None = None
    source_state: str | None = None
    frames: int = 0
    skipped_frames: int = 0
    disk_free_bytes: int = 0
    disk_total_bytes: int = 0
