"""Follow detections from frame to frame, in pieces that end wherever there is doubt."""

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from crosscam.arrays import unit
from crosscam.ingest.boxes import centres, heights

#: How far a box strays from where it is expected, as a part of its size: at once, and each second.
_JITTER, _DRIFT = 0.08, 0.3
#: The drift of an object whose speed is not known yet. Three times this is a sprint.
_FIRST_DRIFT = 1.5
_MOST_DEVIATIONS = 3.0
_SIZE_JITTER = 0.15
#: The cost of unlike colours, against that of one deviation squared.
_COLOUR_COST = 20.0
#: A clear view that is less like its piece than this starts another.
_LEAST_ALIKE = 0.62
#: So does a box that another piece would explain at less than this extra cost.
_DOUBT = 2.0
_WORST_COST, _NO_MATCH = 16.0, 1e3
_MEMORY = 0.8
#: The box of a thing that stands still wanders less than this part of its size.
LEAST_TRAVEL = 0.05


class Observed(NamedTuple):
    """One frame's detections.

    Attributes:
        sure: Whether each is confident enough to start a piece.
        clear: How much of each is covered by no other, from 0 to 1.
    """

    boxes: np.ndarray
    colours: np.ndarray
    sure: np.ndarray
    clear: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """How much each one's colours say about its object."""
        return np.maximum(self.clear, 0.1) ** 3


@dataclass(eq=False)
class Piece:
    """A stretch of one object's way.

    Attributes:
        colours: A sum over its views, in which clear and recent ones count most.
        missed: Whether it has moved off since it was last seen.
        moved: Whether it has ever left the place where it was first seen.
    """

    number: int
    box: np.ndarray
    seen_s: float
    colours: np.ndarray
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    views: int = 1
    missed: bool = False
    travel: np.ndarray = field(default_factory=lambda: np.zeros(2))
    moved: bool = False

    @property
    def size(self) -> float:
        return float((self.box[2:] - self.box[:2]).max())

    def expected(self, time_s: float) -> np.ndarray:
        return self.box + np.tile(self.velocity * (time_s - self.seen_s), 2)

    def extend(self, box: np.ndarray, colours: np.ndarray, time_s: float) -> None:
        elapsed_s = max(time_s - self.seen_s, 1e-3)
        step = centres(box) - centres(self.box)
        velocity, self.travel = step / elapsed_s, self.travel + step
        self.moved |= bool(np.linalg.norm(self.travel) > LEAST_TRAVEL * self.size)
        trust = max(1 / self.views, elapsed_s / (elapsed_s + 0.4))
        self.velocity = self.velocity + trust * (velocity - self.velocity)
        self.colours = _MEMORY * self.colours + colours
        self.box, self.seen_s, self.views, self.missed = box, time_s, self.views + 1, False

    def stay(self, time_s: float) -> None:
        """Note that it is still where it was."""
        self.velocity, self.seen_s = np.zeros(2), time_s


class Follower:
    """Matches by place, size and colours, so boxes need not overlap from one frame to the next."""

    def __init__(self, lost_s: float) -> None:
        self.pieces: list[Piece] = []
        self._lost_s, self._numbers = lost_s, count()

    def end_lost(self, time_s: float) -> None:
        """Drop the pieces that have gone unseen for too long."""
        self.pieces = [piece for piece in self.pieces if time_s - piece.seen_s <= self._lost_s]

    def vanished(self, time_s: float) -> np.ndarray:
        """Return where the objects would be that were followed until lately, and not seen now."""
        unseen = [piece for piece in self.pieces if piece.seen_s < time_s and piece.views >= 3]
        return np.array([piece.expected(time_s) for piece in unseen]).reshape(-1, 4)

    def update(self, seen: Observed, time_s: float) -> dict[int, Piece]:
        """Return the piece of each detection that has one."""
        weighted = seen.colours * seen.weights[:, None]
        placed: dict[int, Piece] = {}
        for piece, row, certain in self._match(seen, time_s):
            if certain:
                piece.extend(seen.boxes[row], weighted[row], time_s)
                placed[row] = piece
            elif seen.sure[row]:
                self.pieces.remove(piece)
        for row in np.flatnonzero(seen.sure).tolist():
            if row not in placed:
                placed[row] = Piece(next(self._numbers), seen.boxes[row], time_s, weighted[row])
                self.pieces.append(placed[row])
        return placed

    def _match(self, seen: Observed, time_s: float) -> list[tuple[Piece, int, bool]]:
        if not self.pieces or not len(seen.boxes):
            return []
        alike = unit(np.array([piece.colours for piece in self.pieces])) @ seen.colours.T
        costs = np.array([_place_costs(piece, seen.boxes, time_s) for piece in self.pieces])
        costs = np.minimum(costs + _COLOUR_COST * (1 - alike) + ~seen.sure, _NO_MATCH)
        costs[alike < _LEAST_ALIKE * seen.clear] = _NO_MATCH
        pairs = np.column_stack(linear_sum_assignment(np.minimum(costs, _WORST_COST)))
        pairs = pairs[costs[*pairs.T] < _WORST_COST]
        matches = []
        for place, row in pairs.tolist():
            # What it would cost to give this box to each other piece, and that one's box to this.
            extra = costs[:, row] - costs[place, row]
            extra[pairs[:, 0]] += costs[place, pairs[:, 1]] - costs[*pairs.T]
            extra[place] = np.inf
            matches.append((self.pieces[place], row, bool(extra.min() >= _DOUBT)))
        return matches


def _place_costs(piece: Piece, boxes: np.ndarray, time_s: float) -> np.ndarray:
    elapsed_s = time_s - piece.seen_s
    spread = _JITTER + elapsed_s * (_DRIFT if piece.views > 1 else _FIRST_DRIFT)
    expected = centres(piece.expected(time_s))
    off = np.linalg.norm(centres(boxes) - expected, axis=1) / (spread * piece.size)
    grown = np.log(heights(boxes) / heights(piece.box)) / (_SIZE_JITTER * (1 + elapsed_s))
    costs = (off**2 + grown**2) / 2 + 2 * np.log(spread / _JITTER)
    return np.where(off <= _MOST_DEVIATIONS, costs, _NO_MATCH)
