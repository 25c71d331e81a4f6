"""What the cloud and a camera host tell each other, outside of a search's rounds."""

import math
import time
from dataclasses import dataclass, field
from typing import Generic

import numpy as np
from numpy.typing import NDArray

from crosscam.camera.clip_erasing import VideoLoss, erase_video
from crosscam.clips.segments import Span
from crosscam.errors import CrosscamError, UnavailableError
from crosscam.gallery.durable import DurableGallery
from crosscam.ingest.status import Fault
from crosscam.notes import LAST_ERASURE
from crosscam.recording.spool import Spool
from crosscam.retention import ClockStatus
from crosscam.search.protocol import Reply, Request
from crosscam.sightings import Crop

Failures = dict[str, CrosscamError]


@dataclass(frozen=True)
class Answer(Generic[Reply]):
    """A host's reply for the cameras that could give one, and why each of the others could not."""

    reply: Reply | None
    failures: Failures
    #: What the request and the answer cost on the way.
    bytes_down: int = 0
    bytes_up: int = 0

    @classmethod
    def failed(
        cls, request: Request[Reply], error: CrosscamError | None = None, bytes_down: int = 0
    ) -> "Answer[Reply]":
        """Return the answer of a host that refused the request or, with no error, is silent."""
        error = error or UnavailableError("it is not answering")
        return cls(None, dict.fromkeys(request.cameras, error), bytes_down)


@dataclass(frozen=True)
class Sighting:
    """A stored sighting in full."""

    crop: Crop
    embedding: NDArray[np.float32]


@dataclass(frozen=True)
class Erased:
    """The sightings that an erasure found, and the clock offset with which it read its times."""

    ids: list[str]
    clock_offset_s: float | None = None
    video: VideoLoss = field(default_factory=VideoLoss)


@dataclass(frozen=True)
class Erasure:
    """The sightings with `ids` or, with no ids, all from `start` to `end` (UTC seconds).

    It means the same sightings for ever: it spares what was recorded after `issued_at`, and keeps
    the camera's clock offset of that moment.
    """

    ids: tuple[str, ...] | None = None
    start: float = -math.inf
    end: float = math.inf
    issued_at: float = field(default_factory=time.time)
    #: None in a ledger of format 1, until the gallery has told it.
    clock_offset_s: float | None = None
    #: Its place in the ledger, from 1.
    number: int = 0

    @property
    def mark(self) -> str:
        """Tells it from every other erasure, even one with its number in another ledger."""
        return f"{self.number} {self.issued_at!r}"

    def on(self, gallery: DurableGallery, spool: Spool, dry_run: bool) -> Erased:
        """Carry it out. The gallery must have carried out its earlier ones."""
        offset_s = self.clock_offset_s if self.ids is None else None
        if self.ids is None and offset_s is None:
            offset_s = gallery.offset_used(self.start, self.end, self.issued_at)
        video, shift_s = VideoLoss(), offset_s or 0.0
        if gallery.store.clips.begun:
            found = self.ids or self._on_sightings(gallery, spool, shift_s, dry_run=True)
            video = erase_video(gallery, spool, found, self.period(shift_s), dry_run)
        ids = self._on_sightings(gallery, spool, shift_s, dry_run)
        if not dry_run:
            gallery.store.notes[LAST_ERASURE] = self.mark
        return Erased(ids, offset_s, video)

    def on_spool(self, spool: Spool, offset_s: float, dry_run: bool) -> list[str]:
        return spool.erase(self.ids, *self._times(offset_s), dry_run)

    def period(self, offset_s: float) -> list[Span]:
        """Return the span of the camera's clock that it covers, unless it names sightings."""
        return [self._times(offset_s)] if self.ids is None else []

    def _times(self, offset_s: float) -> Span:
        return Span(self.start + offset_s, min(self.end, self.issued_at) + offset_s)

    def _on_sightings(
        self, gallery: DurableGallery, spool: Spool, offset_s: float, dry_run: bool
    ) -> list[str]:
        if self.ids is not None:
            ids = gallery.erase_ids(self.ids, dry_run)
        else:
            ids = gallery.erase_times(self.start, self.end, self.issued_at, offset_s, dry_run)
        return list(dict.fromkeys(ids + self.on_spool(spool, offset_s, dry_run)))


@dataclass(frozen=True)
class CameraStatus:
    """A camera's health and size. While it is not `up`, only `problem` and `node` mean anything."""

    name: str
    up: bool
    #: Why it is down or, if it is up, what is wrong with its source or its disk.
    problem: str | None = None
    node: str | None = None
    sightings: int = 0
    #: What counts towards `max_size_mb`.
    stored_bytes: int = 0
    #: The part of that which is clips, and whether a short disk has lately cost it any.
    clip_bytes: int = 0
    clips_dropped: bool = False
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
    stream_fault: Fault | None = None
    #: The latest file or row that its source could not store, with the reason.
    last_refusal: str | None = None
    disk_free_bytes: int = 0
    disk_total_bytes: int = 0
    #: Whether its gallery is blank, or a read of it has met damage.
    damaged: bool = False
    #: The first few of the files that its watched folder has set aside, and how many there are.
    set_aside: tuple[str, ...] = ()
    set_aside_count: int = 0
    #: Whether its stream's spool is full or lately was, and whether nothing records into it.
    spool_overflowed: bool = False
    recorder_down: bool = False
    clock: ClockStatus = field(default_factory=ClockStatus)
