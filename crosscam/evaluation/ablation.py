"""What each part of the default strategy adds, under the live protocol."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from pydantic import BaseModel

from crosscam.errors import InputError
from crosscam.evaluation.metrics import Interval, Metrics
from crosscam.evaluation.trials import UNSTATED, Trial
from crosscam.search.strategy import Strategy

DEFAULT = "Default"


class Effect(BaseModel):
    """A row's means over the seeds, and its changes from the default of the same seed."""

    label: str
    mTN: float
    rank1: float
    mAP: float
    mTN_percent: Interval
    mAP_change: Interval


def ablation_trials(only: Sequence[str] = (), seeds: int = 1) -> list[Trial]:
    """Return for each seed the default, and the default less each of its parts, or `only` some."""
    from crosscam.fitting.fit import Part

    (of_search,) = map(get_args, get_args(Strategy.model_fields["without"].annotation))
    parts = (*of_search, *get_args(Part))
    for part in set(only).difference(parts):
        raise InputError(f"no part is called {part!r}: use {', '.join(parts)}")
    rows: list[tuple[str, Strategy, dict[str, Any]]] = [(DEFAULT, Strategy(), {})]
    for part in (part for part in parts if part in only or not only):
        if part in of_search:
            rows.append((f"Without {part}", Strategy(without=frozenset([part])), {}))
        else:
            rows.append((f"Without {part}", Strategy(), {"without": part}))
        if part == "dacm":
            peer = {"without": part, "two_cameras": True}
            rows.append(("Without dacm, by two cameras", Strategy(), peer))
    if not only:
        rows.append(("Appearance", Strategy(name="appearance"), {}))
    return [
        Trial(
            label=label,
            strategy=strategy,
            fitting=UNSTATED.model_copy(update=changes | {"seed": seed}),
        )
        for seed in range(seeds)
        for label, strategy, changes in rows
    ]


def effects(results: Sequence[tuple[Trial, Metrics]]) -> list[Effect]:
    """Sum up the results of `ablation_trials`, for the seeds at which the default was fitted."""
    defaults = {trial.fitting.seed: each for trial, each in results if trial.label == DEFAULT}
    rows = defaultdict(list)
    for trial, each in results:
        if base := defaults.get(trial.fitting.seed):
            rows[trial.label].append((each.mTN, each.rank[1], each.mAP, base.mTN, base.mAP))
    return [
        Effect(
            label=label,
            mTN=rounds.mean(),
            rank1=first.mean(),
            mAP=precision.mean(),
            mTN_percent=Interval.of(100 * (rounds / base_rounds - 1)),
            mAP_change=Interval.of(precision - base_precision),
        )
        for label, figures in rows.items()
        for rounds, first, precision, base_rounds, base_precision in [np.array(figures, float).T]
    ]
