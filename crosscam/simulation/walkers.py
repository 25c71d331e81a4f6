"""Who passes which camera, and when."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crosscam.simulation.scenario import HEADING
from crosscam.simulation.streets import Streets

JUNCTIONS_ON_A_TRIP = 9
MISSED_VISITS = 0.11
SIGHTINGS_IN_A_VISIT = 3
RETURNING = 0.1
RETURN_AFTER_H = (2.0, 10.0)
PACE_M_S = 1.35
PAUSING = 0.12
PAUSE_S = 45.0
#: Relative traffic in each hour of the UTC day.
RHYTHM = np.array(
    [2, 1, 1, 1, 1, 2, 5, 10, 14, 11, 9, 10, 12, 11, 9, 10, 12, 14, 12, 9, 7, 5, 4, 3]
)


@dataclass(frozen=True)
class Traffic:
    """Sightings in the order of walker, then time. Every array has one value a sighting."""

    walker: NDArray[np.int64]
    visit: NDArray[np.int64]
    camera: NDArray[np.int64]
    time: NDArray[np.float64]


def walk(
    streets: Streets,
    sightings: int,
    start: float,
    end: float,
    rng: np.random.Generator,
    junctions: int | None = None,
    firmness: float = HEADING,
) -> Traffic:
    """Return exactly `sightings` sightings of walkers who set out between two UTC times.

    `firmness` is `Scenario.heading`.
    """
    junctions = junctions or min(JUNCTIONS_ON_A_TRIP, len(streets.names))
    walkers = 20 + 2 * sightings // (junctions * SIGHTINGS_IN_A_VISIT)
    pace = PACE_M_S * rng.lognormal(0, 0.17, walkers)
    departure = _departures(walkers, start, end, rng)

    returning = np.flatnonzero(rng.random(walkers) < RETURNING)
    second_departure = departure[returning] + 3600 * rng.uniform(*RETURN_AFTER_H, len(returning))
    in_time = second_departure < end
    walker = np.concatenate([np.arange(walkers), returning[in_time]])
    departure = np.concatenate([departure, second_departure[in_time]])
    trips = np.argsort(walker, kind="stable")
    walker, departure = walker[trips], departure[trips]

    lengths = 2 + rng.poisson(junctions - 2, len(walker))
    route, elapsed = _routes(streets, pace[walker], int(lengths.max()), firmness, rng)
    seen = np.arange(route.shape[1]) < lengths[:, None]
    trip, step = np.nonzero(seen & (rng.random(route.shape) > MISSED_VISITS))

    counts = 1 + rng.poisson(SIGHTINGS_IN_A_VISIT - 1, len(trip))
    visit = np.repeat(np.arange(len(trip)), counts)
    in_view_s = 8 / pace[walker[trip]]
    time = (departure[trip] + elapsed[trip, step])[visit]
    time += in_view_s[visit] * rng.uniform(-0.5, 0.5, len(visit))
    kept = np.lexsort((time, visit))[:sightings]
    visit = visit[kept]
    return Traffic(walker[trip][visit], visit, route[trip, step][visit], time[kept].round(2))


def _departures(
    walkers: int, start: float, end: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    edges = np.linspace(start, end, 4097)
    traffic = RHYTHM[(edges[:-1] // 3600 % 24).astype(int)]
    cumulative = np.concatenate([[0], np.cumsum(traffic)])
    return np.interp(rng.uniform(0, cumulative[-1], walkers), cumulative, edges)


def _routes(
    streets: Streets,
    pace: NDArray[np.float64],
    steps: int,
    firmness: float,
    rng: np.random.Generator,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return (trips, steps) junctions, and the seconds from setting out to each.

    Walkers favour appealing streets and their own heading, and turn back only at a dead end.
    """
    trips = np.arange(len(pace))
    offsets = streets.positions[streets.neighbours] - streets.positions[:, None]
    metres = np.maximum(np.linalg.norm(offsets, axis=2), 1e-9)
    bearings = offsets / metres[..., None]
    busy = streets.appeal.sum(axis=1)
    angle = rng.uniform(0, 2 * np.pi, len(trips))
    heading = np.column_stack([np.cos(angle), np.sin(angle)])

    route = np.empty((len(trips), steps), np.int64)
    elapsed = np.zeros((len(trips), steps))
    route[:, 0] = rng.choice(len(busy), len(trips), p=busy / busy.sum())
    previous = route[:, 0]
    for step in range(1, steps):
        here = route[:, step - 1]
        liking = streets.appeal[here] * np.exp(
            firmness * np.einsum("tsx,tx->ts", bearings[here], heading)
        )
        liking[streets.neighbours[here] == previous[:, None]] *= 1e-6
        street = np.argmax(liking / rng.exponential(size=liking.shape), axis=1)
        walking = metres[here, street] / pace * rng.lognormal(0, 0.06, len(trips))
        pause = (rng.random(len(trips)) < PAUSING) * PAUSE_S * rng.lognormal(0, 1.1, len(trips))
        route[:, step] = streets.neighbours[here, street]
        elapsed[:, step] = elapsed[:, step - 1] + walking + pause
        previous = here
    return route, elapsed
