"""An erasure takes its visits' video, and nothing brings that back."""

import shutil
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from crosscam import site_file
from crosscam.client.site_models import EraseRequest
from crosscam.client.wire import SightingRef
from crosscam.clips.store import ClipStore
from crosscam.errors import NotFoundError, UnavailableError
from crosscam.records.validation import validate
from crosscam.site_folder import SiteFolder
from tests.clips.footage import START, START_S, colours_on_disk, sighting_of
from tests.clips.stock import Visit, segments_of, store_visit
from tests.ingest.scenes import BLUE, GREEN, RED, film
from tests.local_site import LocalSite


@pytest.fixture
def footage(tmp_path, detector):
    """Green comes soon after red has left, so they share a part of their video."""
    path = film(tmp_path / "a.mp4", [(2, RED), (7.5, GREEN), (22, BLUE)], 27)
    return path, "--camera", "a", "--start", START


def erase(site, sighting_id, **options):
    ref = SightingRef(camera="a", id=sighting_id)
    return site.admin.erase(EraseRequest(sightings=[ref], **options))


def erase_period(site, start_s, end_s):
    start, end = (datetime.fromtimestamp(time_s, UTC) for time_s in (start_s, end_s))
    return site.admin.erase(EraseRequest(camera="a", start=start, end=end))


def test_one_sighting_takes_its_visit_s_video_and_the_dry_run_names_the_others(
    local, ingest, footage, crosscam
):
    source = footage[0].read_bytes()
    ingest(*footage)
    red, green = (sighting_of(local, colour) for colour in (RED, GREEN))
    whole = local.admin.clip("a", green.id)

    tried = erase(local, red.id, dry_run=True)
    assert [(each.id, each.time) for each in tried.losing_video] == [(green.id, green.time)]
    said = crosscam("erase", "--camera", "a", "--id", red.id, "--dry-run")
    assert "1 other visits would lose" in said
    assert green.id in said
    assert colours_on_disk(local.folder.path) == {RED, GREEN, BLUE}

    done = erase(local, red.id)
    assert (done.video_s, done.losing_video) == (tried.video_s, tried.losing_video)
    assert colours_on_disk(local.folder.path) == {GREEN, BLUE}
    assert local.admin.clip("a", green.id).start > whole.start
    with pytest.raises(NotFoundError, match="no video"):
        local.admin.clip("a", sighting_of(local, RED).id)
    assert footage[0].read_bytes() == source


@pytest.mark.parametrize("by_period", [False, True])
def test_a_repeated_ingest_brings_none_back_even_with_another_start(
    local, ingest, footage, by_period
):
    ingest(*footage)
    red = sighting_of(local, RED)
    time_s = red.time.timestamp()
    erase_period(local, time_s - 0.01, time_s + 0.01) if by_period else erase(local, red.id)
    # As in a site restored without its clips, only the gallery is left to know.
    shutil.rmtree(ClipStore(local.folder.camera_dir("a")).folder)

    assert ingest(*footage, "--restart")[0] == 0
    assert colours_on_disk(local.folder.path) == {GREEN, BLUE}
    assert ingest(*footage[:-1], "2026-06-01T12:00:00Z", "--replace")[0] == 0
    assert colours_on_disk(local.folder.path) == {GREEN, BLUE}
    ((earliest_s,),) = local.camera("a").gallery.store.clips.select(
        "SELECT min(start_s) FROM segments"
    )
    assert earliest_s > START_S + 7200
    assert local.admin.clip("a", sighting_of(local, BLUE).id).seen_at_s is not None


def test_what_was_erased_before_the_site_kept_clips_gets_none(open_site, ingest, footage):
    site = open_site().local
    ingest(*footage)
    erase(site, sighting_of(site, RED).id)
    site_file.set_section(site.folder, "clips", "7 days")
    site.hosts.by_name[site.hosts.roster.host_of["a"]]._close("a")
    site.reload()

    assert ingest(*footage, "--restart")[0] == 0
    assert colours_on_disk(site.folder.path) == {GREEN, BLUE}


def test_a_sighting_in_the_spool_takes_its_video_and_what_is_still_being_filmed(local):
    camera, visit = local.camera("a"), Visit("a", START_S, 12, (64, 48), [])
    first, second, *later = segments_of(visit, "1-0")
    store = camera.gallery.store.clips
    assert store.put(first)
    assert store.put(second)
    row = {"id": ["s"], "time": [START_S], "embedding": [[1.0]], "track": ["1-0"]}
    camera.spool.put(validate(pa.table(row), camera="a").table, 0)

    assert erase(local, "s").erased == {"a": 1}
    assert not any(store.put(segment) for segment in (first, second, *later))
    assert not list(store.folder.glob("*.h264"))


def test_nothing_is_played_until_the_camera_has_erased(local):
    early, late = (store_visit(local, "a", START_S + after_s, 2, (64, 48)) for after_s in (0, 5))
    local.offline.add("a")
    assert erase(local, early.ids[0]).pending == ["a"]
    with pytest.raises(UnavailableError):
        local.admin.clip("a", late.ids[0])
    local.offline.clear()
    assert local.admin.clip("a", late.ids[0]).start.timestamp() > START_S + 4


def test_a_removed_camera_s_video_is_erased(local):
    visit = store_visit(local, "a", START_S, 2, (64, 48))
    local.folder.establish("a", local.network.config.cameras["a"])
    site_file.remove_camera(local.folder, "a")
    local.reload()
    assert erase(local, visit.ids[0]).video_s > 5
    assert not list(local.folder.path.rglob("*.h264"))


def test_backups_hold_clips_on_request_and_a_restore_erases_again(
    local, ingest, footage, crosscam, tmp_path
):
    ingest(*footage)
    assert "left out" in crosscam("backup", local.folder.path, tmp_path / "plain")
    crosscam("backup", local.folder.path, tmp_path / "full", "--clips")
    assert colours_on_disk(tmp_path / "plain") == set()
    assert colours_on_disk(tmp_path / "full") == {RED, GREEN, BLUE}
    blue = sighting_of(local, BLUE)
    erase(local, sighting_of(local, RED).id)
    local.close()

    crosscam("restore", tmp_path / "full", local.folder.path, "--replace")
    assert colours_on_disk(local.folder.path) == {GREEN, BLUE}
    shutil.rmtree(local.folder.cameras_dir)
    crosscam("restore", tmp_path / "full", local.folder.path)
    with LocalSite(SiteFolder(local.folder.path), None) as site:
        assert site.admin.clip("a", blue.id).frames
        assert colours_on_disk(site.folder.path) == {GREEN, BLUE}
