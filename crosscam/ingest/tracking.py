"""Follow objects from frame to frame, running the detector only when the picture calls for it."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.detectors import Detections, Detector
from crosscam.ingest.motion import Change, Thumbnail, thumbnail
from crosscam.ingest.video import Frame, require

#: A track ends when its object has not been seen for this long.
LOST_S = 2.0
#: How often objects that stand still are looked at, so that their tracks go on.
_RECHECK_S = 0.9
#: In a video's first moments everything counts as moving, as nothing is known of before.
_OPENING_S = 1.0
_MOVING_SHARE = 0.25
_STIRRING_SHARE = 0.01
#: Detectors repeat an object in shifted boxes. A box that overlaps a stronger one this much is
#: dropped, unless the detector is sure of it, as it is of a second person.
_REPEAT_OVERLAP = 0.5
_SURE_SCORE = 0.9


@dataclass(frozen=True)
class Seen:
    """One object in one frame. `quality` ranks its crops, and 0 means that this one is no use."""

    track: int
    box: tuple[float, ...]
    quality: float


class Finder(Protocol):
    """Says which objects are in each frame of one video, given in order."""

    def find(self, frame: Frame) -> list[Seen]:
        """Return the objects seen, or none if the frame was not looked at."""

    def reset(self) -> None:
        """Forget the earlier frames."""


class TrackingFinder:
    """A detector and ByteTrack. What never stirs, such as a poster, yields no crops."""

    def __init__(self, detector: Detector, config: DetectorConfig) -> None:
        self._detector, self._config = detector, config
        self._lost_s = lost_after_s(config)
        self._tracker = require("trackers").ByteTrackTracker(
            lost_track_buffer=round(self._lost_s * 30),  # It counts in frames at 30 a second.
            frame_rate=config.frames_per_s,
            track_activation_threshold=config.confidence,
            high_conf_det_threshold=config.confidence,
        )
        self.reset()

    def reset(self) -> None:
        self._tracker.reset()
        self._reference: Thumbnail | None = None
        self._looked_s = 0.0
        self._boxes: list[list[float]] = []
        self._unconfirmed = False

    def find(self, frame: Frame) -> list[Seen]:
        picture = thumbnail(frame)
        if self._reference is None:
            self._reference = picture
        if frame.offset_s < _OPENING_S:
            change = Change.everywhere(frame)
        else:
            change = Change.between(self._reference, picture, frame)
        if not self._worth_a_look(change, frame):
            return []
        self._reference, self._looked_s = picture, frame.offset_s
        tracked = self._track(_without_repeats(self._detector.detect(frame)), frame)
        sure = tracked[tracked.confidence >= self._config.confidence] if len(tracked) else tracked
        self._boxes = sure.xyxy.tolist()
        self._unconfirmed = bool((sure.tracker_id < 0).any())
        if not len(sure):
            return []
        qualities = crop_qualities(sure.xyxy, sure.confidence, frame)
        return [
            Seen(int(track), tuple(box), quality if change.share_of(box) >= _STIRRING_SHARE else 0)
            for track, box, quality in zip(sure.tracker_id, self._boxes, qualities, strict=True)
            if track >= 0
        ]

    def _worth_a_look(self, change: Change, frame: Frame) -> bool:
        return (
            self._unconfirmed
            or (bool(self._boxes) and frame.offset_s - self._looked_s >= _RECHECK_S)
            or change.outside(self._boxes)
            or any(change.share_of(box) >= _MOVING_SHARE for box in self._boxes)
        )

    def _track(self, found: Detections, frame: Frame) -> Any:
        detections = require("supervision").Detections(xyxy=found.boxes, confidence=found.scores)
        return self._tracker.update(detections, timestamp=frame.offset_s)


def lost_after_s(config: DetectorConfig) -> float:
    """Return how long an object may go unseen before its track ends."""
    return max(LOST_S, 2.5 / config.frames_per_s)


def crop_qualities(boxes: NDArray, scores: NDArray, frame: Frame) -> list[float]:
    """Rate crops: better when confident, large, whole, and clear of other objects."""
    width, height = frame.size
    heights = np.clip(boxes[:, 3], 0, height) - np.clip(boxes[:, 1], 0, height)
    margin = 0.01 * width
    whole = (boxes[:, 0] > margin) & (boxes[:, 2] < width - margin)
    clear = 1 - 0.75 * _overlaps(boxes).max(axis=1)
    return (scores * np.sqrt(np.maximum(heights, 0)) * np.where(whole, 1, 0.5) * clear).tolist()


def _without_repeats(found: Detections) -> Detections:
    stronger = found.scores[None, :] > found.scores[:, None]
    repeats = ((_overlaps(found.boxes) > _REPEAT_OVERLAP) & stronger).any(axis=1)
    kept = ~repeats | (found.scores >= _SURE_SCORE)
    return Detections(found.boxes[kept], found.scores[kept])


def _overlaps(boxes: NDArray) -> NDArray:
    """Return (n, n): each pair's intersection over the smaller box, and 0 for a box with itself."""
    sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(
        boxes[:, None, :2], boxes[:, :2]
    )
    shared = np.maximum(sides, 0).prod(axis=2)
    areas = np.maximum(shared.diagonal(), 1e-6)
    return shared / np.minimum(areas[:, None], areas) * (1 - np.eye(len(boxes)))
