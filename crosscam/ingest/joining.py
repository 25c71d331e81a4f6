"""Give each short stretch of a piece to the track whose colours it has, or to none.

So a track is split where its appearance changes, and goes on after its object was hidden.
"""

from dataclasses import dataclass, field
from itertools import count

import numpy as np

from crosscam.arrays import unit
from crosscam.ingest.boxes import centres, heights
from crosscam.ingest.cuts import Cut
from crosscam.ingest.following import LEAST_TRAVEL

#: The longest time out of sight that a track goes on after.
JOIN_S = 6.0
#: What a track's cosine with a stretch must reach, and by how much it must lead the others'.
_LEAST_ALIKE, _LEAD = 0.82, 0.03
#: The track that had the piece's last stretch is favoured, and others the less the older they are.
_FAVOUR, _DOUBT_PER_S = 0.08, 0.012
#: With nobody else in view, an object that goes on at once may look different: it has turned.
_LEAST_ALIKE_ALONE, _PAUSE_ALONE_S = 0.3, 1.5
#: To be taken for another one there, it needs more weight than one stretch has.
_SPLIT_WEIGHT_ALONE = 3.2
#: The weight of views that starts a track: for a new piece, and for one that had another.
_FIRST_WEIGHT, _SPLIT_WEIGHT = 1.8, 2.2
_LATE_WEIGHT = 0.8
_STRONG_VIEW = 0.7
#: How far an object gets while unseen, in its own height: at once, and each second.
_REACH, _SPEED = 0.5, 0.8
#: The same for the logarithm of its height.
_GROWTH, _GROWTH_PER_S = 0.33, 0.05
_MEMORY = 0.85
#: The part of the weight of a stretch with no track that counts towards its piece's next.
_CARRY = 0.5


@dataclass
class Stretch:
    """A few views in a row of one piece.

    Attributes:
        colours: The sum of the views' colours, each times its weight.
        weight: Up to 1 for each view, if it is sure and clear of others.
        cut: The best view.
        mobile: Whether its object may be more than furniture, which a detector can mistake.
        path: Each view's offset and box.
    """

    piece: int
    first_s: float
    first_box: np.ndarray
    last_s: float
    last_box: np.ndarray
    colours: np.ndarray
    weight: float = 0.0
    views: int = 0
    stirring_views: int = 0
    cut: Cut | None = None
    mobile: bool = False
    path: list[tuple[float, tuple[float, ...]]] = field(default_factory=list)

    def may_start(self, heavy: bool, unrivalled: bool) -> bool:
        """Return whether it starts a track. Doubtful views do so only if they add up, and move."""
        if self.weight >= _STRONG_VIEW * self.views:
            return self.mobile and (heavy or unrivalled)
        travel = np.linalg.norm(centres(self.last_box) - centres(self.first_box))
        return heavy and bool(travel > LEAST_TRAVEL * heights(self.last_box))


@dataclass
class _Track:
    last: Stretch
    colours: np.ndarray
    stretches: int = 1


class Joiner:
    """Knows the tracks that are in view, or were lately."""

    def __init__(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._track_of: dict[int, int] = {}
        self._unplaced: dict[int, float] = {}
        self._numbers = count()

    def track_of(self, piece: int) -> int | None:
        """Return the track of a piece's latest stretch that has one."""
        return self._track_of.get(piece)

    def place(self, stretch: Stretch, confirmed: bool, alone: bool) -> int | None:
        """Return a stretch's track, or None if it is too unclear to join one or to start one.

        Args:
            confirmed: Whether its piece has been seen often enough to be more than a false alarm.
            alone: Whether no two objects have been in view together lately.
        """
        own, colours = self._track_of.get(stretch.piece), unit(stretch.colours)
        ranked: list[tuple[float, int]] = []
        needed = _FIRST_WEIGHT if own is None else _SPLIT_WEIGHT
        for number, track in self._tracks.items():
            away_s = stretch.first_s - track.last.last_s
            alike = float(unit(track.colours) @ colours)
            at_once = 0 < away_s <= _PAUSE_ALONE_S and _near(track.last, stretch, away_s)
            if alone and at_once and stretch.mobile:
                # A first stretch often shows only a part of someone, so its colours bind nothing.
                least, needed = (
                    _LEAST_ALIKE_ALONE if track.stretches > 1 else 0,
                    _SPLIT_WEIGHT_ALONE,
                )
                ranked.append((alike + _LEAST_ALIKE - least, number))
            elif number == own:
                ranked.append((alike + _FAVOUR, number))
            elif _could_follow(track.last, stretch, away_s):
                ranked.append((alike - _DOUBT_PER_S * away_s, number))
        (best, number), (second, _), *_ = sorted(ranked + [(0.0, -1)] * 2, reverse=True)
        waited = stretch.piece in self._unplaced
        weight = stretch.weight + _CARRY * self._unplaced.pop(stretch.piece, 0)
        if own is None and waited:  # Someone who is always half hidden must still be found.
            needed = min(needed, _LATE_WEIGHT)
        if best >= _LEAST_ALIKE and best - second >= _LEAD:
            joined = self._tracks[number]
            joined.stretches += 1
            joined.last, joined.colours = stretch, _MEMORY * joined.colours + stretch.colours
        elif stretch.may_start(weight >= needed, confirmed and not ranked):
            number = next(self._numbers)
            self._tracks[number] = _Track(stretch, stretch.colours)
        else:
            self._unplaced[stretch.piece] = weight
            return None
        self._track_of[stretch.piece] = number
        return number

    def keep_only(self, pieces: set[int], since_s: float) -> None:
        """Forget all other pieces, and their tracks that nothing after this time could join."""
        self._track_of = {
            piece: track for piece, track in self._track_of.items() if piece in pieces
        }
        self._unplaced = {piece: left for piece, left in self._unplaced.items() if piece in pieces}
        self._tracks = {
            number: track
            for number, track in self._tracks.items()
            if number in self._track_of.values() or since_s - track.last.last_s <= JOIN_S
        }


def _near(last: Stretch, stretch: Stretch, away_s: float) -> bool:
    distance = np.linalg.norm(centres(stretch.first_box) - centres(last.last_box))
    return bool(distance / heights(last.last_box) <= _REACH + _SPEED * away_s)


def _could_follow(last: Stretch, stretch: Stretch, away_s: float) -> bool:
    growth = abs(np.log(heights(stretch.first_box) / heights(last.last_box)))
    alike_in_size = bool(growth <= _GROWTH + _GROWTH_PER_S * away_s)
    return 0 < away_s <= JOIN_S and alike_in_size and _near(last, stretch, away_s)
