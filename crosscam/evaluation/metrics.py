"""The metrics of a set of searches.

A true match has the query's identity and another camera.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

RANKS = (1, 5, 10)
RECALL_ROUNDS = 50
PROBABILITY_EDGES = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


@dataclass(frozen=True)
class Outcome:
    """What became of one query's true matches.

    Attributes:
        rounds: The round in which each was uploaded, from 1.
        ranks: Their places from 1, ascending, where the query's identity on its own camera is
            ignored, as in the Market-1501 protocol.
        desired_rank: The place of the one nearest the target time, among all uploads.
        calibration: (3, bins) for each band of probability, the count of uploads, the sum of
            their probabilities, and the count of those that show the target.
    """

    rounds: NDArray[np.int64]
    ranks: NDArray[np.int64]
    desired_rank: int | None = None
    calibration: NDArray[np.float64] | None = None


class Band(BaseModel):
    """The uploads whose probability was above `low` and at most `high`."""

    low: float
    high: float
    results: int
    mean_probability: float
    true_share: float


class Metrics(BaseModel):
    """Shares are percentages, but for those of `calibration`, which are from 0 to 1."""

    queries: int
    mTN: float
    mAP: float
    rank: dict[int, float]
    #: Of all true matches, those uploaded by the end of round 1, 2, ...
    recall: list[float]
    pR: dict[int, float] | None = None
    mpR: float | None = None
    calibration: list[Band] = []


def match_ranks(same: NDArray[np.bool_], elsewhere: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Return the true matches' `Outcome.ranks`, given each result's identity and camera."""
    return np.flatnonzero(same[~same | elsewhere]) + 1


def calibration_counts(
    probabilities: NDArray[np.float32], same: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Return `Outcome.calibration`. Results without a probability (NaN) are left out."""
    known = ~np.isnan(probabilities)
    band = np.searchsorted(PROBABILITY_EDGES[1:-1], probabilities[known])
    weights = (None, probabilities[known], same[known])
    return np.array([np.bincount(band, weight, len(PROBABILITY_EDGES) - 1) for weight in weights])


def summarise(outcomes: Sequence[Outcome]) -> Metrics:
    """Return the metrics of one or more queries, each of which has a true match."""
    rounds = np.concatenate([outcome.rounds for outcome in outcomes])
    precision = [np.mean(np.arange(1, len(o.ranks) + 1) / o.ranks) for o in outcomes]
    first = np.array([outcome.ranks[0] for outcome in outcomes])
    desired = np.array([o.desired_rank for o in outcomes if o.desired_rank is not None])
    counts = [outcome.calibration for outcome in outcomes if outcome.calibration is not None]
    return Metrics(
        queries=len(outcomes),
        mTN=rounds.mean(),
        mAP=100 * float(np.mean(precision)),
        rank=_within(first, RANKS),
        recall=list(_within(rounds, range(1, RECALL_ROUNDS + 1)).values()),
        pR=_within(desired, RANKS) if len(desired) else None,
        mpR=desired.mean() if len(desired) else None,
        calibration=_bands(np.sum(counts, axis=0)) if counts else [],
    )


def _within(places: NDArray[np.int64], limits: Sequence[int]) -> dict[int, float]:
    return {limit: 100 * float(np.mean(places <= limit)) for limit in limits}


def _bands(counts: NDArray[np.float64]) -> list[Band]:
    edges = PROBABILITY_EDGES
    return [
        Band(low=low, high=high, results=n, mean_probability=total / n, true_share=true / n)
        for low, high, n, total, true in zip(edges[:-1], edges[1:], *counts, strict=True)
        if n
    ]
