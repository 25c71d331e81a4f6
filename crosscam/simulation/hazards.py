"""What a real site's galleries hold besides passers-by."""

from dataclasses import astuple, replace

import numpy as np
from numpy.typing import NDArray

from crosscam.simulation.scenario import Hazard
from crosscam.simulation.streets import Streets
from crosscam.simulation.walkers import Traffic, walk

#: Each hazard adds this many sightings for each of the passers-by's.
SHARE = 0.25
#: False detections come in bursts, and look like a few things that many cameras see.
_KINDS_OF_CLUTTER = 12
_BURST, _BURST_S = 4, 40.0
#: One camera in this many has a fixture, whose picture changes this often.
_CAMERAS_A_FIXTURE = 3
_UNCHANGED_S = 1800.0
_SIGHTINGS_OF_STAFF = 500
#: Uneven cameras see between this share of those who pass them, and all.
_LEAST_SEEN = 0.05


def join(first: Traffic, second: Traffic) -> Traffic:
    """Return both, with the second's walkers and visits numbered on from the first's."""
    second = replace(
        second,
        walker=second.walker + first.walker.max(initial=-1) + 1,
        visit=second.visit + first.visit.max(initial=-1) + 1,
    )
    return Traffic(*map(np.concatenate, zip(astuple(first), astuple(second), strict=True)))


def seen_by_uneven_cameras(
    traffic: Traffic, cameras: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Return which sightings are left when most cameras miss many visits."""
    shares = rng.permutation(np.geomspace(_LEAST_SEEN, 1, cameras))
    return rng.random(traffic.visit.max() + 1)[traffic.visit] < shares[traffic.camera]


def extra(
    hazard: Hazard, streets: Streets, count: int, start: float, end: float, rng: np.random.Generator
) -> Traffic:
    """Return `count` sightings of staff, of fixtures, or else of false detections."""
    cameras, rows = len(streets.names), np.arange(count)
    if hazard is Hazard.STAFF:
        trips = walk(streets, count, start, end, rng)
        return replace(trips, walker=trips.walker % (1 + count // _SIGHTINGS_OF_STAFF))
    if hazard is Hazard.FIXTURES:
        places = rng.permutation(cameras)[::_CAMERAS_A_FIXTURE]
        fixture, time = rows % len(places), rng.uniform(start, end, count).round(2)
        period = ((time - start) // _UNCHANGED_S).astype(np.int64)
        return Traffic(fixture, period * len(places) + fixture, places[fixture], time)
    burst = rows // _BURST
    kind, camera = (rng.integers(most, size=count)[burst] for most in (_KINDS_OF_CLUTTER, cameras))
    time = rng.uniform(start, end, count)[burst] + rng.uniform(0, _BURST_S, count)
    return Traffic(kind, rows, camera, time.round(2))
