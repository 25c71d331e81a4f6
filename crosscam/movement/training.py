"""Training a `Forecaster`'s network on routes."""

import math

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from crosscam.movement import forecast
from crosscam.movement.forecast import Forecaster, Inputs
from crosscam.movement.histograms import Steps
from crosscam.movement.links import LOG_STEP, Links
from crosscam.movement.routes import Routes

_WIDTH = 56
_BATCH = 256
_EPOCHS = 40
#: The most steps of all training together, times the links that each step reads for a visit.
_MOST_WORK = 36_000
_RATE = 0.016
#: The weight decay, times the number of visits.
_DECAY = 2500
_DROPOUT = 0.3
_CHECKS = 8
_MOST_CHECKED = 4096
#: These begin at random, and the rest at zero: so training sets out from the histograms.
_RANDOM = {"cameras": 0.2, "numbers": 0.15, "hidden": 0.1}


class Training:
    """Maximises the Poisson likelihood of the `reach` visits that follow each visit.

    With `gaps`, it sees only part of each history, as a search does.
    """

    def __init__(self, links: Links, reach: int, gaps: bool, seed: int) -> None:
        self._links, self._reach, self._gaps = links, reach, gaps
        self._rng, self._random = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
        self._steps_left = _MOST_WORK // links.fans.shape[1]
        self._weights = {}
        for name, shape in forecast.shapes(links.count, _WIDTH).items():
            first = torch.randn(shape, generator=self._random) * _RANDOM.get(name, 0)
            self._weights[name] = first.requires_grad_()

    # The steps are small, and threads that wait for each other crawl on a busy machine.
    @threadpool_limits.wrap(1)
    def train(
        self, base: Forecaster, routes: Routes, unseen: Routes | None = None, effort: float = 1.0
    ) -> Forecaster:
        """Return `base` with a network.

        With `unseen` routes it is the one that suited those best, and none if the histograms did.
        """
        steps = min(math.ceil(effort * _EPOCHS * len(routes) / _BATCH), self._steps_left)
        self._steps_left -= steps
        decay = min(_DECAY / max(len(routes), 1), 1)
        optimiser = torch.optim.AdamW(self._weights.values(), weight_decay=decay, fused=True)
        checked, least, best = None, math.inf, self._with_weights(base)
        if unseen is not None:
            checked = self._batch(base, unseen, self._rng.permutation(len(unseen))[:_MOST_CHECKED])
            least, best = self._loss(*checked, dropout=0).item(), base
        for left in range(steps - 1, -1, -1):
            optimiser.param_groups[0]["lr"] = _RATE * effort * min(2 * (left + 1) / steps, 1)
            optimiser.zero_grad()
            visits = self._rng.integers(len(routes), size=_BATCH)
            self._loss(*self._batch(base, routes, visits), dropout=_DROPOUT).backward()
            optimiser.step()
            if left % math.ceil(steps / _CHECKS) == 0:
                loss = self._loss(*checked, dropout=0).item() if checked else left
                if loss < least:
                    least, best = loss, self._with_weights(base)
        for name, kept in best.weights.items():
            self._weights[name] = torch.tensor(kept, requires_grad=True)
        return best

    def _with_weights(self, base: Forecaster) -> Forecaster:
        weights = {name: each.detach().numpy().copy() for name, each in self._weights.items()}
        return base.model_copy(update={"weights": weights})

    def _batch(
        self, base: Forecaster, routes: Routes, visits: np.ndarray
    ) -> tuple[Inputs, list[Tensor]]:
        """Return some visits' inputs, and one of the visits after each to stand for them all."""
        links, counts = self._links, np.minimum(routes.after[visits], self._reach)
        later = visits + np.ceil(self._rng.random(len(visits)) * counts).astype(np.intp)
        steps, cameras = Steps.between(links, routes, visits, later), routes.cameras[visits]
        fans = links.fans[cameras]
        wanted = [
            (base.rates[fans] * links.reached(cameras)).astype(np.float32),
            links.places(cameras, steps.rows),
            base.around(steps.rows[:, None]),
            base.delays[steps.rows] * np.float32(-LOG_STEP),
            steps.bins,
            counts.astype(np.float32),
            routes.weights[visits].astype(np.float32),
        ]
        inputs = base.inputs(links, routes.history(visits, self._rng if self._gaps else None), fans)
        return Inputs(*map(torch.from_numpy, inputs)), list(map(torch.from_numpy, wanted))

    def _loss(self, inputs: Inputs, wanted: list[Tensor], dropout: float) -> Tensor:
        def drop(values: Tensor) -> Tensor:
            kept = torch.rand(values.shape, generator=self._random) >= dropout
            return values * (kept / (1 - dropout))

        rates, places, around, delays, bins, counts, weights = wanted
        state, more = forecast.network(self._weights, inputs, drop)
        targets, basis = inputs.targets.gather(1, places[:, None]), torch.from_numpy(forecast.BASIS)
        terms = forecast.delay_terms(self._weights, state, targets, around, basis)
        delay = (delays + terms[:, 0]).log_softmax(dim=1).gather(1, bins[:, None])
        found = (more.gather(1, places[:, None]) + delay)[:, 0]
        expected = (rates * more.clip(max=forecast.MOST_MORE).exp()).sum(dim=1)
        return (expected - counts * found) @ weights / len(bins)
