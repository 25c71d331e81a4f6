import pytest

from crosscam.evaluation.dataset import Dataset
from crosscam.simulation.network import Simulation
from crosscam.simulation.scenario import Scenario


@pytest.fixture(scope="session")
def simulated_table():
    scenario = Scenario(6, 600, hours=1, train_sightings=1200, queries=12, dimension=32, noise=1.4)
    return Simulation(scenario).table()


@pytest.fixture(scope="session")
def dataset(simulated_table):
    return Dataset.of(simulated_table)


@pytest.fixture(scope="session")
def model(dataset):
    from crosscam.fitting.fit import fit

    return fit(dataset.train)
