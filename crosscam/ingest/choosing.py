"""Keep a few good crops of each track, spread over its time, in bounded memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from crosscam.images import Pixels, clip_box, crop, encode_jpeg, resize
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.tracking import Seen, lost_after_s
from crosscam.ingest.video import Frame
from crosscam.records.schema import SCHEMA, time_column

#: A track that goes on gives up its crops this often, so that they can be searched.
WINDOW_S = 30.0
#: Stored crops are scaled down to this, which is more than any common backbone takes.
LONGEST_SIDE = 320
_SHORTEST_SLOT_S = 0.4
#: Crops much worse than a window's best are left out.
_QUALITY_FLOOR = 0.7


@dataclass(frozen=True)
class Chosen:
    """A crop, and its place in the footage. `box` is left, top, right, bottom."""

    track: str
    time_s: float
    offset_s: float
    box: tuple[int, int, int, int]
    quality: float
    pixels: Pixels


@dataclass
class _Track:
    """Holds the best crop of each slot of time. Slots double in length as the track goes on."""

    name: str
    opened_s: float
    seen_s: float
    slot_s: float = _SHORTEST_SLOT_S
    best: dict[int, Chosen] = field(default_factory=dict)

    def slot_of(self, offset_s: float) -> int:
        return int((offset_s - self.opened_s) / self.slot_s)

    def wants(self, offset_s: float, quality: float) -> bool:
        held = self.best.get(self.slot_of(offset_s))
        return held is None or quality > held.quality

    def keep(self, chosen: Chosen, most: int) -> None:
        self.best[self.slot_of(chosen.offset_s)] = chosen
        while len(self.best) > most:
            self.slot_s *= 2
            worst_first = sorted(self.best.values(), key=lambda held: held.quality)
            self.best = {self.slot_of(held.offset_s): held for held in worst_first}

    def give_up(self) -> list[Chosen]:
        held, self.best = list(self.best.values()), {}
        self.opened_s, self.slot_s = self.seen_s, _SHORTEST_SLOT_S
        floor = _QUALITY_FLOOR * max((chosen.quality for chosen in held), default=0)
        return [chosen for chosen in held if chosen.quality >= floor]


class CropChooser:
    """Collects what was seen in each frame, and gives up crops as tracks end."""

    def __init__(self, config: DetectorConfig) -> None:
        self._config, self._lost_s = config, lost_after_s(config)
        self._tracks: dict[int, _Track] = {}

    @property
    def idle(self) -> bool:
        """Whether no track is open."""
        return not self._tracks

    def add(self, frame: Frame, objects: Iterable[Seen]) -> list[Chosen]:
        """Take in one frame's objects, and return the crops that are now final."""
        final = []
        for number, track in list(self._tracks.items()):
            if frame.offset_s - track.seen_s > self._lost_s:
                final += self._tracks.pop(number).give_up()
            elif track.seen_s - track.opened_s >= WINDOW_S:
                final += track.give_up()
        time_s, picture = frame.start_s + frame.offset_s, None
        for seen in objects:
            if seen.track not in self._tracks:
                name = f"{round(time_s * 1000)}-{seen.track}"
                self._tracks[seen.track] = _Track(name, frame.offset_s, frame.offset_s)
            track = self._tracks[seen.track]
            track.seen_s = frame.offset_s
            box = clip_box(seen.box, *frame.size)
            if box is None or box[3] - box[1] < self._config.min_height or not seen.quality:
                continue
            if track.wants(frame.offset_s, seen.quality):
                picture = frame.pixels() if picture is None else picture
                pixels = _shrunk(crop(picture, box))
                chosen = Chosen(track.name, time_s, frame.offset_s, box, seen.quality, pixels)
                track.keep(chosen, self._config.crops_per_track)
        return final

    def finish(self) -> list[Chosen]:
        """End every track, and return its crops."""
        tracks, self._tracks = self._tracks, {}
        return [chosen for track in tracks.values() for chosen in track.give_up()]


def crops_table(crops: list[Chosen], camera: str, source: str) -> pa.Table:
    """Return crops as sightings with JPEG images. Their ids will be derived from their content."""
    crops = sorted(crops, key=lambda chosen: chosen.offset_s)
    columns = {
        "camera": [camera] * len(crops),
        "time": time_column(np.array([chosen.time_s for chosen in crops])),
        "image": [encode_jpeg(chosen.pixels) for chosen in crops],
        "track": [chosen.track for chosen in crops],
        "source": [source] * len(crops),
        "offset_s": [chosen.offset_s for chosen in crops],
        "box": [chosen.box for chosen in crops],
    }
    return pa.table(columns, pa.schema([SCHEMA.field(name) for name in columns]))


def _shrunk(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    scale = min(LONGEST_SIDE / max(height, width), 1)
    return resize(pixels, max(round(width * scale), 1), max(round(height * scale), 1)).copy()
