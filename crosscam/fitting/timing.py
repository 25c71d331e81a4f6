"""How far the delay between two visits speaks for their showing one object."""

import numpy as np
from numpy.typing import NDArray

from crosscam.movement.clocks import common_times, corrected, find_clocks
from crosscam.movement.frequency import Counts, Grid
from crosscam.movement.passages import Passages

#: Chance pairs drawn for each visit, each from this many visits before and after it.
_CHANCE_PAIRS = 32
WINDOW = 4096
#: Pairs are judged by those that start in the other set of periods, so none vouches for itself.
_PERIOD_S = 600


class Timing:
    """Compares the delays of `believed` pairs with those of any two visits.

    `cameras` and `times` have an entry for each visit.
    """

    def __init__(
        self, believed: Passages, cameras: np.ndarray, times: np.ndarray, rng: np.random.Generator
    ) -> None:
        count = int(cameras.max()) + 1
        clocks = find_clocks(believed, count)
        believed = corrected(believed, clocks)
        self._cameras, self._times = cameras, common_times(cameras, times, clocks)
        self._grid = grid = Grid.covering(believed, count)

        order = np.argsort(times, kind="stable")
        places = np.arange(len(order)).repeat(_CHANCE_PAIRS)
        partners = rng.integers((places - WINDOW).clip(0), (places + WINDOW).clip(max=len(order)))
        chance = Counts(grid, self._pairs(order[places], order[partners]))
        by_chance = 0.7 * chance.estimate(4) + chance.site * (0.3 / count)
        tables = []
        for half in (1, 0):
            seen = Counts(grid, believed.take(_halves(believed) == half))
            moving = 0.5 * seen.estimate(1.5) + 0.4 * seen.estimate(8) + seen.site * (0.1 / count)
            tables.append(moving / by_chance)
        self._tables = np.array(tables)

    def ratios(self, first: np.ndarray, second: np.ndarray) -> NDArray[np.float32]:
        """Return how many times commoner each pair's delay is in movement than by chance."""
        pairs = self._pairs(first, second)
        return self._tables[_halves(pairs), *self._grid.cells(pairs)]

    def _pairs(self, first: np.ndarray, second: np.ndarray) -> Passages:
        return Passages.between(first, second, self._cameras, self._times)


def _halves(pairs: Passages) -> NDArray[np.intp]:
    return (pairs.source_times // _PERIOD_S % 2).astype(np.intp)
