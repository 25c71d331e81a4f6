"""Guessing which visits show one object, for sites with no labels.

Visits that look alike are candidates. Among them, true pairs have the delays of real movement and
false ones have those of any two visits. That contrast shows how far likeness can be trusted, and
trusted pairs in turn show the movement. Pairs are then joined into objects.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from crosscam.arrays import unit
from crosscam.fitting.appearance import group_sums
from crosscam.fitting.sample import Sample
from crosscam.movement.clocks import corrected, find_clocks
from crosscam.movement.frequency import Counts, Grid
from crosscam.movement.passages import Passages

#: Each visit's candidates: the most alike among the visits nearest in time. The window keeps the
#: work linear in the sample.
_CANDIDATES = 32
_WINDOW = 4096
_BLOCK = 512
_ROUNDS = 4
#: The log-odds counted for two visits that are not even candidates.
_UNRELATED = -2.0


def guess_objects(
    sample: Sample, looks: np.ndarray, visits: np.ndarray, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Return an object number for each row of the sample."""
    sizes = np.bincount(visits)
    times = np.bincount(visits, sample.times) / sizes
    cameras = np.bincount(visits, sample.cameras).astype(np.intp) // sizes
    first, second, cosines, chance = _candidates(unit(group_sums(visits, looks)), times, rng)
    if not len(first):
        return visits

    def between(targets: np.ndarray, weights: np.ndarray) -> Passages:
        return Passages(
            first, cameras[first], cameras[targets], times[first], times[targets], weights
        )

    ones, count = np.ones(len(first)), len(sample.names)
    pairs, strangers = between(second, ones), between(chance, ones)
    crossing = pairs.sources != pairs.targets
    belief = _mutual_best(first, second, np.where(crossing, cosines, -2)) * 1.0
    evidence = np.column_stack([cosines, np.log(sizes[first] * sizes[second]), ~crossing, ones])
    log_odds = np.full(len(first), -np.inf)
    for _ in range(_ROUNDS):
        if not (likely := belief > 0.3).any():
            break
        clocks = find_clocks(_share_out(pairs, belief).take(likely), count)
        timing = _timing(corrected(pairs, clocks), corrected(strangers, clocks), belief, count)
        log_odds = _likeness(evidence, timing) + timing
        belief = expit(log_odds)
    return _join(len(sizes), first, second, log_odds)[visits]


def _candidates(
    looks: np.ndarray, times: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return pairs of visits with their cosines, and for each pair a chance partner."""
    order = np.argsort(times, kind="stable")
    looks, wanted = looks[order], min(_CANDIDATES, len(order) // 4)
    parts = []
    for start in range(0, len(order), _BLOCK):
        low, high = max(start - _WINDOW, 0), min(start + _BLOCK + _WINDOW, len(order))
        unlike = -looks[start : start + _BLOCK] @ looks[low:high].T
        own = np.arange(len(unlike))
        unlike[own, own + start - low] = np.inf
        best = np.argpartition(unlike, wanted, axis=1)[:, :wanted]
        cosines = -np.take_along_axis(unlike, best, axis=1).ravel()
        chance = rng.integers(low, high, best.size)
        parts.append(
            (order[own + start].repeat(wanted), order[best.ravel() + low], cosines, order[chance])
        )
    first, second, cosines, chance = map(np.concatenate, zip(*parts, strict=True))
    return first, second, cosines, chance


def _mutual_best(first: np.ndarray, second: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Return which pairs are, for both of their visits, one of the two most alike."""
    order = np.lexsort((-cosines, first))
    top = order[np.arange(len(order)) - first[order].searchsorted(first[order]) < 2]
    top = top[cosines[top] > -2]
    span, mutual = max(first.max(), second.max()) + 1, np.zeros(len(first), bool)
    mutual[top] = np.isin(first[top] * span + second[top], second[top] * span + first[top])
    return mutual


def _share_out(pairs: Passages, belief: np.ndarray) -> Passages:
    """Weigh pairs by belief, with at most 1 for all those from one visit."""
    return replace(
        pairs, weights=belief / np.maximum(np.bincount(pairs.objects, belief), 1)[pairs.objects]
    )


def _timing(pairs: Passages, strangers: Passages, belief: np.ndarray, count: int) -> np.ndarray:
    """Return the log of how much commoner each pair's delay is in movement than by chance.

    Each half of the pairs is judged by the other, so that no pair vouches for itself.
    """
    believed = _share_out(pairs, belief)
    grid = Grid.covering(believed.take(belief > 0.3), count)
    cells, chance = grid.cells(pairs), Counts(grid, strangers)
    by_chance = chance.estimate(6)[cells] / 2 + chance.site[cells[1]] / (2 * count)
    halves = ((pairs.source_times + pairs.target_times) // 600 % 2).astype(bool)
    moving = np.empty(len(pairs))
    for half in (halves, ~halves):
        counts = Counts(grid, believed.take(~half & (belief > 0.01)))
        table = counts.estimate(1.5) * 0.5 + counts.estimate(8) * 0.4 + counts.site * (0.1 / count)
        moving[half] = table[cells[0][half], cells[1][half]]
    return np.log(moving / by_chance + 0.02)


def _likeness(evidence: np.ndarray, timing: np.ndarray) -> np.ndarray:
    """Return the log-odds from likeness alone that best explain the pairs' delays."""
    standard = evidence / (evidence.std(axis=0) + (evidence.std(axis=0) == 0))
    standard[:, :-1] -= standard[:, :-1].mean(axis=0)
    some = np.s_[:: 1 + len(timing) // 200_000]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = standard[some] @ weights
        likelihood = log_expit(-odds) - log_expit(-odds - timing[some])
        slope = (expit(odds + timing[some]) - expit(odds)) @ standard[some]
        return weights @ weights / 2 - likelihood.sum(), weights - slope

    return standard @ minimize(loss, np.array([1, 0, 0, -2]), jac=True, method="L-BFGS-B").x


def _join(count: int, first: np.ndarray, second: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Merge groups of visits, likeliest pair first, where the mean log-odds between is positive."""
    hopeful = np.flatnonzero(log_odds > _UNRELATED)
    hopeful = hopeful[np.argsort(-log_odds[hopeful], kind="stable")]
    pairs = list(zip(*(x[hopeful].tolist() for x in (first, second, log_odds)), strict=True))
    gains: list[dict[int, float]] = [{} for _ in range(count)]
    for a, b, odds in reversed(pairs):
        gains[a][b] = gains[b][a] = odds - _UNRELATED
    group, members = list(range(count)), [[visit] for visit in range(count)]
    for a, b, odds in pairs:
        small, large = sorted((group[a], group[b]), key=lambda g: len(members[g]))
        if odds <= 0 or small == large:
            continue
        gain = sum(g for v in members[small] for w, g in gains[v].items() if group[w] == large)
        if gain + _UNRELATED * len(members[small]) * len(members[large]) > 0:
            for visit in members[small]:
                group[visit] = large
            members[large] += members[small]
    return np.array(group)
