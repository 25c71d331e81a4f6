"""How well each estimate of movement predicts the true routes of identities that it never saw."""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosscam.errors import InputError
from crosscam.evaluation.dataset import split_of
from crosscam.evaluation.metrics import Interval, NextVisit
from crosscam.fitting.movement import MovementFit
from crosscam.fitting.onward import ForecasterFit, on_common_clock
from crosscam.fitting.sample import Sample
from crosscam.gallery.visits import GAP_S
from crosscam.movement.forecast import Forecaster, Input
from crosscam.movement.histograms import Steps
from crosscam.movement.links import Links
from crosscam.movement.routes import Routes

#: The share of the fitted identities by which an estimate makes its choices.
_HELD_OUT = 0.3
_CHUNK = 4096


class TrueRoutes:
    """A labelled table's routes: the train split's, or half of them, and the rest to predict."""

    def __init__(self, table: pa.Table, seed: int = 0) -> None:
        if "identity" not in table.column_names:
            raise InputError("evaluation needs the column 'identity', which the table lacks")
        train = split_of(table, "train") if "split" in table.column_names else table.slice(0, 0)
        names = train["identity"].unique() if len(train) else table["identity"].unique().sort()[::2]
        sample = Sample.of(table.select(["id", "camera", "time", "identity"]))
        fitted = pc.is_in(pa.array(sample.identities, names.type), names).to_numpy(False)

        order = np.lexsort((sample.times, sample.objects, sample.cameras))
        breaks = (np.diff(sample.times[order]) > GAP_S) | (np.diff(sample.objects[order]) != 0)
        visits = np.empty(len(sample), np.intp)
        visits[order] = np.r_[0, (breaks | (np.diff(sample.cameras[order]) != 0)).cumsum()]
        rng = np.random.default_rng(seed)
        routes = sample.routes(visits, sample.objects, rng)
        self._known, self._unseen = (
            routes.where(fitted[routes.objects] == s) for s in (True, False)
        )
        objects = rng.permutation(np.unique(self._known.objects))
        if len(objects) < 2 or not len(self._unseen):
            raise InputError("too few identities are seen twice to fit on some and predict others")
        self._held_out = np.isin(
            np.arange(len(fitted)), objects[: math.ceil(_HELD_OUT * len(objects))]
        )
        self._passages = self._known.passages(rng), self._unseen.passages(rng)
        self._count, self._seed = len(sample.names), seed

    def any_visit(self) -> dict[str, float]:
        """Return each estimate's mean log density, in nats, of the camera and delay of a visit."""
        unseen = self._passages[1]
        fit, full, uncorrected = self._fit(), self._fit(full=True), self._fit(["clocks"])
        for each in (fit, full, uncorrected):
            each.include_held_out()
        return {
            "any camera alike": fit.log_likelihood(unseen, []),
            "frequency": fit.log_likelihood(unseen, ["frequency"]),
            "dacm": fit.log_likelihood(unseen, ["dacm"]),
            "dacm, full form": full.log_likelihood(unseen, ["dacm"]),
            "mixture": fit.log_likelihood(unseen),
            "mixture, clocks uncorrected": uncorrected.log_likelihood(unseen),
        }

    def next_visit(self) -> dict[str, tuple[float, float]]:
        """Return each estimate's `NextVisit.nats` and `NextVisit.first_three`."""
        movement = self._fit(["dacm"])
        known, unseen = (on_common_clock(each, movement) for each in (self._known, self._unseen))

        def judged(without: Collection[str] = (), two_cameras: bool = False) -> tuple[float, float]:
            fit = ForecasterFit(
                movement.grid, known, self._held_out, False, without, two_cameras, self._seed
            )
            fit.include_held_out()
            return _judge(fit.forecaster, movement.grid, unseen)

        return {
            "DaCM": judged(),
            **{f"DaCM without {name}": judged([name]) for name in get_args(Input)},
            "Histograms by two cameras": judged(two_cameras=True),
            "Histograms by one camera": judged(["dacm"]),
        }

    def _fit(self, without: Collection[str] = (), full: bool = False) -> MovementFit:
        seen = self._passages[0]
        held_out = self._held_out[seen.objects]
        return MovementFit(seen, held_out, self._count, without, self._seed, full)


def next_visits(table: pa.Table, seeds: int = 1) -> dict[str, NextVisit]:
    """Return how well each estimate predicts the next visit, over some seeds."""
    figures = defaultdict(list)
    for seed in range(seeds):
        for name, each in TrueRoutes(table, seed).next_visit().items():
            figures[name].append(each)
    best = np.array(figures["DaCM"])[:, 0]
    return {
        name: NextVisit(nats=nats.mean(), behind=Interval.of(best - nats), first_three=top.mean())
        for name, each in figures.items()
        for nats, top in [np.transpose(each)]
    }


def _judge(forecaster: Forecaster, links: Links, routes: Routes) -> tuple[float, float]:
    pairs, nats, places = routes.pairs(1), [], []
    for start in range(0, len(pairs[0]), _CHUNK):
        first, second = (each[start : start + _CHUNK] for each in pairs)
        steps, cameras = Steps.between(links, routes, first, second), routes.cameras[first]
        expected, reached = forecaster.expect(links, routes.history(first)), links.reached(cameras)
        rates, true = (
            expected.sum(axis=2),
            (np.arange(len(first)), links.places(cameras, steps.rows)),
        )
        nats.append(np.log(expected[*true, steps.bins] / (rates * reached).sum(axis=1)))
        places.append(((rates >= rates[true][:, None]) * reached).sum(axis=1))
    return float(np.concatenate(nats).mean()), 100 * float(np.mean(np.concatenate(places) <= 3))
