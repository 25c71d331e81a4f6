"""Learned movement as look-up tables, which cameras and the cloud read without torch."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, model_validator

from crosscam.arrays import Bytes, Floats32, Floats64, Ints64

Table = Literal["mixture", "frequency", "dacm"]

#: Tables hold one byte for each value: its logarithm in steps of this size, down from 1.
_LOG_STEP = 0.125
_VALUES = np.exp(-_LOG_STEP * np.arange(256)).astype(np.float32)


def encode(values: np.ndarray) -> NDArray[np.uint8]:
    """Return values between 0 and 1 as table entries. None becomes zero."""
    steps = -np.log(np.clip(values, _VALUES[-1], 1)) / _LOG_STEP
    return np.rint(steps).astype(np.uint8)


def find_links(
    links: np.ndarray, count: int, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Return the table row of each pair of cameras, numbered up to `count`, which is unknown."""
    codes = sources * (count + 1) + targets
    rows = links.searchsorted(codes).clip(max=len(links) - 1)
    unknown = (sources == count) | (targets == count)
    return np.where(links[rows] == codes, rows, len(links) + unknown)


class Clock(BaseModel):
    """What to add to a camera's times so that they agree with the other cameras'."""

    #: The camera's own times at which its clock jumped, and one more correction than jumps.
    jumps: Floats64
    corrections: Floats64

    def correct(self, times: np.ndarray) -> NDArray[np.float64]:
        return times + self.corrections[self.jumps.searchsorted(times, "right")]


class Movement(BaseModel):
    """Where and when else an object that one camera saw is seen.

    Cameras are numbered from 0 to `count` - 1, and `count` stands for any other. Each table has a
    row for each link, one for pairs with no link and one for pairs with an unknown camera; and a
    column for each range of delays.
    """

    count: int
    #: Sorted codes of the linked pairs, source * (count + 1) + target, and each one's share of
    #: the sightings that go with a sighting at its source.
    links: Ints64
    shares: Floats32
    #: The signed delays in seconds between the columns. The outer columns have no end.
    edges: Floats64
    #: Chance per second of the target camera and the delay, given the source camera.
    mixture: Bytes
    frequency: Bytes
    #: DaCM's chance of the target camera, given the source camera and the delay.
    dacm: Bytes
    #: (count + 1, columns): chance per second of the delay, given the source camera.
    delays: Bytes
    clocks: dict[int, Clock]
    #: Delays within which most of a trip, and nearly every return, are seen.
    trip_s: float
    return_s: float

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        columns = len(self.edges) + 1
        tables = {self.mixture.shape, self.frequency.shape, self.dacm.shape}
        if (
            tables != {(len(self.links) + 2, columns)}
            or self.delays.shape != (self.count + 1, columns)
            or self.shares.shape != self.links.shape
        ):
            raise ValueError("the movement tables do not fit each other")
        return self

    def rows(self, sources: np.ndarray | int, targets: np.ndarray | int) -> np.ndarray:
        return find_links(self.links, self.count, np.asarray(sources), np.asarray(targets))

    def columns(self, delays: np.ndarray | float) -> np.ndarray:
        return self.edges.searchsorted(delays, "right")

    def values(self, table: Table, rows: np.ndarray, columns: np.ndarray) -> NDArray[np.float32]:
        entries = getattr(self, table)
        return _VALUES.take(entries.take(rows * entries.shape[1] + columns))

    def delay_curve(self, source: int) -> NDArray[np.float32]:
        return _VALUES[self.delays[source]]

    def outgoing(self, source: int) -> slice:
        """Return the rows of the links from `source`."""
        return slice(self._starts[source], self._starts[source + 1])

    def correct(self, camera: int, times: np.ndarray) -> np.ndarray:
        """Return a camera's times on the site's common clock."""
        return self.clocks[camera].correct(times) if camera in self.clocks else times

    @cached_property
    def targets(self) -> NDArray[np.int64]:
        return self.links % (self.count + 1)

    @cached_property
    def _starts(self) -> list[int]:
        return self.links.searchsorted(np.arange(self.count + 2) * (self.count + 1)).tolist()
