"""Objects' visits in order, and what is known of an object's past at each."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.movement.passages import MOST_VISITS, Passages, passages

#: A history holds this many visits before its own.
DEPTH = 2
#: A trail misses visits. It is taken to hold at least this share of them.
_LEAST_KNOWN = 0.3


class History(NamedTuple):
    """A row for each of some visits: itself, then the known ones before it, latest first."""

    #: (n, 1 + DEPTH), and -1 where there is no such visit.
    cameras: NDArray[np.intp]
    #: (n, DEPTH): the seconds from each earlier visit to the one after it.
    delays: NDArray[np.float64]

    @classmethod
    def at(cls, places: np.ndarray, cameras: np.ndarray, times: np.ndarray) -> "History":
        """Return the histories whose visits are at these places in two arrays, or -1."""
        known = places >= 0
        delays = np.abs(np.diff(times[places], axis=1)) * known[:, 1:]
        return cls(np.where(known, cameras[places], -1), delays)

    @classmethod
    def along(cls, cameras: np.ndarray, times: np.ndarray, sure: np.ndarray) -> "History":
        """Return the history of each visit of one trail, in order, from its `sure` ones."""
        padded = np.concatenate([np.full(DEPTH, -1), sure.nonzero()[0]])
        earlier = (sure.cumsum() - sure)[:, None] + np.arange(DEPTH)[::-1]
        return cls.at(np.column_stack([np.arange(len(sure)), padded[earlier]]), cameras, times)


@dataclass(frozen=True)
class Routes:
    """Parallel arrays with a row for each visit, sorted by object and then time."""

    objects: NDArray[np.intp]
    cameras: NDArray[np.intp]
    times: NDArray[np.float64]

    @classmethod
    def of(cls, objects: np.ndarray, cameras: np.ndarray, times: np.ndarray) -> "Routes":
        """Put visits in order. Those of unknown objects, and of objects seen once, are left out."""
        sizes = np.bincount(objects + 1)[objects + 1]
        visits = np.flatnonzero((objects >= 0) & (sizes > 1))
        visits = visits[np.lexsort((times[visits], objects[visits]))]
        return cls(objects[visits], cameras[visits], times[visits])

    def __len__(self) -> int:
        return len(self.objects)

    def where(self, kept: NDArray[np.bool_]) -> "Routes":
        return replace(self, **{f.name: getattr(self, f.name)[kept] for f in fields(self)})

    def passages(self, rng: np.random.Generator) -> Passages:
        return passages(self.objects, self.cameras, self.times, rng)

    def backwards(self) -> "Routes":
        """Return the routes as if time ran the other way."""
        return Routes.of(self.objects, self.cameras, -self.times)

    @cached_property
    def before(self) -> NDArray[np.intp]:
        """How many visits of its route come before each."""
        return np.arange(len(self)) - self.objects.searchsorted(self.objects)

    @cached_property
    def after(self) -> NDArray[np.intp]:
        return self.objects.searchsorted(self.objects, "right") - np.arange(len(self)) - 1

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        return np.minimum(MOST_VISITS / (self.before + self.after + 1), 1) ** 2

    def pairs(self, reach: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return each visit with each of the `reach` that follow it on its route."""
        counts = np.minimum(self.after, reach)
        first = np.arange(len(self)).repeat(counts)
        return first, first + 1 + np.arange(len(first)) - (counts.cumsum() - counts)[first]

    def history(self, visits: np.ndarray, rng: np.random.Generator | None = None) -> History:
        """Return what came before some visits; with `rng`, only what a trail might hold of it."""
        steps = np.ones((len(visits), DEPTH), np.intp)
        if rng:
            steps = rng.geometric(rng.uniform(_LEAST_KNOWN, 1, (len(visits), 1)), steps.shape)
        back = steps.cumsum(axis=1)
        earlier = np.where(back <= self.before[visits, None], visits[:, None] - back, -1)
        return History.at(np.column_stack([visits, earlier]), self.cameras, self.times)
