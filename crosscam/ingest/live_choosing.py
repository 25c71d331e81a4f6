"""Choose a stream's crops so that an object can be found while it is still in view.

A track gives up its first clear crop at once, and one more if a far better one comes. The rest are
chosen at its end, as a recording's are. What is stored cannot be taken back: so where a stored
crop turns out to be unlike the later ones, the track is split after it.
"""

import math
from dataclasses import dataclass, field, replace

from crosscam.ingest.choosing import LEAST_ALIKE, CropChooser, Track, likeness
from crosscam.ingest.cuts import Cut
from crosscam.records.tracks import part_name

#: A clear crop has this part of the most quality for its size: it is sure, whole and uncovered.
_CLEAR = 0.85
#: A box that ends within this part of the frame's height from its bottom may be cut off.
_EDGE = 0.01
#: Colours drift as someone turns or walks on, so it takes more to split a track after a clear crop.
_LEAST_ALIKE_IF_CLEAR = 0.62
#: How long a track waits for a clear crop, before it gives up the best that it has.
_PATIENCE_S = 0.7
#: A crop is far better if it is the first clear one, or has so many times the quality.
_BETTER = 1.5
_MOST_EARLY = 2


@dataclass
class _LiveTrack(Track):
    """A track that has had crops stored.

    Attributes:
        early: The offsets of this window's crops that have been given up already.
        parts: The best crop that has been given up of each of the track's parts.
    """

    early: list[float] = field(default_factory=list)
    parts: list[Cut] = field(default_factory=list)

    def give_early(self, now_s: float, most: int) -> list[Cut]:
        if not self.cuts or len(self.early) >= min(most, _MOST_EARLY):
            return []
        best = max(self.cuts, key=_merit)
        if self.parts:
            was_clear, quality = max(map(_merit, self.parts))
            due = _is_clear(best) and (not was_clear or best.quality >= _BETTER * quality)
        else:
            due = _is_clear(best) or now_s - self.cuts[0].offset_s >= _PATIENCE_S
        if not due:
            return []
        self.early.append(best.offset_s)
        return self._in_part_of(best, [best])

    def give_up(self, most: int) -> list[Cut]:
        """Each early crop takes the place of the chosen one that is nearest to it in time."""
        if not self.cuts:
            return []
        (best, chosen), early, self.early = self._choose(most), self.early, []
        rest = [cut for cut in chosen if cut.offset_s not in early and cut is not best]
        for offset_s in set(early) - {cut.offset_s for cut in chosen}:
            if rest:
                rest.remove(min(rest, key=lambda cut: abs(cut.offset_s - offset_s)))
        if best.offset_s not in early:
            rest.insert(0, best)
        return self._in_part_of(best, rest[: most - len(early)])

    def _in_part_of(self, best: Cut, cuts: list[Cut]) -> list[Cut]:
        if not cuts:
            return []
        like = [n for n, cut in enumerate(self.parts) if _goes_with(best, cut)]
        if not like:
            self.parts.append(best)
        number = like[-1] if like else len(self.parts) - 1
        self.parts[number] = max(self.parts[number], best, key=_merit)
        return [replace(cut, track=part_name(self.name, number + 1)) for cut in cuts]


class LiveChooser(CropChooser):
    """Gives up a track's first crops while it goes on."""

    _new_track = _LiveTrack


def _is_clear(cut: Cut) -> bool:
    """Someone who comes in from below is detected, and rated well, before their legs show."""
    _, top, _, bottom = cut.box
    whole = bottom < (1 - _EDGE) * cut.frame_size[1]
    return whole and cut.quality >= _CLEAR * math.sqrt(bottom - top)


def _merit(cut: Cut) -> tuple[bool, float]:
    return _is_clear(cut), cut.quality


def _goes_with(cut: Cut, stored: Cut) -> bool:
    least = _LEAST_ALIKE_IF_CLEAR if _is_clear(stored) else LEAST_ALIKE
    return likeness(cut, stored.colours) >= least
