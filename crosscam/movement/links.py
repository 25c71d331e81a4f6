"""The linked pairs of cameras, which are the rows of every table of movement."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from crosscam.arrays import Ints64

#: Tables hold one byte for each value: its logarithm in steps of this size, down from 1.
LOG_STEP = 0.125
VALUES = np.exp(-LOG_STEP * np.arange(256)).astype(np.float32)


def encode(values: np.ndarray) -> NDArray[np.uint8]:
    """Return values between 0 and 1 as table entries. None becomes zero."""
    steps = -np.log(np.clip(values, VALUES[-1], 1)) / LOG_STEP
    return np.rint(steps).astype(np.uint8)


class Links(BaseModel):
    """Cameras are numbered from 0 to `count` - 1, and `count` stands for any other.

    A table has a row for each link, one for pairs with no link and one for pairs with an unknown
    camera.
    """

    count: int
    #: Sorted codes of the linked pairs: source * (count + 1) + target.
    links: Ints64

    def rows(self, sources: np.ndarray | int, targets: np.ndarray | int) -> np.ndarray:
        """Return the table row of each pair of cameras."""
        codes = np.asarray(sources) * (self.count + 1) + targets
        rows = self.links.searchsorted(codes).clip(max=len(self.links) - 1)
        unknown = (sources == self.count) | (targets == self.count)
        return np.where(self.links[rows] == codes, rows, len(self.links) + unknown)

    def outgoing(self, source: int) -> slice:
        """Return the rows of the links from `source`."""
        return slice(self._starts[source], self._starts[source + 1])

    @cached_property
    def sources(self) -> NDArray[np.int64]:
        return self.links // (self.count + 1)

    @cached_property
    def targets(self) -> NDArray[np.int64]:
        """Each row's target. The last two rows have the unknown camera's number."""
        return np.r_[self.links % (self.count + 1), self.count, self.count]

    @cached_property
    def unlinked(self) -> NDArray[np.int64]:
        """How many cameras each camera has no link to."""
        return self.count - np.bincount(self.sources)

    @cached_property
    def fans(self) -> NDArray[np.intp]:
        """(count + 1, f): each camera's links, filled up with the table's last two rows."""
        places = np.arange(len(self.links)) - self.sources.searchsorted(self.sources)
        fans = np.full((self.count + 1, places.max() + 3), len(self.links))
        fans[self.sources, places] = np.arange(len(self.links))
        fans[-1] = fans[:, -1] = len(self.links) + 1
        return fans

    def places(self, sources: np.ndarray, rows: np.ndarray) -> NDArray[np.intp]:
        """Return where rows lie in their sources' `fans`."""
        last = self.fans.shape[1] - 2 + rows - len(self.links)
        return np.where(rows < len(self.links), rows - self.fans[sources, 0], last)

    def reached(self, sources: np.ndarray) -> NDArray[np.int64]:
        """Return how many known cameras each place in the sources' `fans` stands for."""
        counts = (self.fans[sources] < len(self.links)).astype(np.int64)
        counts[:, -2] = self.unlinked[sources]
        return counts

    @cached_property
    def _starts(self) -> list[int]:
        return self.links.searchsorted(np.arange(self.count + 2) * (self.count + 1)).tolist()
