"""What release 0.1.0 stored opens whole. `format_1/write.py` says what the stores hold."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from crosscam.access.audit import verify
from crosscam.site_folder import SiteFolder
from tests.camera.rows import rows
from tests.cluster.small_site import DAY_S, set_offset, started, stored

KEPT = [number for number in range(30) if number not in (5, 10, 11, 12, 20, 21)]


@pytest.fixture
def old(crosscam, tmp_path):
    with tarfile.open(Path(__file__).parent / "format_1" / "stores.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = SiteFolder(tmp_path / "site")
    crosscam("users", "recover", folder.path)
    return folder


def test_a_site_opens_whole_and_finishes_its_erasures(old):
    with started(old) as site:
        assert site.admin.add_sightings("gate", rows(range(31), images=False)).stored == 1
        assert stored(site) == [*KEPT, 30]
        assert [case.title for case in site.admin.cases()] == ["Kept"]
        assert verify(site.admin.audit_entries())[0] > 5
        assert len(site.stores.confirmations.trails()) == 1


def test_old_erasures_keep_their_meaning_under_a_new_offset(crosscam, old, tmp_path):
    set_offset(old, 104)
    with started(old) as site:
        before = stored(site)
    assert [number for number in before if number < 20] == KEPT[:16]
    set_offset(old, 93)
    crosscam("restore", tmp_path / "backup", old.path, "--replace")
    with started(old) as site:
        assert stored(site) == before


def test_a_backup_restores_to_a_new_folder_and_expires_in_time(crosscam, old, tmp_path, clock):
    new = SiteFolder(tmp_path / "new")
    crosscam("restore", tmp_path / "backup", new.path)
    crosscam("users", "recover", new.path)
    with started(new) as site:
        assert stored(site) == list(range(30))
        clock.run(31 * DAY_S)
    with started(new) as site:
        assert stored(site) == []


def test_an_upgrade_that_fails_halfway_changes_nothing(old):
    def layout(statement="SELECT 1"):
        with closing(sqlite3.connect(old.gallery_file("gate"))) as db:
            db.execute(statement)
            version = db.execute("PRAGMA user_version").fetchone()
            return version, db.execute("SELECT sql FROM sqlite_schema").fetchall()

    before = layout("CREATE TABLE notes (in_the_way)")
    with started(old) as site:
        assert not site.admin.cameras()[0].healthy
    assert layout() == before
    layout("DROP TABLE notes")
    with started(old) as site:
        assert stored(site) == KEPT
