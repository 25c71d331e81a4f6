"""Learning what follows a visit, given where its object came from."""

from collections.abc import Collection
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from crosscam.fitting.movement import MovementFit
from crosscam.movement.clocks import common_times
from crosscam.movement.forecast import Forecaster, Input
from crosscam.movement.histograms import TwoCameras, by_one_camera, weigh_histograms
from crosscam.movement.links import Links
from crosscam.movement.model import Onward
from crosscam.movement.passages import MOST_PARTNERS
from crosscam.movement.routes import Routes
from crosscam.movement.training import Training

#: The training on all routes, beside that on the known ones.
_EFFORT = 0.5


class ForecasterFit:
    """Fits on some objects' routes, and makes its choices by those that are `held_out`.

    It forecasts the next visit after a whole route, or with `gaps`, all that follow a trail.
    """

    def __init__(
        self,
        links: Links,
        routes: Routes,
        held_out: NDArray[np.bool_],
        gaps: bool,
        without: Collection[str] = (),
        two_cameras: bool = False,
        seed: int = 0,
    ) -> None:
        self._links, self._routes, self._reach = links, routes, MOST_PARTNERS if gaps else 1
        self._rng = np.random.default_rng(seed) if gaps else None
        self._without = tuple(name for name in get_args(Input) if name in without)
        known, unseen = (routes.where(held_out[routes.objects] == side) for side in (False, True))
        self._bandwidths = weigh_histograms(links, known, unseen, self._reach)
        self._training = None
        self.forecaster = self._histograms(known)
        if two_cameras:
            peer = TwoCameras.count(self.forecaster, links, known, self._reach, self._rng)
            peer.weigh(links, unseen, self._reach, self._rng)
            self.forecaster = peer
        elif "dacm" not in without:
            self._training = Training(links, self._reach, gaps, seed)
            self.forecaster = self._training.train(self.forecaster, known, unseen)

    def include_held_out(self) -> None:
        """Learn from all routes, keeping the choices."""
        earlier, routes = self.forecaster, self._routes
        self.forecaster = base = self._histograms(routes)
        if isinstance(earlier, TwoCameras):
            self.forecaster = TwoCameras.count(
                base, self._links, routes, self._reach, self._rng, earlier.mixtures
            )
        elif self._training and earlier.weights:
            self.forecaster = self._training.train(base, routes, effort=_EFFORT)

    def _histograms(self, routes: Routes) -> Forecaster:
        histograms = by_one_camera(self._links, routes, self._reach, self._bandwidths)
        histograms.without = self._without
        return histograms


class OnwardFit:
    """Fits each part of `Onward`, on the links and clocks that `movement` found."""

    def __init__(
        self,
        movement: MovementFit,
        routes: Routes,
        held_out: NDArray[np.bool_],
        without: Collection[str],
        two_cameras: bool,
        seed: int,
    ) -> None:
        routes = on_common_clock(routes, movement)
        self._fits = [
            ForecasterFit(movement.grid, each, held_out, gaps, without, two_cameras, seed)
            for each, gaps in ((routes, False), (routes, True), (routes.backwards(), True))
        ]

    def include_held_out(self) -> None:
        for each in self._fits:
            each.include_held_out()

    def onward(self) -> Onward:
        return Onward._make(each.forecaster for each in self._fits)


def on_common_clock(routes: Routes, movement: MovementFit) -> Routes:
    times = common_times(routes.cameras, routes.times, movement.clocks)
    return Routes.of(routes.objects, routes.cameras, times)
