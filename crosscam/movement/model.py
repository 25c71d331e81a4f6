"""Learned movement as look-up tables, which cameras and the cloud read without torch."""

from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, model_validator

from crosscam.arrays import Bytes, Floats32, Floats64
from crosscam.movement.forecast import BINS, EDGES, Forecaster
from crosscam.movement.links import VALUES, Links
from crosscam.movement.routes import History

Table = Literal["mixture", "frequency", "dacm"]


#: A visit is part of the history of others from this chance that it is the target's.
_SURE = 0.5
#: The share of the mixture that stands whatever a trail's history says.
_KEPT = 0.03


class Onward(NamedTuple):
    """What follows a visit at once, and all that come after it and before it."""

    next: Forecaster
    later: Forecaster
    earlier: Forecaster


class Clock(BaseModel):
    """What to add to a camera's times so that they agree with the other cameras'."""

    #: The camera's own times at which its clock jumped, and one more correction than jumps.
    jumps: Floats64
    corrections: Floats64

    def correct(self, times: np.ndarray) -> NDArray[np.float64]:
        return times + self.corrections[self.jumps.searchsorted(times, "right")]


class Movement(Links):
    """Where and when else an object that one camera saw is seen.

    Each table has the rows of `Links`, and a column for each range of delays.
    """

    #: Each link's share of the sightings that go with a sighting at its source.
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
    #: None in a model that release 0.1.0 fitted.
    onward: Onward | None = None

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        columns = len(self.edges) + 1
        tables = {self.mixture.shape, self.frequency.shape, self.dacm.shape}
        if (
            tables != {(len(self.links) + 2, columns)}
            or self.delays.shape != (self.count + 1, columns)
            or self.shares.shape != self.links.shape
            or not all(each.fits(self) for each in self.onward or ())
        ):
            raise ValueError("the movement tables do not fit each other")
        return self

    def columns(self, delays: np.ndarray | float) -> np.ndarray:
        return self.edges.searchsorted(delays, "right")

    def values(self, table: Table, rows: np.ndarray, columns: np.ndarray) -> NDArray[np.float32]:
        entries = getattr(self, table)
        return VALUES.take(entries.take(rows * entries.shape[1] + columns))

    def densities(
        self, cameras: np.ndarray, times: np.ndarray, weights: np.ndarray, rows: np.ndarray
    ) -> NDArray[np.float32]:
        """Return the mixture as a trail bears it out: (visits, f, columns), for (visits, f) rows.

        What comes after each visit is judged by the visits before it, and the other way round.
        So no visit has a part in its own forecast.
        """
        densities = VALUES.take(self.mixture[rows])
        if not self.onward or len(cameras) == 1:
            return densities
        factors = np.empty((*rows.shape, 2, BINS), np.float32)
        order = np.argsort(times, kind="stable")
        for side, way in enumerate((order, order[::-1])):
            history = History.along(cameras[way], times[way], weights[way] > _SURE)
            forecaster = self.onward.earlier if side else self.onward.later
            factors[way, :, side] = forecaster.factors(self, history, rows[way])
        factors += _KEPT
        densities *= factors.reshape(*rows.shape, -1).take(self._bins, axis=2)
        return densities

    def delay_curve(self, source: int) -> NDArray[np.float32]:
        return VALUES[self.delays[source]]

    def correct(self, camera: int, times: np.ndarray) -> np.ndarray:
        """Return a camera's times on the site's common clock."""
        return self.clocks[camera].correct(times) if camera in self.clocks else times

    @cached_property
    def middles(self) -> NDArray[np.float64]:
        """The delay that stands for each column."""
        return np.r_[self.edges[0], (self.edges[1:] + self.edges[:-1]) / 2, self.edges[-1]]

    @cached_property
    def _bins(self) -> NDArray[np.intp]:
        """Each column's place among the bins of `onward.later`, and then of `onward.earlier`."""
        return EDGES.searchsorted(np.abs(self.middles)) + BINS * (self.middles < 0)
