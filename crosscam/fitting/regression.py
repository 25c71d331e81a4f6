"""Weighted logistic regression."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit


def logistic(
    values: np.ndarray,
    truth: np.ndarray,
    counts: np.ndarray | None = None,
    lowest: np.ndarray | None = None,
) -> NDArray[np.float32]:
    """Return a weight for each column of `values`, the last of which is the constant.

    Each row stands for `counts` cases, and no weight falls below its `lowest`.
    """
    values = values.astype(np.float64)
    counts = np.ones(len(values)) if counts is None else counts
    typical = values[truth > 0] if truth.any() else values
    centre = np.r_[typical[:, :-1].mean(axis=0), 0]
    scale = np.r_[values[:, :-1].std(axis=0) + 1e-3, 1]
    standard = (values - centre) / scale

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = standard @ weights
        misfit = counts @ (np.logaddexp(0, scores) - truth * scores) + weights @ weights / 2
        return misfit, (counts * (expit(scores) - truth)) @ standard + weights

    bounds = None if lowest is None else [(bound, None) for bound in lowest * scale]
    first = np.zeros(len(scale))
    weights = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds).x / scale
    weights[-1] -= weights @ centre
    return weights.astype(np.float32)
