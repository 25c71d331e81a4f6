"""An erasure means the same sightings for ever, and costs a start nothing once it is done."""

import shutil
import sqlite3
from dataclasses import replace

import pytest

from crosscam.camera.camera import Camera
from crosscam.errors import UnavailableError
from crosscam.site_folder import SiteFolder
from tests.camera.rows import on_disk, rows, traces
from tests.cluster.small_site import erase_id, erase_times, search, set_offset, started, stored


def test_a_new_clock_offset_does_not_move_an_erasure(crosscam, folder, tmp_path):
    kept = [0, 1, 5, 6, 7, 8, 9]
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(10)))
        crosscam("backup", folder.path, tmp_path / "copy")
        erase_times(site, 2, 4)
    set_offset(folder, 4)
    with started(folder) as site:
        assert stored(site) == kept
    crosscam("restore", tmp_path / "copy", folder.path, "--replace")
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(10)))
        assert stored(site) == kept


def test_a_camera_that_was_away_erases_what_was_meant_at_the_time(folder):
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(6)))
        site.offline.add("gate")
        assert erase_times(site, 0, 1).pending == ["gate"]
    set_offset(folder, 4)
    with started(folder) as site:
        assert stored(site) == [2, 3, 4, 5]


def test_an_erasure_finds_the_copies_that_were_made_under_another_offset(folder):
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(3)))
        assert "s2" in [result.id for result in search(site).results]
    set_offset(folder, 100)
    with started(folder) as site:
        assert erase_times(site, -98, -98).erased == {"gate": 1}
        assert on_disk(folder.path, traces(rows([2]))) == []


def test_a_start_repeats_only_the_erasures_that_a_gallery_lacks(
    crosscam, folder, tmp_path, monkeypatch
):
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(5)))
        erase_id(site, 1)
        crosscam("backup", folder.path, tmp_path / "copy")
        erase_id(site, 2)
    repeated, erase = [], Camera.erase

    def noting(camera, erasure, dry_run):
        repeated.extend(erasure.ids)
        return erase(camera, erasure, dry_run)

    monkeypatch.setattr(Camera, "erase", noting)
    with started(folder):
        assert repeated == []
    crosscam("restore", tmp_path / "copy", folder.path, "--replace")
    with started(folder) as site:
        assert (repeated, stored(site)) == (["s2"], [0, 3, 4])


def test_a_gallery_that_is_ahead_of_a_restored_ledger_misses_no_erasure(crosscam, folder, tmp_path):
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(5)))
        crosscam("backup", folder.path, tmp_path / "copy")
        erase_id(site, 1)
    shutil.rmtree(folder.cloud_dir)
    crosscam("restore", tmp_path / "copy", folder.path)
    with started(folder) as site:
        assert erase_id(site, 2).erased == {"gate": 1}
        assert stored(site) == [0, 3, 4]


def test_restored_confirmations_lose_what_was_erased_since(crosscam, folder, tmp_path):
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(3)))
        reply = search(site)
        site.admin.next_round(reply, confirm=reply.results)
        crosscam("backup", folder.path, tmp_path / "copy")
        erase_id(site, 2)
    (folder.cloud_dir / "confirmations.sqlite").unlink()
    crosscam("restore", tmp_path / "copy", folder.path)
    with started(folder) as site:
        assert [len(trail) for trail in site.stores.confirmations.trails()] == [
            3
        ]  # Of the query, s0, s1 and s2.


def test_a_start_s_retention_pass_does_not_read_what_it_keeps(folder, monkeypatch):
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(2000), images=False))
    steps, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection, statement = connect(*arguments, **options), [""]
        connection.set_trace_callback(statement.append)
        connection.set_progress_handler(lambda: steps.append(statement[-1]), 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    with started(folder):
        assert 0 < sum(each.startswith("SELECT seq, key, id, image_b") for each in steps) < 200


def test_a_camera_that_returns_with_an_older_gallery_catches_up(crosscam, folder, tmp_path, clock):
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(3)))
        crosscam("backup", folder.path, tmp_path / "copy")
        erase_id(site, 1)
        hosts = site.network.hosts
        hosts.by_name["gate"].configure(replace(hosts.roster, hosts={}))
        shutil.rmtree(folder.camera_dir("gate"))
        shutil.copytree(SiteFolder(tmp_path / "copy").camera_dir("gate"), folder.camera_dir("gate"))
        hosts.by_name["gate"].configure(hosts.roster)
        clock.run(61)
        site.housekeeper.deliver_erasures()
        assert stored(site) == [0, 2]


def test_a_gallery_that_starts_again_empty_shows_nothing_that_was_erased(folder):
    with started(folder) as site:
        site.admin.add_sightings("gate", rows(range(3)))
        erase_id(site, 1)
        hosts = site.network.hosts
        hosts.by_name["gate"].configure(replace(hosts.roster, hosts={}))
        shutil.rmtree(folder.camera_dir("gate"))
        folder.forget_gallery("gate")
        hosts.by_name["gate"].configure(hosts.roster)
        site.admin.add_sightings("gate", rows(range(3)))
        for look in (stored, search):
            with pytest.raises(UnavailableError, match="being erased"):
                look(site)
        site.housekeeper.deliver_erasures()
        assert stored(site) == [0, 2]
