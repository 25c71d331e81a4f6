import numpy as np

from crosscam.records.schema import seconds
from crosscam.records.validation import validate
from crosscam.simulation.live import HOURS, LiveWalkers
from crosscam.simulation.network import Simulation
from crosscam.simulation.scenario import Scenario

START = 1_800_000_000.0


def test_regulars_walk_all_day_and_each_crop_comes_once_at_its_time():
    walkers = LiveWalkers(Simulation(Scenario(cameras=4, sightings=300)), START, regulars=6)
    for regular in range(6):
        times = walkers.traffic.time[walkers.traffic.walker == regular]
        assert times[0] < START and times[-1] > START + HOURS * 3600 / 2
    ids = []
    for since, until in [(-np.inf, START), (START, START + 60), (START + 60, START + 60)]:
        for camera, table in walkers.until(until):
            times = seconds(validate(table, camera=camera).strict())
            assert since - 1e-3 < times.min() and times.max() < until + 1e-3
            ids += table["id"].to_pylist()
    due = (walkers.traffic.time <= START + 60).sum()
    assert sorted(ids) == [walkers.id_of(row) for row in range(due)]
