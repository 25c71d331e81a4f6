"""How long clips stay: retention, the size cap, a short disk, damage and kills."""

import math
import shutil
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from cluster.keeper import Keeper
from crosscam.camera.removed import expire_closed
from crosscam.clips.index import turn
from crosscam.clips.store import ClipStore
from crosscam.config import MB
from crosscam.config_file import parse_config
from crosscam.errors import NotFoundError, StorageFullError
from crosscam.recording.briefing import write_duties
from crosscam.site_folder import SiteFolder
from tests.clips.footage import START_S
from tests.clips.stock import Visit, decoded, segments_of, store_visit
from tests.waiting import wait_until

SMALL, DAY_S = (64, 48), 86_400


def videos(site, camera="a"):
    return sorted(site.folder.camera_dir(camera).rglob("*.h264"))


def with_video(site, visits):
    def plays(visit):
        try:
            return bool(site.admin.clip(visit.camera, visit.ids[0]))
        except NotFoundError:
            return False

    return [plays(visit) for visit in visits]


def age(site, seconds, camera="a"):
    store = ClipStore(site.folder.camera_dir(camera))
    store.select("UPDATE segments SET written = written - ?", seconds)


def test_init_turns_clips_on_and_says_so(crosscam, tmp_path):
    assert "will keep video" in crosscam("init", tmp_path / "on", "--backbone", "colour")
    assert "clips: 7 days" in (tmp_path / "on" / "site.yaml").read_text()
    assert "video" not in crosscam("init", tmp_path / "off", "--clips", "none")
    assert SiteFolder(tmp_path / "off").load().clips_s == 0
    assert not any(
        parse_config(f"retention: forever\nbackbone: colour\nclips: {word}", tmp_path).clips
        for word in ("off", "No", "false", "")
    )
    assert "as long as" in crosscam("init", tmp_path / "short", "--retention", "2 days")
    assert SiteFolder(tmp_path / "short").load().clips_s == 2 * DAY_S
    assert "not a period" in crosscam("init", tmp_path / "bad", "--clips", "soon", status=1)


def test_clips_expire_and_their_sightings_stay(local):
    old = store_visit(local, "a", START_S, 1, SMALL)
    age(local, 7 * DAY_S + 1)
    new = store_visit(local, "a", START_S + 600, 1, SMALL)
    local.camera("a").expire()
    assert with_video(local, [old, new]) == [False, True]
    assert (len(videos(local)), local.admin.cameras()[0].sightings) == (2, 6)


def test_no_clip_outlives_its_sightings_with_the_gallery_open_or_closed(local):
    visits = [store_visit(local, camera, START_S, 1, SMALL) for camera in "ab"]
    assert with_video(local, visits) == [True, True]
    local.camera("a").gallery.expire(arrived_before=math.inf)
    local.close()
    expire_closed(local.folder.camera_dir("b"), 0, None)
    assert videos(local, "a") + videos(local, "b") == []


@pytest.mark.parametrize("setting", ["7 days", None])
def test_a_node_expires_clips_without_the_site_or_even_the_gallery(local, tmp_path, setting):
    for camera in "ab":
        store_visit(local, camera, START_S, 1, SMALL)
        age(local, 7 * DAY_S + 1 if setting else 0, camera)
    local.close()
    local.folder.gallery_file("b").unlink()
    config = local.folder.load().model_copy(update={"clips": setting})
    write_duties(tmp_path / "duties", local.folder, config, [])
    keeper = Keeper(tmp_path / "duties", psutil.Popen)
    try:
        wait_until(lambda: not videos(local, "a") + videos(local, "b"))
    finally:
        keeper.stop()


def test_video_whose_sightings_never_came_is_deleted(local):
    kept = store_visit(local, "a", START_S, 1, SMALL)
    for segment in segments_of(Visit("a", START_S + 60, 1, SMALL, []), "lost"):
        local.admin.add_segment("a", segment)
    local.camera("a").expire()
    assert len(videos(local)) == 4
    age(local, 601)
    local.camera("a").expire()
    assert (len(videos(local)), with_video(local, [kept])) == (2, [True])


def test_the_size_cap_takes_the_oldest_clips_before_any_sighting(open_site):
    site = open_site(clips="7 days", cameras={"a": {"max_size_mb": 0.06}}).local
    visits = [store_visit(site, "a", START_S + 600 * number, 4, SMALL) for number in range(6)]
    status, kept = site.camera("a").status(), with_video(site, visits)
    assert 0 < status.clip_bytes < status.stored_bytes <= 0.06 * MB
    assert (status.sightings, kept[0], kept[-1], kept) == (18, False, True, sorted(kept))


def test_a_short_disk_drops_any_camera_s_oldest_clips_and_then_refuses(open_site, monkeypatch):
    site = open_site(clips="7 days", limits={"min_free_disk_mb": 1}).local
    visits = [store_visit(site, "b", START_S + 600 * n, 6, (640, 360)) for n in range(4)]
    held = sum(path.stat().st_size for path in videos(site, "b"))
    disk = SimpleNamespace(total=1 * MB + held)

    def usage(_):
        used = sum(path.stat().st_size for path in site.folder.path.rglob("*.h264"))
        return SimpleNamespace(total=disk.total, free=disk.total - used)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    monkeypatch.setattr("crosscam.clips.room._SLACK", 1.0)
    store_visit(site, "a", START_S, 1, SMALL, video=False)
    assert len(videos(site, "b")) == 11
    assert with_video(site, visits[1:]) == [True] * 3
    assert ("clips_dropped", "b") in {(c.kind, c.subject) for c in site.admin.conditions()}

    with pytest.raises(StorageFullError, match="no room for clips"):
        store_visit(site, "a", START_S + 600, 1, SMALL)
    disk.total = MB
    with pytest.raises(StorageFullError, match="takes no sightings"):
        store_visit(site, "a", START_S + 1200, 1, SMALL)
    assert [camera.sightings for camera in site.admin.cameras()] == [6, 12]


_KILLED_WHILE_WRITING = """
import os, signal, sys
from pathlib import Path
from crosscam.clips.segments import Segment
from crosscam.clips.store import ClipStore
def die(file):
    file.truncate(100)
    os.kill(os.getpid(), signal.SIGKILL)
os.fsync = die
ClipStore(Path(sys.argv[1])).put(Segment.model_validate_json(sys.stdin.read()))
"""


def test_a_kill_while_writing_leaves_no_broken_clip_and_no_stray_file(local):
    visit = store_visit(local, "a", START_S, 4, SMALL, video=False)
    first, second, _ = segments_of(visit, visit.ids[0][:-2])
    local.admin.add_segment("a", first)
    command = [sys.executable, "-c", _KILLED_WHILE_WRITING, local.folder.camera_dir("a")]
    killed = subprocess.run(command, input=second.model_dump_json(), text=True, check=False)
    assert (killed.returncode, len(videos(local))) == (-signal.SIGKILL, 2)

    clip = local.admin.clip("a", visit.ids[0])
    assert (len(decoded(clip.video)), len(clip.frames), len(videos(local))) == (40, 40, 1)
    assert local.admin.add_segment("a", second).stored
    assert len(decoded(local.admin.clip("a", visit.ids[0]).video)) == 80


def test_a_status_does_not_wait_for_a_writer(local):
    store_visit(local, "a", START_S, 1, SMALL)
    camera = local.camera("a")
    size = camera.status().clip_bytes
    with turn(camera.gallery.store.clips.folder):
        assert camera.status().clip_bytes == size > 0


def test_a_file_that_is_cut_short_is_a_gap(local):
    visit = store_visit(local, "a", START_S, 6, SMALL)
    videos(local)[1].write_bytes(videos(local)[1].read_bytes()[:-9])
    clip = local.admin.clip("a", visit.ids[0])
    assert (clip.gaps, len(decoded(clip.video))) == ([(4, 8)], 61)


def test_a_damaged_index_costs_the_clips_and_holds_no_expiry_up(local):
    store_visit(local, "a", START_S, 1, SMALL)
    (videos(local)[0].parent / "index.sqlite").write_bytes(b"rubbish" * 999)
    assert local.camera("a").gallery.expire(arrived_before=time.time() + 1) == 3
    assert not videos(local)
    assert with_video(local, [store_visit(local, "a", START_S, 1, SMALL)]) == [True]


def test_a_malformed_segment_is_refused(local):
    sound = segments_of(Visit("a", START_S, 1, SMALL, []), "1-0")[0].model_dump(mode="json")
    changes = [{"width": 63}, {"length_ms": 5}, {"tracks": []}, {"start_s": "soon"}]
    bodies = [sound | {"contents": sound["contents"] | change} for change in changes]
    for body in [*bodies, sound | {"video": "AAAA"}, sound | {"video": "?"}]:
        assert local.http.post("/v1/cameras/a/segments", json=body).status_code == 422
    assert not videos(local)
