"""The paper's splits and scores."""

from collections import Counter

import numpy as np
import pytest

from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.planning.shares import log_shares
from crosscam.search.strategy import Strategy
from tests.streets import fitted, granted, streets


@pytest.fixture(scope="module")
def cameras():
    return LocalCameras.from_table(streets().gallery, fitted())


def shares_taken(cameras, rounds, **settings):
    search = Search.start(streets().query(0, **settings), cameras, fitted())
    return Counter(ref.camera for ref in granted(search.advance(rounds)))


def test_an_even_split_gives_each_camera_its_share(cameras):
    taken = shares_taken(cameras, 1, strategy=Strategy(name="pattern-ce"), budget=72)
    assert taken == dict.fromkeys(cameras.names(), 3)


def test_fractions_are_carried_so_that_nobody_starves(cameras):
    taken = shares_taken(cameras, 24, strategy=Strategy(name="pattern-ce"), budget=5)
    assert taken == dict.fromkeys(cameras.names(), 5)


def test_uploads_follow_the_shares_of_equation_9(cameras):
    strategy = Strategy(name="oc", gamma0=2)
    sizes = {name: len(gallery.index) for name, gallery in cameras.galleries.items()}
    shares = np.exp(log_shares(fitted(), strategy, streets().query(0).camera, None, sizes))[0]
    taken = shares_taken(cameras, 10, strategy=strategy)
    assert shares.max() > 2 * shares.min()
    assert [taken[name] for name in sizes] == pytest.approx(240 * shares, abs=1)


def test_equation_9_survives_huge_galleries_and_gamma1_cancels():
    sizes, camera = dict.fromkeys(fitted().cameras, 10**9), fitted().cameras[0]
    one, other = (
        log_shares(fitted(), Strategy(name="oc", gamma1=gamma1), camera, np.array([60.0]), sizes)
        for gamma1 in (0.01, 5)
    )
    assert np.exp(one).sum() == pytest.approx(1)
    assert one == pytest.approx(other)


@pytest.mark.parametrize("name", ["oe", "st-reid"])
def test_movement_improves_each_cameras_order(cameras, name):
    def recall(name):
        return streets().first_round_recall(fitted(), cameras, strategy=Strategy(name=name))

    assert recall(name) > recall("pattern-ce")
