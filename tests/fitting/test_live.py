"""Fitting as a site does: on its own gallery, with no labels and with all that is in it."""

from functools import cache

import numpy as np
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import summarise
from crosscam.evaluation.runner import Runner
from crosscam.evaluation.trials import Trial
from crosscam.fitting.fit import fit
from crosscam.fitting.objects import Call, Objects
from crosscam.records.schema import embedding_column, seconds, time_column
from crosscam.records.tables import read_table
from crosscam.simulation.network import Simulation
from crosscam.simulation.scenario import Hazard, Scenario
from tests.streets import ranker


def measured(dataset, model, budget=None):
    runner, trial = Runner(dataset, model), Trial(label="", budget=budget)
    outcomes = [runner.outcome(trial, query) for query in dataset.answerable()]
    return summarise(outcomes, budget or dataset.budget)


def live(dataset, **settings):
    return ranker(dataset.gallery.drop_columns("identity"), **settings)


@cache
def simulated(*hazards):
    scenario = Scenario(8, 4000, 4, 0, 60, seed=5, dimension=64, hazards=frozenset(hazards))
    return Dataset.of(Simulation(scenario).table())


@cache
def clean_model():
    return live(simulated())


def test_false_detections_spoil_neither_markets_ranking_nor_its_clocks(shared):
    table = read_table(shared / "data/market1501-newsite.parquet")
    dataset = Dataset.of(table).with_queries(200)
    model = live(dataset, without=["dacm"])
    assert measured(dataset, model).mAP > 78
    worst, *others = model.clocks
    assert (worst.camera, len(others) <= 2) == ("c6", True)
    assert worst.offset_s == pytest.approx(-3200, abs=100)
    assert worst.since - seconds(table).min() == pytest.approx(3500, abs=200)


def test_vehicles_that_look_alike_are_found_when_they_return(shared):
    table = read_table(shared / "data/veri776-movement.parquet")
    table, rng = table.filter(pc.field("split") == "gallery"), np.random.default_rng(2)
    vehicle = table["identity"].combine_chunks().dictionary_encode().indices.to_numpy()
    looks = rng.normal(size=(40, 64))[rng.integers(40, size=200)] + 0.6 * rng.normal(size=(200, 64))
    crops = looks[vehicle] + 1.1 * rng.normal(size=(len(table), 64))
    table = table.append_column("embedding", embedding_column(crops.astype(np.float32)))
    asked = rng.random(len(table)) < 0.1
    dataset = Dataset(table.slice(0, 0), table.filter(asked), table.filter(~asked))
    assert measured(dataset.with_queries(80), live(dataset), budget=4).mAP > 96


@pytest.mark.parametrize("hazards", [tuple(set(Hazard) - {Hazard.UNEVEN}), (Hazard.UNEVEN,)])
def test_hazards_cost_little_and_blame_no_clock(hazards):
    dataset = simulated(*hazards)
    model = live(dataset)
    assert (model.clocks, model.check.passed) == ([], True)
    assert measured(dataset, model).mAP > measured(simulated(), clean_model()).mAP - 6


def test_the_check_prefers_what_true_labels_prefer():
    dataset, whole = simulated(), clean_model()
    gallery = dataset.gallery.drop_columns("identity").sort_by("time")
    small = ranker(gallery.slice(0, 700))
    assert measured(dataset, small).mAP < measured(dataset, whole).mAP
    assert ranker(gallery, current=small).check.passed
    assert not ranker(gallery.slice(0, 1500), current=whole).check.passed


def test_too_little_to_calibrate_on_gives_a_model_that_only_ranks():
    dataset = simulated()
    model = fit(dataset.gallery.drop_columns("identity").sort_by("time")[:700], without=["dacm"])
    done = Runner(dataset, model).testbed.start(0).next_round()
    assert {match.probability for match in done.matches} == {None}
    assert (done.remaining, done.likely_remaining) == (None, None)
    assert measured(dataset, model).mAP > measured(dataset, None).mAP


def test_times_that_show_no_movement_give_no_probabilities(monkeypatch):
    monkeypatch.setattr("crosscam.fitting.calibration._FEWEST_GUESSED", 1)
    gallery = simulated().gallery.drop_columns("identity")
    times = time_column(np.random.default_rng(0).permutation(seconds(gallery)))
    gallery = gallery.set_column(gallery.column_names.index("time"), "time", times)
    assert not fit(gallery, without=["dacm"]).calibrated


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(0, 5), st.floats(0.1, 4), st.floats(-4, 0), st.integers(0, 99))
def test_a_draw_of_the_doubts_keeps_the_visit_and_nothing_unrelated(visit, joined, missed, seed):
    first, second, third = np.arange(6).reshape(3, 2)
    calls = [Call(first, second, joined), Call(second, third, missed)]
    objects = Objects(np.array([0, 0, 0, 0, 1, 1, 2]), calls)
    same, sure = objects.draw(visit, np.random.default_rng(seed))
    assert {visit, visit ^ 1} <= set(sure) <= set(same) <= set(range(6))
