"""A damaged file is reported, and costs nothing but its own part."""

import sqlite3
import time
from contextlib import closing

import pytest

from crosscam.errors import UnavailableError
from tests.camera.rows import on_disk, rows, traces
from tests.cluster.small_site import conditions, erase_id, search, started, stored


@pytest.fixture
def backup(crosscam, folder, tmp_path):
    """A backup of `folder`, which has sightings at both cameras, a search and an erasure."""
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(4)))
        site.admin.add_sightings("pier", rows(range(10, 13), camera="pier"))
        reply = search(site)
        site.admin.next_round(reply, confirm=reply.results)
        erase_id(site, 3)
        site.admin.site()  # Writes the model's record, as a served site does at its start.
    crosscam("backup", folder.path, tmp_path / "copy")
    return tmp_path / "copy"


def spoil(path, table):
    """Overwrite the first page of a table."""
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = ?", [table]
        ).fetchone()
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


def test_a_gallery_of_zero_bytes_is_damage_that_a_restore_mends(crosscam, folder, backup, command):
    folder.gallery_file("gate").write_bytes(b"")
    with started(folder) as site:
        assert "is damaged (it is empty)" in command(site, "status")
        assert "crosscam restore" in site.admin.cameras()[0].problem
        assert conditions(site) == {("damaged", "gate")}
        assert stored(site, "pier") == [10, 11, 12]
    printed = crosscam("backup", folder.path, backup.with_name("next"), status=1)
    assert "lost galleries of gate" in printed
    crosscam("restore", backup, folder.path)
    with started(folder) as site:
        assert stored(site) == [0, 1, 2]


@pytest.mark.parametrize("store", ["site", "erasures"])
@pytest.mark.parametrize("fault", ["damaged", "missing"])
def test_a_lasting_store_never_starts_empty(crosscam, folder, backup, store, fault):
    path = folder.cloud_dir / f"{store}.sqlite"
    path.unlink()
    if fault == "damaged":
        path.touch()
    with pytest.raises(UnavailableError, match=f"{path} is {fault}.*restore"), started(folder):
        pass
    assert f"{path} is {fault}" in crosscam("serve", folder.path, "--port", 0, status=1)
    assert path.name in crosscam("backup", folder.path, backup.with_name("next"), status=1)
    crosscam("restore", backup, folder.path)
    with started(folder) as site:
        assert site.admin.audit_entries()[-1].action == "erase"


def test_with_no_backup_a_site_can_start_its_users_again(crosscam, folder, backup):
    for path in folder.cloud_dir.glob("site.*"):
        path.unlink()
    crosscam("users", "recover", folder.path)
    with started(folder) as site:
        assert (site.admin.me().name, stored(site)) == ("admin", [0, 1, 2])


def test_a_damaged_page_in_the_audit_log_is_reported_and_lets_nothing_go_unaudited(folder, backup):
    spoil(folder.cloud_dir / "site.sqlite", "entries")
    with started(folder) as site:
        with pytest.raises(UnavailableError, match=r"site\.sqlite is damaged"):
            site.user("ann")
        assert [each.name for each in site.stores.users.accounts()] == ["admin"]
        assert conditions(site) == {("damaged", "site")}


def test_the_audit_command_does_not_call_a_blank_log_intact(crosscam, folder, backup):
    (folder.cloud_dir / "site.sqlite").write_bytes(b"")
    assert "is damaged" in crosscam("audit", "--site", folder.path, status=1)


def test_a_damaged_page_costs_a_round_only_its_own_camera(folder, backup):
    spoil(folder.gallery_file("pier"), "crops")
    with started(folder, cameras_of={"both": ("gate", "pier")}) as site:
        reply = search(site)
        assert ({each.id for each in reply.results}, reply.missing) == (
            {"s0", "s1", "s2"},
            ["pier"],
        )
        assert search(site).shares == {"gate": 3}
        assert conditions(site) == {("damaged", "pier")}


@pytest.mark.parametrize("table", [None, "inside"])
def test_damaged_searches_and_confirmations_stop_neither_a_start_nor_an_erasure(
    folder, backup, table
):
    for store, name in (("searches", "copies"), ("confirmations", "confirmed")):
        for side_file in folder.cloud_dir.glob(f"{store}.sqlite-*") if table is None else ():
            side_file.unlink()
        path = folder.cloud_dir / f"{store}.sqlite"
        spoil(path, name) if table else path.write_bytes(b"no database" * 1000)
    with started(folder) as site:
        assert erase_id(site, 2).erased == {"gate": 1}
        assert on_disk(folder.path, traces(rows([2]))) == []
        assert len(search(site).results) == 5
        assert conditions(site) == {("store_reset", "searches"), ("store_reset", "confirmations")}


def test_a_delete_does_not_wait_for_a_backup_and_leaves_no_trace_after_it(folder, backup):
    with started(folder) as site:
        with closing(sqlite3.connect(folder.gallery_file("gate"))) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM sightings")
            began = time.monotonic()
            assert erase_id(site, 2).erased == {"gate": 1}
            assert site.admin.add_sightings("gate", rows([7])).stored == 1
            assert time.monotonic() - began < 10
        site.camera("gate").expire()
        assert on_disk(folder.path, traces(rows([2]))) == []
