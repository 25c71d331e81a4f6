"""Waves: which cameras and times to ask first, and how to widen to all of them.

0. The cameras and times at which DaCM expects the target, given the trail.
1. The cameras most linked to the trail, for four times as long as a trip lasts.
2. Every camera, for as long as objects take to return.
3. Everything.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosscam.movement.model import Movement
from crosscam.search.messages import ALWAYS, Span
from crosscam.search.probe import Probe, Waypoint
from crosscam.site_model import SiteModel

EVERY_CAMERA_WAVE = 2
LAST_WAVE = 3
#: The first wave asks at most this share of the cameras, or twice as many as `_FEWEST` or as the
#: budget has crops. It asks all on a site with no more.
_SHARE = 1 / 8
_FEWEST = 16
#: It leaves out where the chance is under this share of an even spread over a trip and `_FEWEST`
#: cameras, or the budget: before it has a trail, when it needs only leads, and then with one.
_UNLIKELY = (0.05, 0.02)
#: No waypoint is trusted more than this to make the forecasts of those before it needless.
_SUREST = 0.8
#: Added to both ends of wave 0's times, to score visits whole; and around the trail's own visits.
_VISIT_S, _OWN_VISIT_S = 10.0, 60.0
#: Scoring this many sightings costs no more than uploading one crop does.
SCORES_A_CROP = 2_000


class Wave(NamedTuple):
    """See `Ask` for `reach` and `focus`."""

    cameras: Sequence[str]
    reach: Span | None
    focus: dict[str, Span]


class _Pull(NamedTuple):
    """How much a trail points to each camera of the model, and between which common times."""

    shares: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, count: int, targets: np.ndarray, links: "_Pull", otherwise: Span) -> "_Pull":
        """Sum up the pull of some links on their `targets`."""
        shares = np.bincount(targets, links.shares, count + 1)
        shares[-1] = 0
        starts, ends = (
            np.where(shares > 0, sign * np.inf, end)
            for sign, end in zip((1, -1), otherwise, strict=True)
        )
        np.minimum.at(starts, targets, links.starts)
        np.maximum.at(ends, targets, links.ends)
        return cls(shares, starts, ends)


def small_gallery(cameras: int, budget: int) -> int:
    """Return the size up to which a gallery is cheap enough to score whole."""
    return SCORES_A_CROP * max(budget, _FEWEST) // max(cameras, 1)


def everything(cameras: Sequence[str]) -> Wave:
    return Wave(cameras, ALWAYS, dict.fromkeys(cameras, ALWAYS))


def plan(
    model: SiteModel,
    probe: Probe,
    cameras: Sequence[str],
    wave: int,
    budget: int,
    expected: Span | None,
) -> Wave:
    """Return the part of `cameras` that a wave covers."""
    movement = model.movement
    if not movement:
        return everything(cameras)
    if not probe.waypoints:
        return Wave(cameras, ALWAYS, {})
    fewest = max(budget, _FEWEST)
    limit = max(2 * fewest, int(len(cameras) * _SHARE)) * (2 if wave == 1 else 1)
    if wave == 0 and probe.stage != "photo-trail" and len(cameras) > limit:
        pull = _expected(movement, probe, fewest)
        # The first look takes at most half of the wave, and the trail adds to it.
        limit = limit if len(probe.waypoints) > 1 else limit // 2
    else:
        pull = _linked(movement, probe, movement.trip_s * (4 if wave == 1 else 1))
    focus = _focus(model, movement, pull, cameras, limit)
    if wave == LAST_WAVE or probe.stage == "photo-trail":
        return Wave(cameras, ALWAYS, focus)
    if wave == EVERY_CAMERA_WAVE:
        start, end = _hull(probe.waypoints, max(movement.return_s, 8 * movement.trip_s))
        corrections = np.concatenate([[0], *(c.corrections for c in movement.clocks.values())])
        start, end = start - corrections.max(), end - corrections.min()
        expected = expected or (start, end)
        return Wave(cameras, (min(start, expected[0]), max(end, expected[1])), focus)
    start, end = _hull(probe.waypoints[:1], movement.trip_s)
    if expected and not start <= sum(expected) / 2 <= end:
        return Wave(cameras, expected, focus)
    return Wave(list(focus), expected, focus)


def _hull(waypoints: Sequence[Waypoint], margin_s: float) -> Span:
    times = [waypoint.time for waypoint in waypoints]
    return min(times) - margin_s, max(times) + margin_s


def _linked(movement: Movement, probe: Probe, margin_s: float) -> _Pull:
    """Return the pull of every link from the waypoints, within `margin_s` of each."""
    cameras, times, weights = probe.route()
    fans = movement.fans[cameras]
    at, places = (fans < len(movement.links)).nonzero()
    rows = fans[at, places]
    links = _Pull(weights[at] * movement.shares[rows], times[at] - margin_s, times[at] + margin_s)
    return _Pull.of(movement.count, movement.targets[rows], links, _hull(probe.waypoints, margin_s))


def _expected(movement: Movement, probe: Probe, fewest: int) -> _Pull:
    """Return the pull of the links and delays at which DaCM expects the target during its trip."""
    cameras, times, weights = probe.route()
    fans = movement.fans[cameras]
    trip = movement.columns(np.array([-movement.trip_s, movement.trip_s]))
    low, high = trip.clip(1, len(movement.edges) - 1)
    edges = movement.edges[low - 1 : high + 1]
    densities = movement.densities(cameras, times, weights, fans)[..., low : high + 1]
    densities *= _latest(times, weights, movement.middles[low : high + 1])[:, None]
    likely = densities > _UNLIKELY[len(cameras) > 1] / (movement.trip_s * fewest)
    at, places = (likely.any(axis=2) & (fans < len(movement.links))).nonzero()
    likely, shares = likely[at, places], densities[at, places] @ np.diff(edges)
    first, last = edges[likely.argmax(axis=1)], edges[-1 - likely[:, ::-1].argmax(axis=1)]
    # The trail's own visits are asked for whatever is expected.
    links = _Pull(
        np.r_[shares, np.ones(len(times))],
        np.r_[times[at] + first - _VISIT_S, times - _OWN_VISIT_S],
        np.r_[times[at] + last + _VISIT_S, times + _OWN_VISIT_S],
    )
    targets = np.r_[movement.targets[fans[at, places]], cameras]
    return _Pull.of(movement.count, targets, links, _hull(probe.waypoints, movement.trip_s))


def _latest(times: np.ndarray, weights: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """Return the chance that each waypoint is the target's last before each delay from it."""
    apart = (times - times[:, None])[..., None]
    between = (apart * delays > 0) & (np.abs(apart) < np.abs(delays))
    passed = np.log1p(-np.minimum(weights, _SUREST)) @ between
    return (weights[:, None] * np.exp(passed)).astype(np.float32)


def _focus(
    model: SiteModel, movement: Movement, pull: _Pull, cameras: Sequence[str], limit: int
) -> dict[str, Span]:
    """Return the cameras that are pulled at most, each with its times on its own clock."""
    numbers, (shares, starts, ends) = model.numbers(cameras), pull
    # Nothing is known against a camera that the model has not seen.
    unknown, shares = numbers == movement.count, shares[numbers]
    chosen = np.argsort(-shares, kind="stable")[:limit]
    if len(cameras) <= limit or not pull.shares.any():
        chosen = np.arange(len(cameras))
    else:
        chosen = np.r_[chosen[shares[chosen] > 0], np.flatnonzero(unknown)]
    for camera, clock in movement.clocks.items():
        starts[camera] -= clock.corrections.max()
        ends[camera] -= clock.corrections.min()
    spans = zip(starts[numbers[chosen]].tolist(), ends[numbers[chosen]].tolist(), strict=True)
    return dict(zip([cameras[place] for place in chosen.tolist()], spans, strict=True))
