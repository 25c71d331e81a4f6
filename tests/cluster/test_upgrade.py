"""What release 0.1.0 stored opens whole. `format_1/write.py` says what the stores hold."""

import shutil
import sqlite3
import tarfile
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import pytest

from crosscam.access.audit import verify
from crosscam.errors import ConflictError
from crosscam.site_database import FILE_NAME, FORMAT_1, open_site_database
from crosscam.site_folder import SiteFolder
from tests.camera.rows import rows
from tests.cluster.small_site import DAY_S, set_offset, started, stored

KEPT = [number for number in range(30) if number not in (5, 10, 11, 12, 20, 21)]


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).parent / "format_1" / "stores.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return SiteFolder(tmp_path / "site")


@pytest.fixture
def old(crosscam, released):
    crosscam("users", "recover", released.path)
    return released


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


def tables(cloud):
    found = {}
    for file, names in FORMAT_1.items():
        path = cloud / (FILE_NAME if (cloud / FILE_NAME).exists() else file)
        with closing(sqlite3.connect(path)) as db:
            found |= {name: db.execute(f"SELECT * FROM {name}").fetchall() for name in names}
    return found


class Killed(BaseException):
    pass


def test_users_cases_and_the_audit_log_are_joined_whole_wherever_a_kill_falls(released, tmp_path):
    def interrupted(step):
        def run(*arguments, **options):
            if next(steps) == 0:
                raise Killed
            return step(*arguments, **options)

        return run

    before = tables(released.cloud_dir)
    assert all(before.values())
    for allowed in count():
        cloud = shutil.copytree(released.cloud_dir, tmp_path / f"cloud{allowed}")
        steps = count(allowed, -1)
        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for owner, name in ((Path, "unlink"), (Path, "replace"), (sqlite3, "connect")):
                patch.setattr(owner, name, interrupted(getattr(owner, name)))
            open_site_database(cloud).close()
        open_site_database(cloud).close()
        assert tables(cloud) == before
        assert not [path for name in FORMAT_1 for path in cloud.glob(f"{name}*")]
        if next(steps) >= 0:
            break
    assert allowed > 10


def test_the_files_of_an_earlier_release_that_still_runs_are_left_alone(released):
    with closing(sqlite3.connect(released.cloud_dir / "cases.sqlite")) as running:
        running.execute("SELECT * FROM cases").fetchall()
        with pytest.raises(ConflictError, match="stop the site first"):
            open_site_database(released.cloud_dir)
    assert all((released.cloud_dir / name).exists() for name in FORMAT_1)


def test_old_files_never_replace_the_joined_one_and_are_never_dropped(crosscam, old, tmp_path):
    crosscam("restore", tmp_path / "backup", old.path)
    assert not (old.cloud_dir / "audit.sqlite").exists()
    shutil.copy(tmp_path / "backup/cloud/audit.sqlite", old.cloud_dir)
    assert "has both site.sqlite and" in crosscam("users", "recover", old.path, status=1)
    (old.cloud_dir / FILE_NAME).unlink()
    crosscam("restore", tmp_path / "backup", old.path)
    crosscam("users", "recover", old.path)
    with started(old) as site:
        assert verify(site.admin.audit_entries())[0] > 1
