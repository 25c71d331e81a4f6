"""Finding clocks that jumped or are offset, from the delays between cameras alone."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from crosscam.movement.frequency import column_widths, delay_edges, histogram
from crosscam.movement.model import Clock
from crosscam.movement.passages import Passages

#: The log-likelihood that a jump must gain.
_JUMP_COST = 14.0
_FEWEST_VISITS = 40
_MOST_PASSAGES = 20_000
#: The share of a camera's latest visits that each sweep compares all of them with. The first
#: takes few: among all, the visits on either side of a jump would vouch for themselves.
_SWEEPS = (0.3, 0.3, 1.0, 1.0)
_TRUE = Clock(jumps=np.empty(0), corrections=np.zeros(1))


def common_times(cameras: np.ndarray, times: np.ndarray, clocks: dict[int, Clock]) -> np.ndarray:
    """Return some cameras' times on the site's common clock."""
    times = times.copy()
    for camera, clock in clocks.items():
        times[cameras == camera] = clock.correct(times[cameras == camera])
    return times


def corrected(passages: Passages, clocks: dict[int, Clock]) -> Passages:
    """Return the passages on the site's common clock."""
    source_times = common_times(passages.sources, passages.source_times, clocks)
    target_times = common_times(passages.targets, passages.target_times, clocks)
    return replace(passages, source_times=source_times, target_times=target_times)


def find_clocks(passages: Passages, count: int) -> dict[int, Clock]:
    """Return a correction for each camera whose clock disagrees with the others'."""
    crossing = passages.take(passages.sources != passages.targets)
    leaving, arriving = (_group(cameras, count) for cameras in (crossing.sources, crossing.targets))
    source_times = crossing.source_times.copy()
    clocks: dict[int, Clock] = {}

    def settle(camera: int, clock: Clock) -> None:
        clocks[camera] = clock
        source_times[leaving[camera]] = clock.correct(crossing.source_times[leaving[camera]])

    def arrivals(camera: int) -> Passages:
        rows = arriving[camera][:: 1 + len(arriving[camera]) // _MOST_PASSAGES]
        return replace(crossing.take(rows), source_times=source_times[rows])

    cameras = [c for c in range(count) if crossing.weights[arriving[c]].sum() >= _FEWEST_VISITS]
    clocks.update(dict.fromkeys(cameras, _TRUE))
    # A wrong clock makes its neighbours look a little wrong, so the worst goes first.
    gains = {camera: _jumps(arrivals(camera), clocks[camera], _SWEEPS[0])[1] for camera in cameras}
    suspects = sorted((c for c in cameras if gains[c] > 0), key=lambda camera: -gains[camera])
    for share in _SWEEPS:
        for camera in suspects:
            settle(camera, _jumps(arrivals(camera), clocks[camera], share)[0])

    def offset(camera: int) -> float:
        seen = arrivals(camera)
        return _offset(clocks[camera].correct(seen.target_times) - seen.source_times, seen)

    for camera in sorted(cameras, key=lambda camera: -abs(offset(camera))):
        clock = clocks[camera]
        settle(camera, Clock(jumps=clock.jumps, corrections=clock.corrections - offset(camera)))
    return {camera: clock for camera, clock in clocks.items() if clock.corrections.any()}


def _group(cameras: np.ndarray, count: int) -> list[np.ndarray]:
    order = np.argsort(cameras, kind="stable")
    return np.split(order, cameras[order].searchsorted(np.arange(1, count)))


def _offset(delays: np.ndarray, seen: Passages) -> float:
    """Return how far ahead a clock is, or 0 unless its delays centre well away from zero."""
    middle = _median(delays, seen.weights)
    spread = _median(np.abs(delays - middle), seen.weights)
    return middle if abs(middle) > max(3 * spread, 120) else 0.0


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _jumps(seen: Passages, clock: Clock, share: float) -> tuple[Clock, float]:
    """Re-estimate a camera's jumps from the passages that end there; return their gain too."""
    times, visit = np.unique(seen.target_times, return_inverse=True)
    source = np.unique(seen.sources, return_inverse=True)[1]
    delays = clock.correct(seen.target_times) - seen.source_times
    trusted = seen.weights * (visit >= (1 - share) * len(times))
    centre = _median(delays, trusted)
    edges = centre + delay_edges(delays[trusted > 0] - centre, 96)
    widths = column_widths(edges)

    counts = histogram(source, edges.searchsorted(delays), trusted, (source.max() + 1, len(widths)))
    counts = gaussian_filter1d(counts, 1.2)
    density = counts / widths / (counts.sum(axis=1, keepdims=True) + 1)
    scale = _median(np.abs(delays - centre), trusted) + 1
    log_density = np.log(density + 0.003 / scale).astype(np.float32)

    shifts = _candidates(edges[density[:, 1:].argmax(axis=1)][source] - seen.delays, seen, scale)
    shifts = np.unique(np.r_[shifts, clock.corrections])
    columns = edges.searchsorted(seen.delays + shifts[:, None])
    fits = np.column_stack(
        [np.bincount(visit, row * seen.weights) for row in log_density[source, columns]]
    )
    path = _best_path(fits)
    gain = fits[np.arange(len(path)), path].sum() - fits.sum(axis=0).max()

    changes = np.flatnonzero(np.diff(path))
    if not len(changes):
        return _TRUE, 0.0
    jumps = (times[changes] + times[changes + 1]) / 2
    return Clock(jumps=jumps, corrections=shifts[path[np.r_[0, changes + 1]]]), gain


def _candidates(to_peak: np.ndarray, seen: Passages, scale: float) -> np.ndarray:
    """Return shifts worth trying: those that would bring most passages to their link's peak."""
    step = max(scale / 8, 2)
    shifts, group = np.unique(np.round(to_peak / step) * step, return_inverse=True)
    return shifts[np.argsort(-np.bincount(group, seen.weights))[:48]]


def _best_path(fits: np.ndarray) -> np.ndarray:
    """Choose a column for each row, for the largest sum less the cost of changes (Viterbi)."""
    totals = np.empty_like(fits)
    total = np.zeros(fits.shape[1])
    for row, fit in enumerate(fits):
        total = totals[row] = np.maximum(total, total.max() - _JUMP_COST) + fit
    best, bars = totals.argmax(axis=1), totals.max(axis=1) - _JUMP_COST
    path, column = np.empty(len(fits), np.intp), best[-1]
    for row in range(len(fits) - 1, -1, -1):
        if totals[row, column] < bars[row]:
            column = best[row]
        path[row] = column
    return path
