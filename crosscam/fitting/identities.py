"""Guessing which visits show one object, for sites with no labels.

Visits on two cameras that are each other's best likeness show how objects move. Among all alike
pairs, true ones then have the delays of that movement, and false ones those of any two visits.
That contrast says how far likeness can be trusted, and trusted pairs are joined into groups.

Groups are joined in turn, round by round. The two halves of a group show how alike the parts of
one object are, so a return at an odd hour can be told from a stranger in the same clothes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from crosscam.arrays import unit
from crosscam.fitting.appearance import group_sums
from crosscam.fitting.objects import Call, Objects
from crosscam.fitting.regression import logistic
from crosscam.fitting.sample import Sample
from crosscam.fitting.timing import WINDOW, Timing
from crosscam.movement.passages import Passages, passages

#: Each group's candidates are the most alike of the groups nearest in time, which keeps the work
#: linear in the sample. The likenesses of the ranks `_CROWD` say how common its look is.
_CANDIDATES = 12
_CROWD = range(6, 24)
_BLOCK = 512
_ROUNDS = 10
#: Movement is learned again after these rounds.
_RETIMED = (0, 3)
#: No delay divides the odds by more than this: at first, and once the usual trips are joined.
_ODD_DELAY = (0.03, 0.3)
#: Added to the log-odds of joining groups. A group's halves were joined for being alike, so they
#: overstate how alike the parts that are still apart must be.
_SELECTION = 0.8
#: Some candidates are true too, so those that look it count for less, this many times over.
_DOUBTS = 2
#: From these log-odds a group joins its best partner even if that one prefers another.
_SURE = 2.5
#: Log-odds further than this from zero make no close call.
_BEYOND_DOUBT = 4.0
#: Timing bears the guess out if this share of the first pairs have delays so many times commoner
#: than by chance.
_FEWEST_TIMELY, _TIMELY = 0.25, 3.0
#: The delays between two groups are those of at most this many visits from each.
_MOST_TIMED = 12


class _Visits(NamedTuple):
    """Parallel arrays. A look is longer for a visit of more sightings."""

    looks: NDArray[np.float32]
    sizes: NDArray[np.intp]
    cameras: NDArray[np.intp]
    times: NDArray[np.float64]


class _Pairs(NamedTuple):
    """Pairs of groups, with columns for their cosine, commonness, smallness and a constant."""

    first: np.ndarray
    second: np.ndarray
    likeness: np.ndarray


def guess_objects(
    sample: Sample,
    looks: np.ndarray,
    visits: np.ndarray,
    rng: np.random.Generator,
    rounds: int = _ROUNDS,
) -> Objects:
    """Return the objects that the visits seem to show, given each row's look and visit."""
    sizes = np.bincount(visits)
    seen = _Visits(
        looks=unit(group_sums(visits, looks)) * sizes[:, None].astype(np.float32) ** 0.35,
        sizes=sizes,
        cameras=np.bincount(visits, sample.cameras).astype(np.intp) // sizes,
        times=np.bincount(visits, sample.times) / sizes,
    )
    groups, calls = np.arange(len(sizes)), list[Call]()
    timely = 0.0
    for number in range(rounds):
        if groups.max() < _CROWD.stop:
            break
        pairs, commonness = _candidates(seen, groups)
        if not len(pairs.first):
            break
        if number == 0:
            ends = _seeds(pairs)
            believed = Passages.between(*ends, seen.cameras, seen.times)
            timing = Timing(believed, seen.cameras, seen.times, rng)
            timely = float(np.mean(timing.ratios(*ends) > _TIMELY))
        delays = np.log(_ratios(timing, groups, pairs) + _ODD_DELAY[number > _RETIMED[-1]])
        if number == 0:
            odds = pairs.likeness @ _weights_by_timing(pairs.likeness, delays)
        else:
            odds = pairs.likeness @ _weights_by_halves(seen, groups, commonness, pairs, rng)
            odds += _SELECTION
        odds += delays
        wanted, returned = _best_for(pairs, odds)
        chosen = wanted & (odds > np.where(returned, 0, _SURE))
        last = number == rounds - 1 or not chosen.any()
        calls += _calls(groups, pairs, odds, chosen | (last & wanted & (odds <= 0)))
        groups = _join(groups, pairs, chosen)
        if last:
            break
        if number in _RETIMED:
            believed = passages(groups, seen.cameras, seen.times, rng)
            timing = Timing(believed, seen.cameras, seen.times, rng)
    return Objects(groups, calls, trusted=timely >= _FEWEST_TIMELY)


def _likeness(cosines: np.ndarray, commonness: np.ndarray, *sizes: np.ndarray) -> np.ndarray:
    smallness = sum(size**-0.5 for size in sizes)
    return np.column_stack([cosines, commonness, smallness, np.ones(len(cosines))])


def _candidates(seen: _Visits, groups: np.ndarray) -> tuple[_Pairs, np.ndarray]:
    """Return the pairs worth judging, and how common each group's look is.

    No pair lies on one camera alone: that is what fixtures and false detections look like.
    """
    sizes = np.bincount(groups, seen.sizes)
    order = np.argsort(np.bincount(groups, seen.times * seen.sizes) / sizes, kind="stable")
    looks = unit(group_sums(groups, seen.looks))[order]
    partners = np.empty((len(order), _CROWD.stop), np.intp)
    cosines = np.empty(partners.shape, np.float32)
    for start in range(0, len(order), _BLOCK):
        low, high = max(start - WINDOW, 0), min(start + _BLOCK + WINDOW, len(order))
        unlike = -looks[start : start + _BLOCK] @ looks[low:high].T
        own = np.arange(len(unlike))[:, None]
        unlike[own, own + start - low] = np.inf
        best = np.argpartition(unlike, _CROWD.stop, axis=1)[:, : _CROWD.stop]
        best = best[own, np.argsort(unlike[own, best], axis=1)]
        rows = order[start : start + _BLOCK]
        partners[rows], cosines[rows] = order[best + low], -unlike[own, best]
    commonness = cosines[:, _CROWD].mean(axis=1)

    cameras = np.empty(len(order), np.intp)
    cameras[groups] = seen.cameras
    cameras[groups[seen.cameras != cameras[groups]]] = -1
    own_camera = cameras[:, None]
    first, rank = np.nonzero((cameras[partners[:, :_CANDIDATES]] != own_camera) | (own_camera < 0))
    second = partners[first, rank]
    common = commonness[first] + commonness[second]
    likeness = _likeness(cosines[first, rank], common, sizes[first], sizes[second])
    return _Pairs(first, second, likeness), commonness


def _best_for(pairs: _Pairs, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which pairs are their first group's best, and which are their second's."""
    best = np.full(max(pairs.first.max(), pairs.second.max()) + 1, -np.inf)
    for side in (pairs.first, pairs.second):
        np.maximum.at(best, side, values - 1e-4)
    return values >= best[pairs.first], values >= best[pairs.second]


def _seeds(pairs: _Pairs) -> tuple[np.ndarray, np.ndarray]:
    """Return the more striking of the pairs of visits that are each other's best."""
    striking = pairs.likeness[:, 0] - pairs.likeness[:, 1] / 2
    mutual = np.logical_and(*_best_for(pairs, striking))
    mutual &= striking >= np.quantile(striking[mutual], 0.3)
    return pairs.first[mutual], pairs.second[mutual]


def _ratios(timing: Timing, groups: np.ndarray, pairs: _Pairs) -> np.ndarray:
    """Return each pair's mean `Timing.ratios` from one group's visits to the other's."""
    members, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    starts, timed = sizes.cumsum() - sizes, np.minimum(sizes, _MOST_TIMED)
    counts = timed[pairs.first] * timed[pairs.second]
    pair = np.arange(len(counts)).repeat(counts)
    cells = np.arange(len(pair)) - (counts.cumsum() - counts)[pair]
    sides = pairs.first[pair], pairs.second[pair]
    first, second = (
        members[starts[side] + place * sizes[side] // timed[side]]
        for side, place in zip(sides, np.divmod(cells, timed[sides[1]]), strict=True)
    )
    return np.bincount(pair, timing.ratios(first, second)) / counts


def _weights_by_timing(likeness: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """Return the weights whose log-odds best explain which pairs have the delays of movement."""
    centre, scale = np.r_[likeness.mean(axis=0)[:-1], 0], likeness.std(axis=0) + 1e-3
    scale[-1] = 1
    standard, excess = (likeness - centre) / scale, np.expm1(delays)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        chances = expit(standard @ weights)
        likelihoods = 1 + chances * excess
        slope = (excess * chances * (1 - chances) / likelihoods) @ standard
        return weights @ weights / 2 - np.log(likelihoods).sum(), weights - slope

    weights = minimize(loss, np.array([1, 0, 0, -2]), jac=True, method="L-BFGS-B").x / scale
    weights[-1] -= weights @ centre
    return weights


def _weights_by_halves(
    seen: _Visits,
    groups: np.ndarray,
    commonness: np.ndarray,
    pairs: _Pairs,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the weights that tell a group's earlier and later part from the candidate pairs."""
    counts, order = np.bincount(groups), np.lexsort((seen.times, groups))
    cuts = counts.cumsum() - 1 - rng.integers(np.maximum(counts - 1, 1))
    halves = 2 * groups + (np.argsort(order) >= cuts[groups])
    looks, sizes = unit(group_sums(halves, seen.looks)), np.bincount(halves, seen.sizes)
    whole = np.flatnonzero(counts > 1)
    early, late = 2 * whole, 2 * whole + 1
    cosines = np.einsum("ij,ij->i", looks[early], looks[late])
    true = _likeness(cosines, 2 * commonness[whole], sizes[early], sizes[late])
    # Halves are smaller than groups, so the pairs are weighed until size alone says nothing.
    edges = np.quantile(true[:, 2], np.arange(1, 6) / 6)
    bins = [edges.searchsorted(each[:, 2]) for each in (true, pairs.likeness)]
    wanted, held = (np.bincount(each, minlength=6) / len(each) for each in bins)
    weights = np.r_[np.ones(len(true)), wanted[bins[1]] / held[bins[1]]]
    values, truth = np.r_[true, pairs.likeness], np.arange(len(weights)) < len(true)
    fitted = logistic(values, truth, weights)
    for _ in range(_DOUBTS):
        fitted = logistic(values, truth, weights * np.where(truth, 1, expit(-values @ fitted)))
    return fitted


def _join(groups: np.ndarray, pairs: _Pairs, chosen: np.ndarray) -> np.ndarray:
    """Return each visit's group after the chosen pairs have joined."""
    links = (np.ones(chosen.sum()), (pairs.first[chosen], pairs.second[chosen]))
    graph = sparse.coo_array(links, shape=(groups.max() + 1,) * 2)
    return connected_components(graph)[1].astype(np.intp)[groups]


def _calls(
    groups: np.ndarray, pairs: _Pairs, log_odds: np.ndarray, judged: np.ndarray
) -> list[Call]:
    """Return the close calls among the judged pairs, each once."""
    members = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum())
    close = np.flatnonzero(judged & (np.abs(log_odds) < _BEYOND_DOUBT))
    ends = np.sort([pairs.first[close], pairs.second[close]], axis=0).T
    ends, firsts = np.unique(ends, axis=0, return_index=True)
    return [
        Call(members[one], members[other], odds)
        for (one, other), odds in zip(ends, log_odds[close[firsts]], strict=True)
    ]
