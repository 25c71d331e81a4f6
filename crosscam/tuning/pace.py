"""How fast this machine trains a model, and so what size of input and of sample a budget allows.

On a slow machine, more steps at a smaller size learn more.
"""

import time
from typing import Any

import numpy as np

from crosscam.backbones import Preprocessing
from crosscam.tuning import graph
from crosscam.tuning.batches import CROPS_EACH
from crosscam.tuning.trainer import Trainer

#: Shares of the original's height and width, largest first.
_SCALES = (1.0, 0.75, 0.5)
_SHORTEST_SIDE = 64
#: The largest size is taken at which the budget lets each crop be shown so many times.
_ENOUGH_PASSES = 20
#: A sample is cut down until the budget has room for so many passes, but to no fewer crops.
_FEWEST_PASSES, _FEWEST_CROPS = 3, 3000
_TIMED_CROPS = 32
#: A first step also prepares the kernels, which is little of one that takes this long.
_LONG_STEP_S = 2.0


class Pace:
    """Times a step on noise. With a `scale`, there is no other size to choose."""

    def __init__(self, model: Any, steps: Preprocessing, scale: float | None) -> None:
        self._sizes = [_scaled(steps, scale or 1)] + [
            size
            for size in (_scaled(steps, each) for each in _SCALES[1:] if scale is None)
            if min(size.height, size.width) >= _SHORTEST_SIDE
            and graph.at_size(model, size.height, size.width)
        ]
        least, rng = self._sizes[-1], np.random.default_rng(0)
        noise = rng.integers(256, size=(_TIMED_CROPS, least.height, least.width, 3), dtype=np.uint8)
        trainer, objects = Trainer(model, least, noise), np.arange(_TIMED_CROPS // CROPS_EACH)
        trainer.aim(objects, next(trainer.embed(noise[objects])))
        for _ in range(2):
            began = time.perf_counter()
            trainer.step(noise, objects, 0, rng)
            if (step_s := time.perf_counter() - began) > _LONG_STEP_S:
                break
        self._pixel_s = step_s / _TIMED_CROPS / _area(least)

    def most_crops(self, budget_s: float) -> int:
        return max(int(self._passes(self._sizes[-1], 1, budget_s) / _FEWEST_PASSES), _FEWEST_CROPS)

    def size(self, crops: int, budget_s: float) -> Preprocessing:
        ample = (s for s in self._sizes if self._passes(s, crops, budget_s) >= _ENOUGH_PASSES)
        return next(ample, self._sizes[-1])

    def _passes(self, size: Preprocessing, crops: int, budget_s: float) -> float:
        return budget_s / (crops * _area(size) * self._pixel_s)


def _scaled(steps: Preprocessing, scale: float) -> Preprocessing:
    sides = {side: max(round(getattr(steps, side) * scale), 1) for side in ("height", "width")}
    return steps.model_copy(update=sides)


def _area(size: Preprocessing) -> int:
    return size.height * size.width
