"""The scenario of the search benchmarks. It was fixed before any tuning: do not change it.

Seven days of history on 512 cameras. A walker is seen by about 8 cameras on a trip, about 3
times at each, and one in ten returns hours later somewhere else (`crosscam.simulation.walkers`).
Appearance alone has a rank-1 of about 60%. One earlier day of other walkers
is there to fit on.
"""

from dataclasses import replace

from crosscam.simulation.scenario import Scenario

CITY = Scenario(
    cameras=512,
    sightings=2_000_000,
    hours=7 * 24,
    train_sightings=285_000,
    queries=1_000,
    seed=4,
    dimension=256,
    noise=1.0,
)
BUDGET = 24


def one_day(cameras: int) -> Scenario:
    """Return a day of a site with the traffic that each of the city's cameras has."""
    day = CITY.train_sightings * cameras // CITY.cameras
    return replace(CITY, cameras=cameras, sightings=day, hours=24, train_sightings=day, queries=100)
