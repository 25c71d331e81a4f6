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
PROBABILITY_EDGES = tuple(tenth / 10 for tenth in range(11))


@dataclass(frozen=True)
class Outcome:
    """What became of one query's true matches; with a target time, of the closest alone.

    Attributes:
        rounds: The round in which each was uploaded, from 1.
        ranks: Their places from 1, ascending, where the query's identity on its own camera is
            ignored, as in the Market-1501 protocol.
        desired_rank: With a target time, the closest one's place among all uploads.
        calibration: (3, bins) for each band of probability, the count of uploads from other
            cameras, the sum of their probabilities, and the count of true matches among them.
    """

    rounds: NDArray[np.int64]
    ranks: NDArray[np.int64] | None = None
    desired_rank: int | None = None
    calibration: NDArray[np.float64] | None = None


class Band(BaseModel):
    """The uploads whose probability was above `low` and at most `high`."""

    low: float
    high: float
    results: int
    mean_probability: float
    true_share: float


class Interval(BaseModel):
    """A mean over seeds and, if there are several, how far its 95% interval reaches each way."""

    mean: float
    within: float | None = None

    @classmethod
    def of(cls, values: np.ndarray) -> "Interval":
        from scipy.stats import sem, t

        within = t.ppf(0.975, len(values) - 1) * sem(values) if len(values) > 1 else None
        return cls(mean=values.mean(), within=within)


class NextVisit(BaseModel):
    """How well an estimate predicts the next visit of held-out identities."""

    #: The mean log chance of its camera and its bin of delay, and how far that is behind DaCM's.
    nats: float
    behind: Interval
    #: The percentage whose camera is among the three likeliest.
    first_three: float


class Metrics(BaseModel):
    """Shares are percentages, but for those of `calibration`, which are from 0 to 1."""

    queries: int
    mTN: float
    #: Of all true matches, those uploaded by the end of round 1, 2, ...
    recall: list[float]
    mAP: float | None = None
    rank: dict[int, float] = {}
    #: mTN from `Outcome.ranks`: as if the target's sightings on the query's camera were free.
    mTN_own_free: float | None = None
    pR: dict[int, float] = {}
    mpR: float | None = None
    calibration: list[Band] = []


def match_ranks(same: NDArray[np.bool_], elsewhere: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Return the true matches' `Outcome.ranks`, given each result's identity and camera."""
    return np.flatnonzero(same[~same | elsewhere]) + 1


def calibration_counts(
    probabilities: NDArray[np.float32], same: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Return `Outcome.calibration`, given which results show the target."""
    band = np.searchsorted(PROBABILITY_EDGES[1:-1], probabilities)
    weights = (None, probabilities, same)
    return np.array([np.bincount(band, weight, len(PROBABILITY_EDGES) - 1) for weight in weights])


def summarise(outcomes: Sequence[Outcome], budget: int) -> Metrics:
    """Return the metrics of one or more queries, each of which has a true match."""
    rounds = np.concatenate([outcome.rounds for outcome in outcomes])
    recall = _within(rounds, range(1, RECALL_ROUNDS + 1))
    metrics = Metrics(queries=len(outcomes), mTN=rounds.mean(), recall=list(recall.values()))
    if ranks := [outcome.ranks for outcome in outcomes if outcome.ranks is not None]:
        precision = [np.mean(np.arange(1, len(places) + 1) / places) for places in ranks]
        metrics.mAP = 100 * float(np.mean(precision))
        metrics.rank = _within(np.array([places[0] for places in ranks]), RANKS)
        metrics.mTN_own_free = float(np.ceil(np.concatenate(ranks) / budget).mean())
    if desired := [outcome.desired_rank for outcome in outcomes if outcome.desired_rank]:
        metrics.pR, metrics.mpR = _within(np.array(desired), RANKS), float(np.mean(desired))
    if counts := [outcome.calibration for outcome in outcomes if outcome.calibration is not None]:
        metrics.calibration = bands(np.sum(counts, axis=0))
    return metrics


def _within(places: NDArray[np.int64], limits: Sequence[int]) -> dict[int, float]:
    return {limit: 100 * float(np.mean(places <= limit)) for limit in limits}


def bands(counts: NDArray[np.float64]) -> list[Band]:
    """Return the bands that hold anything, given a sum of `calibration_counts`."""
    edges = PROBABILITY_EDGES
    return [
        Band(low=low, high=high, results=n, mean_probability=total / n, true_share=true / n)
        for low, high, n, total, true in zip(edges[:-1], edges[1:], *counts, strict=True)
        if n
    ]
