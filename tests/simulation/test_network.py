import io

import numpy as np
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crosscam.errors import InputError
from crosscam.records.schema import embeddings
from crosscam.simulation.network import Content, Simulation
from crosscam.simulation.scenario import Hazard, Scenario
from crosscam.simulation.streets import lay_streets
from crosscam.simulation.walkers import walk


@pytest.mark.parametrize("content", Content)
def test_the_seed_decides_everything(content):
    def table(seed):
        scenario = Scenario(sightings=60, train_sightings=30, queries=2, seed=seed)
        return Simulation(scenario).table(content)

    assert table(1).equals(table(1))
    assert not table(1).equals(table(2))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 60), st.integers(100, 900), st.integers(0, 300), st.integers(0, 99))
def test_splits_have_the_asked_sizes_and_share_no_walker(cameras, sightings, train, seed):
    scenario = Scenario(cameras, sightings, 1.0, train, queries=2, seed=seed, dimension=8)
    table = Simulation(scenario).table()
    part = {name: table.filter(pc.field("split") == name) for name in ("train", "query", "gallery")}

    assert [len(rows) for rows in part.values()] == [train, 2, sightings]
    assert len(table["id"].unique()) == len(table)
    assert not set(part["train"]["identity"]) & set(part["gallery"]["identity"])
    for query in part["query"].to_pylist():
        same = part["gallery"].filter(pc.field("identity") == query["identity"])
        assert set(same["camera"].to_pylist()) - {query["camera"]}


@pytest.mark.parametrize("cameras", [2, 3, 17, 200])
def test_every_junction_can_be_reached(cameras):
    neighbours = lay_streets(cameras, np.random.default_rng(cameras)).neighbours
    junction, street = np.nonzero(neighbours >= 0)
    graph = coo_array((np.ones(len(junction)), (junction, neighbours[junction, street])))
    assert connected_components(graph, connection="strong")[0] == 1


def test_traffic_is_as_the_benchmarks_state():
    rng = np.random.default_rng(0)
    traffic = walk(lay_streets(100, rng), 60_000, 0, 7 * 86_400, rng)
    walkers, visits = len(np.unique(traffic.walker)), len(np.unique(traffic.visit))
    returns = np.sum((np.diff(traffic.time) > 3600) & (np.diff(traffic.walker) == 0))

    assert len(traffic.time) / visits == pytest.approx(3, abs=0.1)
    assert visits / (walkers + returns) == pytest.approx(8, abs=0.3)
    assert returns / walkers == pytest.approx(0.1, abs=0.02)


def test_embeddings_are_closest_within_a_visit_then_within_a_walker():
    table = Simulation(Scenario(cameras=30, sightings=1500, train_sightings=0)).table()
    cosines = embeddings(table) @ embeddings(table).T
    np.fill_diagonal(cosines, np.nan)
    same, own = (
        table[c].to_numpy()[:, None] == table[c].to_numpy() for c in ("identity", "camera")
    )
    groups = (same & own, same & ~own, ~same & own, ~same & ~own)
    means = [np.nanmean(cosines[group]) for group in groups]
    assert means == sorted(means, reverse=True)


@pytest.mark.parametrize("hazard", Hazard)
def test_a_hazard_changes_only_what_it_is_about(hazard):
    def rows(*hazards):
        scenario = Scenario(9, 2000, train_sightings=0, dimension=8, hazards=frozenset(hazards))
        table = Simulation(scenario).table().select(["camera", "time", "identity"])
        return {tuple(row.values()) for row in table.to_pylist()}

    plain, changed = rows(), rows(hazard)
    cameras, _, identities = zip(*(changed - plain or changed), strict=True)
    if hazard is Hazard.UNEVEN:
        assert changed < plain
        assert max(map(cameras.count, set(cameras))) > 8 * min(map(cameras.count, set(cameras)))
    else:
        assert len(changed - plain) == pytest.approx(len(plain) / 4, rel=0.02)
        assert plain < changed
        assert len(set(cameras)) == (3 if hazard is Hazard.FIXTURES else 9)
        assert (None in identities) == (hazard is not Hazard.STAFF)
        assert len(set(identities)) <= 2


def test_crops_are_small_jpegs():
    table = Simulation(Scenario(sightings=60, train_sightings=0, queries=1)).table(Content.CROPS)
    image = Image.open(io.BytesIO(table["image"][0].as_py()))
    assert (image.format, image.size) == ("JPEG", (64, 128))
    assert 2500 < pc.mean(pc.binary_length(table["image"])).as_py() < 3500


@pytest.mark.parametrize("setting", [{"cameras": 1}, {"hours": float("nan")}, {"seed": -1}])
def test_an_impossible_scenario_is_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        Scenario(**setting)


def test_a_firmer_heading_takes_walkers_further():
    def metres(**settings):
        simulation = Simulation(Scenario(100, 3000, train_sightings=0, queries=0, **settings))
        places = simulation.streets.positions[simulation.traffic.camera]
        _, firsts, counts = np.unique(simulation.traffic.walker, True, return_counts=True)
        return np.linalg.norm(places[firsts + counts - 1] - places[firsts], axis=1).mean()

    assert metres(heading=0) < metres() < metres(heading=6)
