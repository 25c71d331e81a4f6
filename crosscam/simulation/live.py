"""Walkers who go on for a day after a simulation's history, drawn as their time comes."""

from collections.abc import Iterator
from dataclasses import astuple
from functools import cache

import numpy as np
import pyarrow as pa

from crosscam.records.schema import time_column
from crosscam.simulation import hazards
from crosscam.simulation.crops import Look, dress
from crosscam.simulation.network import Simulation
from crosscam.simulation.walkers import SIGHTINGS_IN_A_VISIT, Traffic, walk

HOURS = 24
#: Everyone sets out within this long before the start, or later.
HEAD_START_S = 360.0
#: More than anyone passes in a day.
_JUNCTIONS = 2000
_MOST_AN_HOUR = 10_000


class LiveWalkers:
    """Passers-by at the simulation's rate, and regulars, numbered from 0, who never stop.

    Attributes:
        traffic: All of their sightings, in order of time. A sighting's id is `id_of` its row.
    """

    def __init__(self, simulation: Simulation, start: float, regulars: int) -> None:
        scenario, streets = simulation.scenario, simulation.streets
        self.names, self._seed = streets.names, scenario.seed
        rng, first = np.random.default_rng([scenario.seed, *b"live"]), -HEAD_START_S
        rows = regulars * _JUNCTIONS * SIGHTINGS_IN_A_VISIT
        staying = walk(streets, rows, first, first + 60, rng, _JUNCTIONS)
        rows = int(HOURS * min(scenario.sightings / scenario.hours, _MOST_AN_HOUR))
        passing = walk(streets, rows, first, HOURS * 3600, rng)
        both = hazards.join(_take(staying, staying.walker < regulars), passing)
        both = _take(both, np.argsort(both.time, kind="stable"))
        self.traffic = Traffic(both.walker, both.visit, both.camera, both.time + start)
        self._scene, self._look = cache(simulation.scene), cache(self._dress)
        self._given = 0

    @staticmethod
    def id_of(row: int) -> str:
        return f"live-{row:07d}"

    def visits_of(self, walker: int) -> Iterator[np.ndarray]:
        """Yield the rows of each of a walker's visits."""
        rows = np.flatnonzero(self.traffic.walker == walker)
        for visit in np.unique(self.traffic.visit[rows]):
            yield rows[self.traffic.visit[rows] == visit]

    def until(self, time: float) -> Iterator[tuple[str, pa.Table]]:
        """Yield each camera's new crops, up to this time."""
        traffic, end = self.traffic, int(self.traffic.time.searchsorted(time, "right"))
        new, self._given = np.arange(self._given, end), max(self._given, end)
        for camera in np.unique(traffic.camera[new]).tolist():
            rows, scene = new[traffic.camera[new] == camera], self._scene(camera)
            walkers, visits = traffic.walker[rows].tolist(), traffic.visit[rows].tolist()
            columns = {
                "id": [self.id_of(row) for row in rows],
                "time": time_column(traffic.time[rows]),
                "image": [
                    scene.photograph(self._look(walker), from_behind=visit % 2 == 1)
                    for walker, visit in zip(walkers, visits, strict=True)
                ],
            }
            yield self.names[camera], pa.table(columns)

    def _dress(self, walker: int) -> Look:
        return dress(np.random.default_rng([self._seed, walker, *b"live look"]))


def _take(traffic: Traffic, rows: np.ndarray) -> Traffic:
    return Traffic(*(column[rows] for column in astuple(traffic)))
