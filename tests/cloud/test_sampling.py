import numpy as np
import pytest

from crosscam.cloud.sampling import plan
from crosscam.gallery.census import SLOT_S, Activity
from crosscam.site_model import ClockFault

START, HOUR, DAY = 1_800_000_000.0, 3600.0, 86_400.0


def traffic(count, seed, start=START, days=6):
    return np.sort(start + np.random.default_rng(seed).random(count) * days * DAY)


def draw(times, limit, clocks=()):
    """Return the times that each camera would give."""
    activity = {
        name: Activity(*np.unique((own // SLOT_S).astype(int), return_counts=True))
        for name, own in times.items()
    }
    drawn = {}
    for name, stretches in plan(activity, limit, clocks).items():
        own = times[name]
        parts = [
            own[(own >= each.start) & (own < each.end)][::-1][: each.most] for each in stretches
        ]
        drawn[name] = np.sort(np.concatenate([[], *parts]))
    assert sum(map(len, drawn.values())) <= limit
    return drawn


def windows(times):
    return np.split(times, np.flatnonzero(np.diff(times) > HOUR) + 1)


def accompanied(times, others):
    """The share of `times` that are within five minutes of one of `others`."""
    return np.mean(np.abs(times[:, None] - others[::5]).min(axis=1) < 300)


@pytest.fixture
def even():
    return {f"c{number}": traffic(30_000, number) for number in range(6)}


def test_a_site_that_fits_the_limit_gives_everything(even):
    drawn = draw(even | {"empty": np.empty(0)}, 180_000)
    assert all(np.array_equal(drawn[name], even[name]) for name in even)


def test_cameras_give_all_they_saw_in_shared_windows_over_the_whole_history(even):
    drawn = draw(even, 12_000)
    parts = windows(drawn["c0"])

    assert sum(map(len, drawn.values())) > 11_500
    assert len(parts) >= 6
    assert parts[0][0] < START + DAY
    assert parts[-1][-1] == even["c0"][-1]
    assert len({int(part[0] % DAY // (4 * HOUR)) for part in parts}) >= 3
    for part in parts:
        assert part[-1] - part[0] > HOUR / 2
        assert np.count_nonzero((even["c0"] >= part[0]) & (even["c0"] <= part[-1])) == len(part)
    assert all(accompanied(own, drawn["c0"]) > 0.95 for own in drawn.values())


def test_a_very_busy_camera_does_not_crowd_out_the_rest(even):
    drawn = draw(even | {"busy": traffic(3_000_000, 9)}, 12_000)
    assert len(drawn["busy"]) <= 6000
    assert min(map(len, drawn.values())) > 1000
    assert accompanied(drawn["busy"], drawn["c0"]) > 0.95


def test_a_camera_whose_clock_is_years_off_still_gives_its_share(even):
    drawn = draw(even | {"lost": traffic(30_000, 9, start=0)}, 14_000)
    assert min(map(len, drawn.values())) > 1600


@pytest.mark.parametrize("since", [None, START + 3 * DAY])
def test_a_known_clock_fault_moves_that_cameras_windows(even, since):
    true = even["c5"]
    shown = true + 2 * HOUR * (true >= (since or 0))
    drawn = draw(
        even | {"c5": shown}, 12_000, [ClockFault(camera="c5", offset_s=7200, since=since)]
    )
    assert accompanied(true[np.isin(shown, drawn["c5"])], drawn["c0"]) > 0.95


def test_a_camera_that_was_added_late_is_in_the_sample(even):
    drawn = draw(even | {"new": traffic(300, 9, start=START + 5.9 * DAY, days=0.1)}, 12_000)
    assert len(drawn["new"]) > 100
