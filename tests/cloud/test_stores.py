"""Several processes of the cloud over one set of files."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from crosscam.access.roles import User
from crosscam.cloud.stores.stores import Stores
from crosscam.cloud.users import Users
from crosscam.errors import DamagedError
from crosscam.monitoring.events import BrowseEvent
from crosscam.site_folder import SiteFolder
from tests.cluster.test_damage import spoil

ADMIN, ANN = User(name="admin", role="admin"), User(name="ann", role="operator")


@pytest.fixture
def two(tmp_path):
    return Stores(SiteFolder(tmp_path)), Stores(SiteFolder(tmp_path))


def test_turns_lose_no_update(two):
    def add_one(stores):
        with stores.turn():
            stores.searches.notes["n"] = str(int(stores.searches.notes.get("n", 0)) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, two * 100))
    assert two[0].searches.notes["n"] == "200"


def test_a_change_whose_commit_fails_leaves_no_audit_entry(two):
    first, second = two
    with pytest.raises(sqlite3.IntegrityError), first.database.writing() as sql:
        Users(first).add(ADMIN, ANN)
        sql.execute("PRAGMA defer_foreign_keys = ON")
        sql.execute("INSERT INTO held VALUES ('no such case', '', '', 0)")
    assert (second.users.accounts(), second.audit.entries()) == ([], [])
    Users(first).add(ADMIN, ANN)
    assert (len(second.users.accounts()), len(second.audit.entries())) == (1, 1)


def test_a_store_that_one_starts_again_is_the_store_of_all(two, tmp_path):
    first, second = two
    spoil(tmp_path / "cloud" / "searches.sqlite", "totals")
    with pytest.raises(DamagedError):
        first.count(BrowseEvent(crops=1, bytes_up=0))
    for stores in (first, second, first):
        stores.count(BrowseEvent(crops=1, bytes_up=0))
    for stores in (second, Stores(SiteFolder(tmp_path))):
        totals = {each.name: each.samples for each in stores.searches.totals.snapshot().families}
        assert totals["crosscam_uploaded_crops"][0].value == 3


def test_a_clock_step_that_one_has_met_is_known_to_all_and_ended_for_all(two, clock):
    first, second = two
    first.begin_run()
    clock.step(-7200)
    first.clock().wall_stamp()
    clock.step(7200)
    assert second.clock().wall_cutoff(60) < second.clock().wall_stamp() - 7200
    assert second.clock().status().step_s == pytest.approx(7200, abs=1)
    second.clock().trust()
    assert first.clock().status().step_s == 0
