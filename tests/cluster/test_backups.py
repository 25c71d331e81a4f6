import shutil
from datetime import datetime

from crosscam.camera.messages import Erasure
from crosscam.camera.removed import erase_unused, expire_closed
from crosscam.client.site_models import EraseRequest
from crosscam.client.wire import SightingRef
from crosscam.config import CameraConfig
from crosscam.site_folder import SiteFolder
from tests.camera.rows import on_disk, opened, rows, traces
from tests.local_site import LocalSite


def sizes(folder):
    with opened(folder, "gate") as gate, opened(folder, "pier") as pier:
        return len(gate.gallery.index), len(pier.gallery.index)


def test_restore_puts_back_what_is_missing_and_replaces_only_on_request(crosscam, folder, tmp_path):
    with opened(folder, "gate") as gate, opened(folder, "pier") as pier:
        gate.add(rows(range(5)))
        pier.add(rows(range(3), camera="pier"))
        crosscam("backup", folder.path, tmp_path / "copy")
        gate.add(rows([9]))
    folder.token_file.write_text("newer")
    shutil.rmtree(folder.camera_dir("pier"))
    assert "Kept 1" in crosscam("restore", tmp_path / "copy", folder.path)
    assert sizes(folder) == (6, 3)
    crosscam("restore", tmp_path / "copy", folder.path, "--replace")
    assert (sizes(folder), folder.token_file.read_text()) == ((5, 3), "newer")
    assert "no erasure after" in crosscam("restore", tmp_path / "copy", tmp_path / "elsewhere")
    assert sizes(SiteFolder(tmp_path / "elsewhere")) == (5, 3)


def test_refusals(crosscam, folder, tmp_path):
    assert "exists already" in crosscam("backup", folder.path, tmp_path, status=1)
    assert "outside" in crosscam("backup", folder.path, folder.path / "copy", status=1)
    assert "not a whole backup" in crosscam("restore", folder.path, tmp_path / "new", status=1)
    folder.establish("gate", CameraConfig())
    assert "lost galleries of gate" in crosscam("backup", folder.path, tmp_path / "a", status=1)
    crosscam("camera", "add", folder.path, "far", "--node", "edge-1")
    assert "--address" in crosscam("backup", folder.path, tmp_path / "b", status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "site"]


def test_a_restored_backup_does_not_bring_erased_sightings_back(crosscam, folder, tmp_path):
    with LocalSite(folder, truth=None) as site:
        site.admin.add_sightings("gate", rows(range(5)))
        crosscam("backup", folder.path, tmp_path / "copy")
        site.admin.erase(EraseRequest(sightings=[SightingRef(camera="gate", id="s2")]))
    crosscam("restore", tmp_path / "copy", folder.path, "--replace")
    with LocalSite(folder, truth=None) as site:
        site.housekeeper.deliver_erasures()
        assert [each.id for each in site.admin.recent_sightings("gate")] == ["s4", "s3", "s1", "s0"]
        assert on_disk(folder.path, traces(rows([2]))) == []


def test_backups_and_erasures_reach_a_removed_camera(crosscam, folder, tmp_path):
    crosscam("camera", "add", folder.path, "yard", "--zone", "Asia/Tokyo", "--clock-offset", 100)
    with LocalSite(folder, truth=None) as site:
        site.admin.add_sightings("yard", rows(range(5), camera="yard"))
    crosscam("camera", "remove", folder.path, "yard")
    third = datetime(2025, 6, 16, 0, 5, 2)  # START + 2 s, in Tokyo and on a corrected clock

    with LocalSite(folder, truth=None) as site:
        request = EraseRequest(camera="yard", start=third, end=third)
        assert site.admin.erase(request).erased == {"yard": 1}
    assert on_disk(folder.path, traces(rows([2]))) == []

    crosscam("backup", folder.path, tmp_path / "copy")
    crosscam("restore", tmp_path / "copy", tmp_path / "new")
    crosscam("camera", "add", tmp_path / "new", "yard")
    with opened(SiteFolder(tmp_path / "new"), "yard") as yard:
        assert len(yard.gallery.index) == 4


def test_an_index_is_not_backed_up_and_does_not_outlast_its_store(crosscam, folder, tmp_path):
    def indexes(site):
        return sorted(path.suffix for path in site.rglob("gallery.*") if "sqlite" not in path.name)

    def index_both():
        sizes(folder)
        assert indexes(folder.path) == [".records"] * 2 + [".vectors"] * 2

    index_both()
    crosscam("backup", folder.path, tmp_path / "copy")
    crosscam("restore", tmp_path / "copy", folder.path, "--replace")
    assert indexes(tmp_path / "copy") == indexes(folder.path) == []

    index_both()
    folder.gallery_file("gate").unlink()
    folder.gallery_file("pier").unlink()
    expire_closed(folder.camera_dir("gate"), 1000, None)
    erase_unused(folder.gallery_file("pier"), 0, Erasure(ids=("s0",)), dry_run=False)
    assert indexes(folder.path) == []

    index_both()
    for camera in ("gate", "pier"):
        folder.gallery_file(camera).write_bytes(b"")
        expire_closed(folder.camera_dir(camera), 1000, None)
    assert indexes(folder.path) == []


def test_a_removed_camera_s_node_that_is_gone_stops_no_backup(crosscam, folder, tmp_path):
    folder.establish("far", CameraConfig(node="edge-1"))
    assert "not found: far" in crosscam("backup", folder.path, tmp_path / "copy")
    with LocalSite(folder, truth=None) as site:
        request = EraseRequest(sightings=[SightingRef(camera="far", id="s1")])
        assert site.admin.erase(request).pending == ["far"]
