"""Waves: which cameras and times to ask first, and how to widen to all of them.

0. The cameras most linked to the trail, for as long as a trip lasts.
1. Twice as many, for four times as long.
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
#: The first wave asks this share of the cameras, half of them before it has a trail. That half
#: is at least this many, and one for each crop of the budget.
_SHARE = 1 / 8
_FEWEST = 16
#: Scoring this many sightings costs no more than uploading one crop does.
SCORES_A_CROP = 2_000


class Wave(NamedTuple):
    """See `Ask` for `reach` and `focus`."""

    cameras: Sequence[str]
    reach: Span | None
    focus: dict[str, Span]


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
    focus = _focus(model, movement, probe, cameras, max(budget, _FEWEST), widened=wave == 1)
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


def _focus(
    model: SiteModel,
    movement: Movement,
    probe: Probe,
    cameras: Sequence[str],
    fewest: int,
    widened: bool,
) -> dict[str, Span]:
    """Return the cameras that the waypoints point to, each with the times that they point to."""
    limit = max(2 * fewest, int(len(cameras) * _SHARE)) * (2 if widened else 1)
    margin_s = movement.trip_s * (4 if widened else 1)
    pull = np.zeros(movement.count + 1)
    starts, ends = np.full(len(pull), np.inf), np.full(len(pull), -np.inf)
    for place, waypoint in enumerate(probe.waypoints):
        links = movement.outgoing(waypoint.camera)
        targets, shares = movement.targets[links], movement.shares[links]
        pull[targets] += waypoint.weight * shares
        starts[targets] = np.minimum(starts[targets], waypoint.time - margin_s)
        ends[targets] = np.maximum(ends[targets], waypoint.time + margin_s)
        if place == 0 and probe.stage != "photo-trail":
            # The first look takes half of the wave, and the trail adds to it.
            first_look = limit // 2
            pull[targets[np.argsort(-shares, kind="stable")[:first_look]]] += len(probe.waypoints)
            limit = limit if len(probe.waypoints) > 1 else first_look

    numbers = model.numbers(cameras)
    chosen = np.argsort(-pull[numbers], kind="stable")[:limit]
    if len(cameras) <= limit or not pull.any():
        chosen = np.arange(len(cameras))
    else:
        # Nothing is known against a camera that the model has not seen.
        chosen = np.r_[chosen[pull[numbers[chosen]] > 0], np.flatnonzero(numbers == movement.count)]
    unlinked = np.isinf(starts)
    starts[unlinked], ends[unlinked] = _hull(probe.waypoints, margin_s)
    for camera, clock in movement.clocks.items():
        starts[camera] -= clock.corrections.max()
        ends[camera] -= clock.corrections.min()
    spans = zip(starts[numbers[chosen]].tolist(), ends[numbers[chosen]].tolist(), strict=True)
    return dict(zip([cameras[place] for place in chosen.tolist()], spans, strict=True))
