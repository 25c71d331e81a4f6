"""A wrong clock expires nothing early. The site keeps sightings for 30 days."""

import pytest

from crosscam.camera.removed import expire_unused
from crosscam.errors import NotFoundError
from tests.camera.rows import on_disk, rows, traces
from tests.cluster.small_site import DAY_S, conditions, search, started, stored
from tests.waiting import wait_until


def swept(site):
    """Run the expiry that a site runs every minute, and return what it leaves."""
    site.camera("gate").expire()
    site.housekeeper.expire()
    return stored(site)


@pytest.fixture
def recorded(folder, clock):
    with started(folder) as site:
        site.admin.add_sightings("gate", rows([1]))
    return folder


@pytest.mark.parametrize("step_days", [40, -40])
def test_a_step_while_running_changes_no_sighting_s_age(recorded, clock, step_days):
    with started(recorded) as site:
        clock.step(step_days * DAY_S)
        assert [each.id for each in site.admin.recent_sightings("gate")] == ["s1"]
        site.camera("gate").expire()
        assert stored(site) == [1]
        assert conditions(site) == {("clock_stepped", "head")}
        clock.run(2 * DAY_S)
        site.admin.add_sightings("gate", rows([2]))
        assert (swept(site), conditions(site)) == ([1, 2], set())
    with started(recorded) as site:
        clock.run(27.9 * DAY_S)
        assert (swept(site), conditions(site)) == ([1, 2], set())
        clock.run(0.2 * DAY_S)
        assert swept(site) == [2]


def test_correcting_a_slow_clock_costs_the_cloud_no_search_and_no_confirmation(folder, clock):
    with started(folder) as site:
        clock.step(-40 * DAY_S)
        site.admin.add_sightings("gate", rows(range(3)))
        reply = search(site)
        site.admin.next_round(reply, confirm=reply.results)
        swept(site)
        clock.step(40 * DAY_S)
        assert swept(site) == [0, 1, 2]
        assert len(site.admin.get_search(reply.search_id).results) == 3
        assert len(site.stores.confirmations.trails()) == 1


def test_a_search_outlives_a_step_that_is_undone_before_the_next_expiry(recorded, clock):
    with started(recorded) as site:
        clock.step(-40 * DAY_S)
        reply = search(site, 1)
        clock.step(40 * DAY_S)
        swept(site)
        assert site.admin.get_search(reply.search_id).results


def test_the_cloud_holds_its_confirmations_after_a_long_gap(recorded, clock):
    with started(recorded) as site:
        reply = search(site, 1)
        site.admin.next_round(reply, confirm=reply.results)
        swept(site)
    clock.step(40 * DAY_S)
    with started(recorded) as site:
        swept(site)
        assert len(site.stores.confirmations.trails()) == 1
        clock.run(1.1 * DAY_S)
        swept(site)
        assert site.stores.confirmations.trails() == []


def test_a_long_gap_is_held_for_a_day_of_running_and_then_counts(recorded, clock):
    clock.step(40 * DAY_S)
    with started(recorded) as site:
        assert stored(site) == [1]
        assert conditions(site) == {("expiry_held", "head")}
        site.admin.add_sightings("gate", rows([2]))
        clock.run(0.6 * DAY_S)
        swept(site)
    clock.step(0.9 * DAY_S)
    with started(recorded) as site:
        clock.run(0.3 * DAY_S)
        assert swept(site) == [1, 2]
        clock.run(0.2 * DAY_S)
        assert (swept(site), conditions(site)) == ([2], set())
        clock.run(28.1 * DAY_S)
        assert swept(site) == []


def test_a_hold_does_not_keep_what_would_expire_without_the_gap(recorded, clock):
    with started(recorded):
        clock.run(29.9 * DAY_S)
    clock.step(3 * DAY_S)
    with started(recorded) as site:
        assert stored(site) == [1]
        clock.run(0.2 * DAY_S)
        assert swept(site) == []


@pytest.mark.parametrize("running", [True, False])
def test_correcting_the_clock_during_a_hold_undoes_the_gap(recorded, clock, running):
    clock.step(40 * DAY_S)
    with started(recorded):
        clock.step(-40 * DAY_S * running)
    clock.step(-40 * DAY_S * (not running))
    with started(recorded) as site:
        clock.run(2 * DAY_S)
        assert swept(site) == [1]


def test_an_admin_ends_a_hold(recorded, clock, command):
    clock.step(40 * DAY_S)
    with started(recorded) as site:
        assert stored(site) == [1]
        assert "off for 40.0 days" in command(site, "status")
        with pytest.raises(NotFoundError, match="edge"):
            site.admin.trust_clock("edge")
        command(site, "clock", "trust")
        assert site.admin.audit_entries()[-1].action == "trust clock"
        wait_until(lambda: stored(site) == [], timeout_s=10)
        assert conditions(site) == set()


def test_a_site_that_keeps_everything_holds_nothing(recorded, clock):
    recorded.config_file.write_text(recorded.config_file.read_text().replace("30 days", "forever"))
    clock.step(40 * DAY_S)
    with started(recorded) as site:
        assert conditions(site) == set()


def test_a_removed_camera_s_gallery_has_the_same_protection(recorded, clock):
    from crosscam.retention import Uptime

    def kept_after(run, days):
        expire_unused(recorded, [], 30 * DAY_S, Uptime(run, days * DAY_S))
        return bool(on_disk(recorded.cameras_dir, traces(rows([1]))))

    assert kept_after("first", 0)
    clock.step(40 * DAY_S)
    assert kept_after("first", 0)
    clock.run(2 * DAY_S)
    assert kept_after("first", 2)
    clock.step(40 * DAY_S)
    assert kept_after("second", 0)
    clock.run(1.1 * DAY_S)
    assert not kept_after("second", 1.1)
