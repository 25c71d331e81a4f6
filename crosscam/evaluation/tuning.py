"""Choosing a baseline's settings."""

from collections.abc import Callable

from crosscam.evaluation.metrics import Metrics
from crosscam.evaluation.trials import Trial

GRID = {
    "alpha": (0.03, 0.1, 0.3, 1, 3, 10, 100),
    "beta": (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1),
    "gamma0": (0.3, 0.6, 1, 1.5, 2.5, 5, 20, 100),
}
#: A step is taken if it brings the loss under this share of what it was.
_GAIN = 0.998


def tune(trial: Trial, measure: Callable[[Trial], Metrics]) -> Trial:
    """Return the trial with the lowest mTN, or mpR where it has a target time.

    Each setting in `trial.tuned` walks along its grid, until no step helps.
    """
    losses: dict[Trial, float] = {}

    def loss(candidate: Trial) -> float:
        if candidate not in losses:
            metrics = measure(candidate)
            losses[candidate] = metrics.mpR or metrics.mTN
        return losses[candidate]

    while True:
        start = trial
        for name in trial.tuned:
            for direction in (1, -1):
                while (moved := _step(trial, name, direction)) and loss(moved) < _GAIN * loss(
                    trial
                ):
                    trial = moved
        if trial == start:
            return trial


def _step(trial: Trial, name: str, direction: int) -> Trial | None:
    """Return the trial with one setting at the grid's next value up or down, if there is one."""
    value = getattr(trial.strategy, name)
    for other in GRID[name][::direction]:
        if direction * (other - value) > 0:
            strategy = trial.strategy.model_copy(update={name: float(other)})
            return trial.model_copy(update={"strategy": strategy})
    return None
