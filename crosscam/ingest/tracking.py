"""Say which objects are in each frame, running the detector only when the picture calls for it."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from crosscam.images import clip_box
from crosscam.ingest import colours
from crosscam.ingest.boxes import Detections, covered
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.cuts import Cut, clear_shares, crop_qualities, cut_out
from crosscam.ingest.detectors import Detector
from crosscam.ingest.following import Follower, Observed, Piece
from crosscam.ingest.frames import Frame
from crosscam.ingest.joining import JOIN_S, Joiner, Stretch
from crosscam.ingest.motion import Change, Thumbnail, thumbnail
from crosscam.ingest.scanning import Scanner

#: A piece ends when its object has not been seen for this long.
LOST_S = 1.0
#: How often objects that hardly move are looked at.
_RECHECK_S = 0.9
#: In a video's first moments everything counts as moving, as nothing is known of before.
_OPENING_S = 1.0
_MOVING_SHARE = 0.25
_STIRRING_SHARE = 0.01
#: At lower rates an object may be in one frame only, so one detection has to do.
_CONFIRMING_RATE = 2.0
_STRETCH_VIEWS = 3
#: A doubtful detection beside someone is more often furniture than company.
_COMPANY_SCORE = 0.85
#: A box in front of someone who has just vanished may hold both, and counts for as little as this.
_LEAST_UNSHARED = 0.2


@dataclass(frozen=True)
class Seen:
    """An object that is in view.

    Attributes:
        quality: Ranks its crops. 0 means that this frame's is no use.
        earlier: A crop from a recent frame, which has now turned out to be of this object.
        path: The same for its boxes in recent frames, each after that frame's offset.
    """

    track: int
    box: tuple[float, ...]
    quality: float
    earlier: Cut | None = None
    path: tuple[tuple[float, tuple[float, ...]], ...] = ()


class Finder(Protocol):
    """Says which objects are in each frame of one video, given in order."""

    #: Every box that was detected in the latest frame, sure or not. None if it was not looked at.
    detected: list[tuple[float, ...]] | None

    def find(self, frame: Frame) -> list[Seen]:
        """Return the objects that are there."""

    def finish(self) -> list[Seen]:
        """Return what was held back for the frames to come, since none will."""

    def reset(self) -> None:
        """Forget the earlier frames."""


class TrackingFinder:
    """A detector and a tracker. What never stirs, such as a poster, yields no crops."""

    def __init__(self, detector: Detector, config: DetectorConfig) -> None:
        self._detector, self._config = detector, config
        self._views_needed = 2 if config.frames_per_s >= _CONFIRMING_RATE else 1
        self.reset()

    def reset(self) -> None:
        self._scanner = Scanner(self._detector, self._config)
        self._follower, self._joiner = Follower(lost_after_s(self._config)), Joiner()
        self._stretches: dict[int, Stretch] = {}
        self._reference: Thumbnail | None = None
        self.detected: list[tuple[float, ...]] | None = None
        self._looked_s, self._company_s = 0.0, -math.inf

    def find(self, frame: Frame) -> list[Seen]:
        picture, time_s, self.detected = thumbnail(frame), frame.offset_s, None
        if self._reference is None:
            self._reference = picture
        change = Change.between(self._reference, picture, frame.size)
        looking = time_s < _OPENING_S or self._worth_a_look(change, time_s)
        for piece in self._follower.pieces:
            if looking and change.share_of(piece.box) >= _STIRRING_SHARE:
                piece.missed = True
            elif not piece.missed and piece.views >= self._views_needed:
                piece.stay(time_s - 1 / self._config.frames_per_s)
        pieces = {piece.number: piece for piece in self._follower.pieces}
        self._follower.end_lost(time_s)
        if looking:
            self._reference, self._looked_s = picture, time_s
            self._look(frame, change)
        live = {piece.number: piece for piece in self._follower.pieces}
        seen = self._place_stretches(pieces | live, set(live), time_s)
        return seen + [
            Seen(track, tuple(piece.box.tolist()), 0)
            for piece in live.values()
            if (track := self._joiner.track_of(piece.number)) is not None
        ]

    def finish(self) -> list[Seen]:
        pieces = {piece.number: piece for piece in self._follower.pieces}
        return self._place_stretches(pieces, set(), self._looked_s)

    def _worth_a_look(self, change: Change, time_s: float) -> bool:
        here = [piece for piece in self._follower.pieces if not piece.missed]
        return (
            any(piece.views == 1 and piece.seen_s == self._looked_s for piece in here)
            or (bool(change) and time_s - self._looked_s >= _RECHECK_S)
            or bool(change.outside(piece.box for piece in here))
            or any(change.share_of(piece.box) >= _MOVING_SHARE for piece in here)
        )

    def _look(self, frame: Frame, change: Change) -> None:
        """Detect, and add each detection to the stretch of its piece."""
        time_s, (found, described) = frame.offset_s, self._detect(frame, change)
        self.detected = boxes = [tuple(box) for box in found.boxes.tolist()]
        sure = found.scores >= self._config.confidence
        seen = Observed(found.boxes, described, sure, clear_shares(found.boxes))
        placed = self._follower.update(seen, time_s)
        if (
            sum(
                piece.moved and found.scores[row] >= _COMPANY_SCORE for row, piece in placed.items()
            )
            > 1
        ):
            self._company_s = time_s
        hidden = covered(found.boxes, self._follower.vanished(time_s)).max(axis=1, initial=0)
        unshared = np.maximum(1 - hidden, _LEAST_UNSHARED)
        qualities = crop_qualities(found.boxes, found.scores, frame) * unshared
        weights = seen.weights * found.scores**2
        for row, piece in placed.items():
            box = found.boxes[row]
            stretch = self._stretches.setdefault(
                piece.number, Stretch(piece.number, time_s, box, time_s, box, 0 * described[row])
            )
            stretch.last_s, stretch.last_box, stretch.views = time_s, box, stretch.views + 1
            stretch.path.append((time_s, boxes[row]))
            stretch.colours += weights[row] * described[row]
            stretch.weight += weights[row]
            stretch.mobile |= piece.moved or time_s < _OPENING_S or self._views_needed == 1
            stirs = time_s < _OPENING_S or change.share_of(box) >= _STIRRING_SHARE
            stretch.stirring_views += stirs
            stretch.mobile |= stretch.stirring_views >= _STRETCH_VIEWS
            if sure[row] and stirs and qualities[row] > (stretch.cut.quality if stretch.cut else 0):
                cut = cut_out(frame, box.tolist(), qualities[row], self._config.min_height)
                stretch.cut = replace(cut, colours=described[row]) if cut else stretch.cut

    def _detect(self, frame: Frame, change: Change) -> tuple[Detections, np.ndarray]:
        found = self._scanner.scan(frame, change, frame.offset_s)
        in_frame = [clip_box(box, *frame.size) is not None for box in found.boxes.tolist()]
        found = found[np.array(in_frame, bool)]
        if not len(found.boxes):
            return found, np.empty((0, 0))
        return found, colours.describe(frame.pixels(), found.boxes)

    def _place_stretches(
        self, pieces: dict[int, Piece], live: set[int], now_s: float
    ) -> list[Seen]:
        """Give the stretches that are complete to their tracks, and return their crops."""
        seen, pause_s = [], lost_after_s(self._config)
        for number, stretch in list(self._stretches.items()):
            paused = now_s - stretch.last_s > pause_s
            if stretch.views >= _STRETCH_VIEWS or paused or number not in live:
                del self._stretches[number]
                confirmed = pieces[number].views >= self._views_needed
                track = self._joiner.place(stretch, confirmed, now_s - self._company_s > JOIN_S)
                if track is not None:
                    path = tuple(stretch.path)
                    seen.append(Seen(track, path[-1][1], 0, stretch.cut, path))
        since_s = min((stretch.first_s for stretch in self._stretches.values()), default=now_s)
        self._joiner.keep_only(live, since_s)
        return seen


def lost_after_s(config: DetectorConfig) -> float:
    """Return how long an object may go unseen before its piece ends."""
    return max(LOST_S, 2.5 / config.frames_per_s)
