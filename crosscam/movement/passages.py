"""Evidence of movement: pairs of visits by one object."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

#: An object seen more often than this, such as a bus, gives only this many pairs for each visit.
MOST_PARTNERS = 24
#: An object with more visits than this stays all day, and the more it has the less they weigh:
#: its rounds say little about those who pass through.
MOST_VISITS = 40


@dataclass(frozen=True)
class Passages:
    """Parallel arrays with a row for each ordered pair of visits by one object."""

    objects: NDArray[np.intp]
    sources: NDArray[np.intp]
    targets: NDArray[np.intp]
    source_times: NDArray[np.float64]
    target_times: NDArray[np.float64]
    #: The pairs that start from one visit weigh at most 1 together.
    weights: NDArray[np.float64]

    @classmethod
    def between(
        cls, first: np.ndarray, second: np.ndarray, cameras: np.ndarray, times: np.ndarray
    ) -> "Passages":
        """Return pairs of visits, each as an object of its own."""
        places = cameras[first], cameras[second], times[first], times[second]
        return cls(np.arange(len(first)), *places, np.ones(len(first)))

    def __len__(self) -> int:
        return len(self.objects)

    @property
    def delays(self) -> NDArray[np.float64]:
        return self.target_times - self.source_times

    def take(self, rows: np.ndarray) -> "Passages":
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})


def passages(
    objects: np.ndarray, cameras: np.ndarray, times: np.ndarray, rng: np.random.Generator
) -> Passages:
    """Pair up visits, given each one's object (negative if unknown), camera and time."""
    visits = np.flatnonzero(objects >= 0)
    visits = visits[np.lexsort((rng.random(len(visits)), objects[visits]))]
    _, starts, group, sizes = np.unique(
        objects[visits], return_index=True, return_inverse=True, return_counts=True
    )
    partners = np.minimum(sizes[group] - 1, MOST_PARTNERS)
    first = np.repeat(np.arange(len(visits)), partners)
    step = np.arange(len(first)) - np.repeat(partners.cumsum() - partners, partners) + 1
    start, size = starts[group[first]], sizes[group[first]]
    source, target = visits[first], visits[start + (first - start + step) % size]
    return Passages(
        objects=objects[source],
        sources=cameras[source],
        targets=cameras[target],
        source_times=times[source],
        target_times=times[target],
        weights=np.minimum(MOST_VISITS / size, 1) ** 2 / partners[first],
    )
