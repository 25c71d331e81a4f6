import numpy as np
import pytest

from crosscam.evaluation.metrics import (
    Interval,
    Outcome,
    calibration_counts,
    match_ranks,
    summarise,
)


def test_the_target_on_the_querys_own_camera_takes_no_rank():
    same = np.array([True, False, True, True, False, True])
    elsewhere = np.array([False, False, True, False, True, True])
    assert match_ranks(same, elsewhere).tolist() == [2, 4]


def test_mtn_is_a_mean_over_pairs_and_map_over_queries():
    one = Outcome(np.array([1, 1, 4]), np.array([1, 2, 12]))
    other = Outcome(np.array([2]), np.array([5]))
    metrics = summarise([one, other], budget=3)

    assert metrics.mTN == metrics.mTN_own_free == 2
    assert metrics.mAP == pytest.approx(100 * ((1 + 1 + 3 / 12) / 3 + 1 / 5) / 2)
    assert metrics.rank == {1: 50, 5: 100, 10: 100}
    assert metrics.recall[:4] == [50, 75, 75, 100]
    assert metrics.mpR is None


def test_precise_ranks():
    outcomes = [Outcome(np.array([1]), desired_rank=rank) for rank in (1, 3, 8, 20)]
    metrics = summarise(outcomes, budget=30)
    assert (metrics.pR, metrics.mpR, metrics.mAP) == ({1: 25, 5: 50, 10: 75}, 8, None)


def test_calibration_pools_results_into_bands():
    counts = calibration_counts(np.array([1.0, 0.95, 0.9, 0.0]), np.array([1, 0, 1, 0], bool))
    bands = summarise([Outcome(np.array([1]), calibration=counts)] * 2, budget=1).calibration
    assert [(b.low, b.results, b.true_share) for b in bands] == [
        (0, 2, 0),
        (0.8, 2, 1),
        (0.9, 4, 0.5),
    ]
    assert bands[-1].mean_probability == pytest.approx(0.975)


def test_an_interval_is_students():
    assert Interval.of(np.array([1.0, 2, 3])).within == pytest.approx(4.303 / 3**0.5, abs=1e-3)
    assert Interval.of(np.array([1.0])) == Interval(mean=1)
