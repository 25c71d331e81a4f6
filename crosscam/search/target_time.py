"""Searching near a target time: the match that is closest to it should come first."""

import numpy as np

from crosscam.arrays import probability
from crosscam.search.messages import Span, elsewhere

#: How many of the best offers compete to be the closest match.
DEPTH = 128
#: What a unit of log-odds is taken to be worth in cosine, where no site model says.
COSINE_A_NAT = 0.02
#: Knowing that the target is there multiplies the odds of what lies within the tolerance.
_PRESENT = 2.0
#: The chance that a visit holds other objects too.
_MIXED_VISIT = 0.02


def preference(times: np.ndarray, expected: Span) -> np.ndarray:
    """Return what to add to priorities: 0 within `expected`, and ever less outside it."""
    start, end = expected
    outside = np.maximum(np.maximum(start - times, times - end), 0)
    return -2 * np.log1p(outside / (1 + (end - start) / 60))


def closest_first(offers: np.ndarray, expected: Span) -> np.ndarray:
    """Reorder `BID` records by the chance of being a match and of there being no closer one."""
    count = int(np.count_nonzero(elsewhere(offers[:DEPTH])))
    best = offers[:count]
    best = best[np.argsort(np.abs(best["time"] - sum(expected) / 2), kind="stable")]
    chances = probability(best["score"] + _PRESENT + preference(best["time"], expected))
    # A visit's sightings stand or fall together, so only its closest one is a fresh chance.
    closest = np.unique(best[["camera", "visit"]], return_index=True)[1]
    fresh = np.full(count, _MIXED_VISIT)
    fresh[closest] = 1
    chances = np.minimum(chances * fresh, 0.999)
    none_closer = np.cumprod(np.r_[1, 1 - chances])[:count]
    # Should the first be wrong after all, the next closest is the best guess.
    order = np.argsort(-chances * np.maximum(none_closer, 1e-30), kind="stable")
    return np.concatenate([best[order], offers[count:]])
