"""When a site fits itself, on a made-up clock."""

from collections import Counter

import pytest

from crosscam.cloud.models.schedule import PATIENCE_S, RETRY_S, Baseline, LagWatch, Schedule
from crosscam.config import SiteConfig
from crosscam.gallery.census import Census

TICK_S, HOUR, DAY = 10, 3600, 86_400


class Site:
    """Cameras that are only counts. Each fit ends in `outcome`."""

    def __init__(self, cameras="ab", outcome="accepted"):
        self.now, self.outcome, self.last, self.down = 0, outcome, None, set()
        self.held, self.fresh, self.stored_at, self.lag_s = Counter(), Counter(), {}, Counter()
        self.schedule, self.watch, self.lags = Schedule(), LagWatch(), {}
        self.configure(dict.fromkeys(cameras))

    def configure(self, cameras):
        self.config = SiteConfig(retention="forever", backbone="colour", cameras=cameras)

    def run(self, seconds, tick_s=TICK_S, **each_tick):
        """Store so many sightings at each tick. Return each fit's cause and the site's size."""
        fits = []
        for _ in range(int(seconds // tick_s)):
            self.now += tick_s
            self.held.update(each_tick)
            self.fresh.update(each_tick)
            self.stored_at |= dict.fromkeys(each_tick, self.now)
            cameras = {name: self.census(name) for name in self.config.cameras.keys() - self.down}
            self.watch.observe(self.now, cameras)
            self.lags = self.watch.steady | self.lags
            jumped = self.watch.jumped(self.lags)
            if cause := self.schedule.due(self.now, cameras, self.config, self.last, jumped):
                self.last = Baseline.of(cameras, self.config, self.now, self.outcome)
                self.lags, self.fresh = dict(self.watch.steady), Counter()
                fits.append((cause, self.held.total()))
        return fits

    def census(self, name):
        quiet_s = self.now - self.stored_at.get(name, -DAY)
        return Census(self.held[name], self.fresh[name], quiet_s, self.lag_s[name])

    def store(self, **counts):
        """Store one batch, and let it settle."""
        return self.run(TICK_S, **counts) + self.run(60)


@pytest.fixture
def fitted():
    site = Site()
    assert site.store(a=5000, b=5000) == [("first", 10_000)]
    return site


def test_a_site_fits_once_it_has_enough_and_again_once_it_has_grown():
    site = Site()
    assert site.store(a=700, b=700) + site.run(DAY, HOUR) == []
    assert site.store(a=300, b=300) == [("first", 2000)]
    assert site.store(a=150) == []
    assert site.store(b=150) == [("growth", 2300)]


def test_an_import_is_fitted_when_it_ends_and_a_long_one_a_few_times_on_the_way():
    site = Site()
    assert site.run(600, a=100, b=100) == []
    assert site.run(40) == [("first", 12_000)]

    site = Site()
    on_the_way = site.run(8 * HOUR, a=100, b=100)
    assert 2 <= len(on_the_way) <= 5
    assert site.run(DAY) == [("growth", 576_000)]


def test_an_import_that_ends_just_after_a_fit_is_fitted_again():
    site = Site()
    assert len(site.run(PATIENCE_S + 100, a=100, b=100)) == 1
    assert site.run(60) == [("growth", site.held.total())]


def test_a_declined_fit_is_repeated_only_after_more_growth():
    site = Site(outcome="declined")
    assert site.store(a=1000, b=1000) == [("first", 2000)]
    assert site.store(a=400) + site.run(DAY, HOUR) == []
    assert site.store(a=200) == [("growth", 2600)]


def test_a_failed_fit_is_repeated_after_a_rest():
    site = Site(outcome="failed")
    assert len(site.store(a=1000, b=1000) + site.run(RETRY_S - 100)) == 1
    assert site.run(100) == [("retry", 2000)]


def test_a_new_camera_counts_once_it_has_seen_something(fitted):
    fitted.configure(dict.fromkeys("abc"))
    assert fitted.store(c=20) == []
    assert fitted.store(c=100) == [("camera", 10_120)]


def test_a_fit_waits_a_while_for_a_camera_that_is_down_and_takes_it_in_later(fitted):
    fitted.down = {"b"}
    assert fitted.store(a=2000) == []
    assert [cause for cause, _ in fitted.run(PATIENCE_S)] == ["growth"]
    fitted.down = set()
    assert [cause for cause, _ in fitted.run(HOUR)] == ["camera"]


def test_an_old_model_is_fitted_again_only_if_something_has_arrived(fitted):
    assert fitted.run(30 * DAY, DAY) == []
    assert fitted.store(a=1) == [("age", 10_001)]
    assert fitted.store(a=1) + fitted.run(6 * DAY, DAY) == []


def test_a_site_whose_sightings_were_all_replaced_is_fitted_again(fitted):
    fitted.held.clear()
    assert fitted.store(a=2000, b=2000) == [("age", 4000)]


@pytest.mark.parametrize("jump_s", [-3200, 120, 365 * DAY])
def test_a_live_cameras_jump_brings_one_fit(fitted, jump_s):
    assert fitted.run(2 * HOUR, 60, a=1, b=1) == []
    fitted.lag_s["b"] = jump_s
    assert [cause for cause, _ in fitted.run(HOUR + 60, 60, a=1, b=1)] == ["clock"]
    assert fitted.run(5 * HOUR, 60, a=1, b=1) == []


def test_late_batches_and_old_footage_are_no_jump(fitted):
    fits = fitted.run(HOUR, 60, a=1, b=1)
    for minute in range(300):
        fitted.lag_s = Counter(a=600 * (minute % 5), b=DAY - 200 * minute)
        fits += fitted.run(60, 60, a=1, b=1)
    assert fits == []


def test_correcting_a_cameras_clock_brings_a_fit(fitted):
    fitted.configure({"a": {"clock_offset_s": 3200}, "b": {}})
    assert fitted.run(HOUR) == [("clock", 10_000)]
