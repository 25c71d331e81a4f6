"""DaCM that is told where the target came from."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.fitting.onward import ForecasterFit
from crosscam.movement.forecast import EDGES, shapes
from crosscam.movement.frequency import Grid
from crosscam.movement.routes import History, Routes

COUNT = 6


@cache
def ring():
    """Walkers go either way round a ring, each taking either 20 s or 80 s between cameras."""
    rng, walkers = np.random.default_rng(0), 150
    way, pace = rng.choice([-1, 1], (walkers, 1)), rng.choice([20, 80], (walkers, 1))
    cameras = (rng.integers(COUNT, size=(walkers, 1)) + way * np.arange(5)) % COUNT
    times = rng.uniform(0, 1e5, (walkers, 1)) + (pace * rng.normal(1, 0.05, (walkers, 5))).cumsum(1)
    routes = Routes.of(np.arange(walkers).repeat(5), cameras.ravel(), times.ravel())
    return Grid.covering(routes.passages(rng), COUNT), routes, np.arange(walkers) < 40


def after(fit, cameras, times):
    """Return the chances that the next visit is at camera 3, and that it is within 40 s."""
    links = ring()[0]
    history = History.along(np.array(cameras), np.array(times, float), np.ones(len(times), bool))
    expected = fit.forecaster.expect(links, history)[-1]
    expected /= expected.sum()
    there = links.targets[links.fans[cameras[-1]]] == 3
    return expected[there].sum(), expected[:, : EDGES.searchsorted(40)].sum()


@pytest.mark.parametrize(
    ("settings", "heading", "pace"),
    [
        ({}, True, True),
        ({"without": ["earlier-cameras"]}, False, True),
        ({"without": ["pace"]}, True, False),
        ({"two_cameras": True}, True, False),
        ({"without": ["dacm"]}, False, False),
    ],
)
def test_each_input_tells_what_it_should(settings, heading, pace, monkeypatch):
    monkeypatch.setattr("crosscam.movement.training._EPOCHS", 40)
    fit = ForecasterFit(*ring(), gaps=False, **settings)
    towards, quick = after(fit, [1, 2], [0, 20])
    away, _ = after(fit, [3, 2], [0, 20])
    _, slow = after(fit, [1, 2], [0, 80])
    assert towards - away > 0.7 if heading else abs(towards - away) < 0.1
    assert quick - slow > 0.7 if pace else abs(quick - slow) < 0.1


def test_its_size_is_linear_in_the_cameras():
    small, large = (sum(map(np.prod, shapes(count, 48).values())) for count in (100, 1000))
    assert large < 10 * small


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.booleans(), min_size=1, max_size=8))
def test_a_history_holds_the_latest_sure_visits_before_its_own(sure):
    places = np.arange(len(sure))
    history = History.along(places, places**2.0, np.array(sure))
    for place, cameras, delays in zip(places, history.cameras, history.delays, strict=True):
        known = [place, *[each for each in places[:place][::-1] if sure[each]][:2]]
        assert cameras.tolist() == [*known, -1, -1][:3]
        assert delays.tolist() == [*-np.diff(np.square(known)), 0, 0][:2]
