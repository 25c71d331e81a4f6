"""Keep the video of visits. Frames wait a few seconds, until it is known whether any needs them."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from crosscam.clips.segments import FRAMES_PER_S, LONGEST_SIDE, MARGIN_S, Segment
from crosscam.ingest.clip_boxes import Box, BoxHistory
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.encoding import SegmentEncoder
from crosscam.ingest.frames import Frame
from crosscam.ingest.tracking import Seen
from crosscam.ingest.video import Slots
from crosscam.masks import masked_share

#: A larger frame is scaled down until its longer or its shorter side is this.
_LONG_SIDE, _SHORT_SIDE = 960, 540
#: An object that has not stirred for this long, such as a parked car, is no longer filmed.
STILL_S = 30.0
#: A tracker takes this long to say whose a box is, or this many analysed frames if that is longer.
_NAMING_S, _NAMING_FRAMES = 2.5, 5.5
_LONGEST_WAIT_S = 12.0
_MOST_STILLS = int(_LONGEST_WAIT_S * FRAMES_PER_S)


class Still(NamedTuple):
    """A frame as a clip shows it, masks filled in, and the size that it had."""

    offset_s: float
    picture: Any
    frame_size: tuple[int, int]


def with_stills(
    frames: Iterable[Frame], per_s: float | None, filming: bool
) -> Iterator[tuple[Frame, list[Still]]]:
    """Yield `per_s` frames a second to analyse, or all, each with the stills since the last."""
    analysed, filmed = Slots(per_s) if per_s else None, Slots(FRAMES_PER_S)
    stills: deque[Still] = deque(maxlen=_MOST_STILLS)
    for frame in frames:
        if filming and filmed.opens(frame.offset_s):
            stills.append(Still(frame.offset_s, frame.still(*clip_size(*frame.size)), frame.size))
        if analysed is None or analysed.opens(frame.offset_s):
            yield frame, list(stills)
            stills.clear()


def clip_size(width: int, height: int) -> tuple[int, int]:
    """Return the size at which a frame is kept: in its shape, and with even sides."""
    longer, shorter = max(width, height), min(width, height)
    scale = min(max(_LONG_SIDE / longer, _SHORT_SIDE / shorter), LONGEST_SIDE / longer, 1)
    return max(2 * round(width * scale / 2), 2), max(2 * round(height * scale / 2), 2)


@dataclass
class _Way:
    """When a track was in view, and when it last gave a crop to choose from."""

    first_s: float
    last_s: float
    cropped_s: float = -math.inf

    @property
    def needed_until_s(self) -> float:
        return min(self.last_s, self.cropped_s + STILL_S) + MARGIN_S


class Filmer:
    """Turns one video's stills into segments, in memory that does not grow with a visit.

    Args:
        name_of: Returns the name that the sightings of a finder's track have.
    """

    def __init__(self, config: DetectorConfig, name_of: Callable[[int], str]) -> None:
        naming_s = max(_NAMING_S, _NAMING_FRAMES / config.frames_per_s)
        self._wait_s = min(MARGIN_S + naming_s, _LONGEST_WAIT_S)
        self._min_height, self._name_of = config.min_height, name_of
        self._stills: deque[Still] = deque()
        self._ways: dict[str, _Way] = {}
        self._boxes, self._encoder = BoxHistory(), SegmentEncoder()
        self._start_s = 0.0

    def add(
        self,
        frame: Frame,
        stills: Sequence[Still],
        detected: Iterable[Box] | None,
        objects: Iterable[Seen],
    ) -> list[Segment]:
        """Take in an analysed frame, and return the segments that are now complete."""
        if not (stills or self._stills):  # Nothing is being filmed.
            return []
        now_s, self._start_s = frame.offset_s, frame.start_s
        self._stills += stills
        shown = detected and [b for b in detected if masked_share(b, frame.masks, frame.size) < 1]
        self._boxes.add(now_s, shown)
        for seen in objects:
            way = self._follow(seen, now_s)
            way.last_s = way.last_s if seen.path else now_s
            if seen.quality and seen.box[3] - seen.box[1] >= self._min_height:
                way.cropped_s = now_s
        done = self._film_until(now_s - self._wait_s)
        # A track that is taken up after this has its later video all the same.
        ended_s = now_s - self._wait_s - MARGIN_S
        self._ways = {name: way for name, way in self._ways.items() if way.last_s >= ended_s}
        return done

    def finish(self, last: Iterable[Seen] = ()) -> list[Segment]:
        """End every track, and return the rest of their video. Later tracks may follow."""
        for seen in last if self._stills else ():
            self._follow(seen, self._stills[-1].offset_s)
        until_s = max((way.needed_until_s for way in self._ways.values()), default=-math.inf)
        done = self._film_until(until_s) + self._encoder.finish()
        self._ways = {}
        return done

    def _follow(self, seen: Seen, now_s: float) -> _Way:
        name, first_s = self._name_of(seen.track), seen.path[0][0] if seen.path else now_s
        way = self._ways.setdefault(name, _Way(first_s, first_s)) if name else _Way(now_s, now_s)
        for offset_s, box in seen.path if name else ():
            self._boxes.name(name, offset_s, box)
            way.last_s = max(way.last_s, offset_s)
        if seen.earlier:
            way.cropped_s = max(way.cropped_s, seen.earlier.offset_s)
        return way

    def _film_until(self, until_s: float) -> list[Segment]:
        done: list[Segment] = []
        while self._stills and self._stills[0].offset_s <= until_s:
            offset_s, picture, (width, height) = self._stills.popleft()
            tracks = [
                name
                for name, way in self._ways.items()
                if way.first_s - MARGIN_S - 1e-6 <= offset_s <= way.needed_until_s + 1e-6
            ]
            if tracks:
                scales = (picture.width / width, picture.height / height) * 2
                boxes = [
                    (name, [at * scale for at, scale in zip(box, scales, strict=True)])
                    for name, box in self._boxes.at(offset_s)
                ]
                done += self._encoder.add(self._start_s + offset_s, picture, tracks, boxes)
            else:
                done += self._encoder.finish()
            self._boxes.forget_before(offset_s)
        return done
