"""Which visits show one object, and how sure that is."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

#: A call's log-odds overstate how sure it is by this much.
_SLOPE = 0.8
#: Strangers that were joined, for each pair of groups that just missed being joined.
_WRONG_JOINS = 0.35


class Call(NamedTuple):
    """A close call on two sets of visits, which were joined if its log-odds are positive."""

    one: NDArray[np.intp]
    other: NDArray[np.intp]
    log_odds: float


class _Doubt(NamedTuple):
    """Some visits, and the chance that they belong to an object."""

    visits: NDArray[np.intp]
    chance: float


class Objects:
    """The likeliest object of each visit, or -1, and the doubts about that.

    The likeliest objects alone would flatter a search: its most convincing strangers are joined
    to the target, and its hardest matches are not. They are not `trusted` where nothing but looks
    speaks for them.
    """

    def __init__(
        self, numbers: NDArray[np.intp], calls: Sequence[Call] = (), trusted: bool = True
    ) -> None:
        self.numbers, self.trusted = numbers, trusted
        self._joined: dict[int, list[_Doubt]] = defaultdict(list)
        self._missed: dict[int, list[_Doubt]] = defaultdict(list)
        trust = _trust(calls)
        for one, other, log_odds in calls:
            if log_odds > 0:
                doubt = _Doubt(min(one, other, key=len), expit(_SLOPE * log_odds + trust))
                self._joined[numbers[one[0]]].append(doubt)
            else:
                self._missed[numbers[one[0]]].append(_Doubt(other, expit(_SLOPE * log_odds)))
                self._missed[numbers[other[0]]].append(_Doubt(one, expit(_SLOPE * log_odds)))

    def draw(self, visit: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Settle each doubt about a visit's object by its chance.

        Return its visits with the near misses that belong to it, and then the same without the
        strangers that were joined to it.
        """
        number = self.numbers[visit]
        same = self.numbers == number
        for doubt in self._missed[number]:
            same[doubt.visits] = rng.random() < doubt.chance
        visits = sure = np.flatnonzero(same)
        for doubt in self._joined[number]:
            if rng.random() > doubt.chance:
                sure = sure[np.isin(sure, doubt.visits) == (visit in doubt.visits)]
        return visits, sure


def _trust(calls: Sequence[Call]) -> float:
    """Return what to add to the log-odds of the joins.

    Strangers' log-odds do not stop at zero, so the near misses tell how many passed it.
    """
    odds = np.array([c.log_odds for c in calls if min(len(c.one), len(c.other)) > 1])
    offsets = np.linspace(-1, 4, 51)
    wrong = expit(-_SLOPE * odds[odds > 0] - offsets[:, None]).sum(axis=1)
    return float(offsets[np.abs(wrong - _WRONG_JOINS * (np.sum(odds <= 0) + 2)).argmin()])
