"""What a camera's stream and its watched folder have in common."""

import logging
import threading
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

from crosscam.clips.segments import Segment
from crosscam.errors import CrosscamError, InputError, UnavailableError
from crosscam.ingest.config import DetectorConfig, SourceConfig
from crosscam.ingest.detectors import load_detector
from crosscam.ingest.frames import require
from crosscam.ingest.status import SourceStatus
from crosscam.ingest.tracking import TrackingFinder
from crosscam.masks import Masks
from crosscam.records.validation import Refusal

logger = logging.getLogger(__name__)

FIRST_WAIT_S = 0.5
LONGEST_WAIT_S = 30.0


class Receipt(Protocol):
    """What a sink says of a batch."""

    @property
    def refused(self) -> Sequence[Refusal]: ...


#: Stores sightings, and returns once they are durable. An `InputError` refuses them all, and
#: any other `CrosscamError` asks for a retry.
Sink = Callable[[pa.Table], Receipt]
#: Stores a few seconds of video.
SegmentSink = Callable[[Segment], object]


class StoppedError(Exception):
    """The source was told to stop in the middle of some work."""


class BackOff:
    """Waits that double, up to a limit."""

    def __init__(self, stopping: threading.Event) -> None:
        self._stopping = stopping
        self.reset()

    def reset(self) -> None:
        """Make the next wait the shortest."""
        self._wait_s = FIRST_WAIT_S

    def wait(self) -> None:
        """Wait, or raise `StoppedError` as soon as the source is told to stop."""
        if self._stopping.wait(self._wait_s):
            raise StoppedError
        self._wait_s = min(2 * self._wait_s, LONGEST_WAIT_S)


@dataclass
class SourceContext:
    """One camera's settings, and its ways out."""

    camera: str
    source: SourceConfig
    detector: DetectorConfig
    zone: str
    sink: Sink
    progress: MutableMapping[str, str]
    masks: Masks = ()
    #: The fingerprint of the backbone that will embed the crops.
    backbone: str = ""
    #: None if the site keeps no clips.
    segment_sink: SegmentSink | None = None
    status: SourceStatus = field(default_factory=SourceStatus)
    stopping: threading.Event = field(default_factory=threading.Event)
    _finder: TrackingFinder | None = None
    _clip_problem: str | None = None

    def load_finder(self) -> TrackingFinder:
        """Return the detector and tracker. Failing to load them is no fault of any footage."""
        if self._finder is None:
            try:
                require("av")
                self._finder = TrackingFinder(load_detector(self.detector), self.detector)
            except InputError as error:
                raise UnavailableError(str(error)) from None
        return self._finder

    def store(self, table: pa.Table) -> Sequence[Refusal]:
        """Give sightings to the sink until it takes them, and return the rows that it refused."""
        back_off, error_before = BackOff(self.stopping), self.status.error
        while True:
            try:
                refused = self.sink(table).refused
            except InputError:
                raise
            except CrosscamError as error:
                self.status.error = f"cannot store sightings: {error}"
                back_off.wait()
            else:
                if (self.status.error or "").startswith("cannot store"):
                    self.status.error = error_before
                return refused

    def store_video(self, segments: Iterable[Segment]) -> None:
        """Give segments to their sink. One that it refuses is lost, and holds no sighting up."""
        for segment in segments:
            problem = None
            try:
                if self.segment_sink:
                    self.segment_sink(segment)
            except (CrosscamError, OSError) as error:
                if (problem := str(error)) != self._clip_problem:
                    logger.warning("camera %r cannot store clips: %s", self.camera, problem)
            self._clip_problem = problem

    def refuse(self, name: str, reason: str) -> None:
        """Count and report something that will not be stored."""
        self.status.refused += 1
        self.status.last_refusal = f"{name}: {reason.removeprefix(f'{name}: ')}"
        logger.warning("camera %r refused %r", self.camera, self.status.last_refusal)

    def report(self, problem: str) -> None:
        """Say why the source has to start again, and log it unless it is the same as last time."""
        if problem != self.status.error:
            logger.warning("camera %r will retry: %r", self.camera, problem)
        self.status.state, self.status.error = "retrying", problem
