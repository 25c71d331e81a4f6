"""Keep a few good crops of each track, spread over its time, in bounded memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from crosscam.arrays import unit
from crosscam.images import encode_jpeg
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.cuts import Cut, cut_out
from crosscam.ingest.frames import Frame
from crosscam.ingest.joining import JOIN_S
from crosscam.ingest.tracking import Seen, lost_after_s
from crosscam.records.schema import SCHEMA, time_column

#: A track that goes on gives up its crops this often, so that they can be searched.
WINDOW_S = 30.0
_SHORTEST_SLOT_S = 0.4
#: So many times the crops to keep are held, since only the whole window shows which are typical.
_SPARE = 3
#: A crop's quality is multiplied by this power of its cosine with the window's colours.
_TYPICAL_POWER = 6
#: Crops that are much worse than a window's best, or unlike it, are left out.
_QUALITY_FLOOR = 0.6
LEAST_ALIKE = 0.78


@dataclass
class Track:
    """The crops that are held of one object's present window, in order of time."""

    name: str
    seen_s: float
    cuts: list[Cut] = field(default_factory=list)

    def keep(self, cut: Cut, most: int) -> None:
        self.cuts.append(cut)
        self.cuts = [held.shrunk() for _, held in self._best_of_slots(_SPARE * most)]

    def give_early(self, now_s: float, most: int) -> list[Cut]:
        """Return the crops to store before the window ends. A recording has no need of any."""
        return []

    def give_up(self, most: int) -> list[Cut]:
        """End the window, and return the crops to store."""
        if not self.cuts:
            return []
        return [replace(cut, track=self.name) for cut in self._choose(most)[1]]

    def _choose(self, most: int) -> tuple[Cut, list[Cut]]:
        """Empty the window. Return its best crop, and all that are worth storing."""
        ranked, self.cuts = self._best_of_slots(most), []
        top, best = max(ranked, key=lambda rated: rated[0])
        return best, [
            cut
            for rating, cut in ranked
            if rating >= _QUALITY_FLOOR * top and likeness(cut, best.colours) >= LEAST_ALIKE
        ]

    def _best_of_slots(self, most: int) -> list[tuple[float, Cut]]:
        """Return the best crop of each slot of time, with its rating. Slots double until few."""
        described = [cut.colours * cut.quality for cut in self.cuts if cut.colours is not None]
        usual = unit(np.sum(described, axis=0)) if described else None
        rated = [(cut.quality * likeness(cut, usual) ** _TYPICAL_POWER, cut) for cut in self.cuts]
        slot_s = _SHORTEST_SLOT_S
        while len({cut.offset_s // slot_s for cut in self.cuts}) > most:
            slot_s *= 2
        rated.sort(key=lambda each: each[0])
        best = {cut.offset_s // slot_s: (rating, cut) for rating, cut in rated}
        return [best[slot] for slot in sorted(best)]


class CropChooser:
    """Collects what was seen in each frame, and gives up crops as tracks end."""

    _new_track = Track

    def __init__(self, config: DetectorConfig) -> None:
        self._config, self._lost_s = config, lost_after_s(config)
        self._tracks: dict[int, Track] = {}
        self._finished: dict[int, str] = {}

    @property
    def idle(self) -> bool:
        """Whether no track is open, or could still go on."""
        return not self._tracks

    def name_of(self, track: int) -> str:
        """Return the name of a track of the latest `add` or `finish`, or "" if it never began."""
        held = self._tracks.get(track)
        return held.name if held else self._finished.get(track, "")

    def add(self, frame: Frame, objects: Iterable[Seen]) -> list[Cut]:
        """Take in one frame's objects, and return the crops that are now final."""
        now_s, most = frame.offset_s, self._config.crops_per_track
        for seen in objects:
            track = self._track(seen, frame.start_s + now_s, now_s)
            track.seen_s = now_s
            if cut := seen.earlier or cut_out(
                frame, seen.box, seen.quality, self._config.min_height
            ):
                track.keep(cut, most)
        final = []
        for number, track in list(self._tracks.items()):
            due = track.cuts and now_s - track.cuts[0].offset_s >= WINDOW_S
            if due or now_s - track.seen_s > self._lost_s:
                final += track.give_up(most)
            final += track.give_early(now_s, most)
            if now_s - track.seen_s > self._lost_s + JOIN_S:
                del self._tracks[number]
        return final

    def finish(self, last: Iterable[Seen] = ()) -> list[Cut]:
        """Take in the crops that a finder held back, end every track, and return its crops."""
        for seen in last:
            if cut := seen.earlier:
                track = self._track(seen, cut.time_s, cut.offset_s)
                track.keep(cut, self._config.crops_per_track)
        self._finished = {number: track.name for number, track in self._tracks.items()}
        tracks, self._tracks, most = self._tracks, {}, self._config.crops_per_track
        return [cut for track in tracks.values() for cut in track.give_up(most)]

    def _track(self, seen: Seen, time_s: float, offset_s: float) -> Track:
        name = f"{round(time_s * 1000)}-{seen.track}"
        return self._tracks.setdefault(seen.track, self._new_track(name, offset_s))


def crops_table(crops: list[Cut], camera: str, source: str) -> pa.Table:
    """Return crops as sightings with JPEG images. Their ids will be derived from their content."""
    crops = sorted(crops, key=lambda cut: cut.offset_s)
    columns = {
        "camera": [camera] * len(crops),
        "time": time_column(np.array([cut.time_s for cut in crops])),
        "image": [encode_jpeg(cut.pixels) for cut in crops],
        "track": [cut.track for cut in crops],
        "source": [source] * len(crops),
        "offset_s": [cut.offset_s for cut in crops],
        "box": [cut.box for cut in crops],
        "frame_size": ["{}x{}".format(*cut.frame_size) for cut in crops],
    }
    return pa.table(columns, pa.schema([SCHEMA.field(name) for name in columns]))


def likeness(cut: Cut, colours: np.ndarray | None) -> float:
    """Return the cosine of a crop's colours with others, or 1 if either are unknown."""
    return 1.0 if cut.colours is None or colours is None else float(cut.colours @ colours)
