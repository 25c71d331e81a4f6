"""A camera's spool, as its users see it. No recorder runs here unless a test starts one."""

import time

import psutil
import pytest

from cluster.keeper import Keeper
from crosscam import site_file
from crosscam.camera.removed import expire_unused
from crosscam.client.models import SearchRequest
from crosscam.recording import intake
from crosscam.recording.briefing import write_duties
from crosscam.recording.duties import FOLDER_VARIABLE
from crosscam.recording.recorder import Recorder
from crosscam.recording.spool import Spool
from crosscam.recording.streams import Stream
from crosscam.records.validation import validate
from crosscam.site_folder import SiteFolder
from tests.camera.rows import START, on_disk, opened, picture, rows, traces
from tests.cluster.small_site import DAY_S, conditions, erase_times, started, stored
from tests.ingest.live_camera import LiveCamera
from tests.ingest.scenes import BlockDetector
from tests.waiting import wait_until


@pytest.fixture
def new_site(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "duties"))
    monkeypatch.setattr("crosscam.ingest.sources.load_detector", lambda _: BlockDetector())

    def new(**settings):
        folder = SiteFolder(tmp_path / "site")
        cameras = {"gate": {"source": {"url_env": "GATE_URL"}}}
        basics = {"retention": "30 days", "backbone": "colour", "cameras": cameras}
        site_file.create_site(folder, basics | settings)
        return folder

    return new


def spooled(folder, numbers, age_s=0):
    table = validate(rows(numbers, vectors=False)).table
    Spool(folder.camera_dir("gate")).put(table, time.time() - age_s)
    return table["image"].to_pylist()


def recording(folder):
    return Recorder(Stream.of("gate", folder, folder.load()))


def gaps(site):
    reply = site.admin.search(SearchRequest(image=picture(0)))
    return [(gap.start.timestamp(), gap.end.timestamp()) for gap in reply.not_recording]


def test_a_full_spool_is_a_gap_and_an_alert(new_site, tmp_path, monkeypatch):
    monkeypatch.setattr("crosscam.ingest.gaps.SHORTEST_GAP_S", 1.0)
    monkeypatch.setattr("crosscam.ingest.streams.QUEUE_S", 0.2)
    folder = new_site(limits={"spool_mb": 0.02})
    spool = Spool(folder.camera_dir("gate"))
    while spool.size_bytes() < 20_000:
        spooled(folder, range(len(spool.batches()), 20))
    size = spool.size_bytes()
    with LiveCamera(tmp_path) as camera:
        monkeypatch.setenv("GATE_URL", camera.url)
        recorder = recording(folder)
        camera.callback(recorder.stop)
        wait_until(lambda: (report := intake.Report.read(spool)) and report.overflowed)
        full_at = time.time()
        wait_until(lambda: intake.Report.read(spool).status.skipped_frames > 10)
        assert spool.size_bytes() == size
        with started(folder) as site:
            wait_until(lambda: site.admin.cameras()[0].sightings > 20)
            assert any(start <= full_at <= end for start, end in gaps(site))
            assert conditions(site) == {("spool_full", "gate")}


@pytest.mark.parametrize("removed", [False, True])
def test_an_erasure_reaches_crops_that_the_gallery_has_no_room_for(new_site, removed):
    folder = new_site(limits={"min_free_disk_mb": 10**9})
    images = spooled(folder, range(6))
    if removed:
        with started(folder):
            site_file.remove_camera(folder, "gate")
    with started(folder) as site:
        assert erase_times(site, 2, 4).erased == {"gate": 3}
    assert [bool(on_disk(folder.path, [image])) for image in images] == [1, 1, 0, 0, 0, 1]


def test_time_in_the_spool_counts_towards_retention(new_site, clock):
    folder = new_site()
    expired, old, _ = (spooled(folder, [n], days * DAY_S) for n, days in enumerate((31, 29, 0)))
    recording_once(folder)
    assert not on_disk(folder.path, expired)
    with started(folder) as site:
        wait_until(lambda: stored(site) == [1, 2])
        clock.run(1.1 * DAY_S)
    with started(folder) as site:
        assert stored(site) == [2]
    assert not on_disk(folder.path, old)


def recording_once(folder):
    recorder = recording(folder)
    wait_until(lambda: intake.Report.read(Spool(folder.camera_dir("gate"))))
    recorder.stop()


def test_a_spool_with_no_recorder_expires_too(new_site):
    folder = new_site()
    old, new = spooled(folder, [1], 31 * DAY_S), spooled(folder, [2])
    expire_unused(folder, [], 30 * DAY_S)
    assert (bool(on_disk(folder.path, old)), bool(on_disk(folder.path, new))) == (False, True)


def test_a_damaged_batch_is_a_gap_and_holds_up_no_other(new_site, monkeypatch):
    monkeypatch.setattr(intake, "_START_S", 0)
    folder = new_site()
    spooled(folder, [1, 2])
    Spool(folder.camera_dir("gate")).batches()[0].path.write_bytes(b"not a table")
    spooled(folder, [3])
    with started(folder) as site:
        wait_until(lambda: stored(site) == [3])
        assert conditions(site) == {("recorder_down", "gate")}
    with started(folder) as site:
        assert gaps(site)[0] == (START + 1, START + 2)


def test_with_no_ray_the_keeper_expires_the_galleries_that_nobody_has_open(new_site, tmp_path):
    folder = new_site(
        retention="1 second", backbone="precomputed:16", cameras={"gate": {}, "pier": {}}
    )
    tables = {"gate": rows([1]), "pier": rows([2], camera="pier")}
    write_duties(tmp_path / "duties", folder, folder.load(), list(tables))
    with opened(folder, "pier") as pier:
        pier.add(tables["pier"])
        with opened(folder, "gate") as gate:
            gate.add(tables["gate"])
        keeper = Keeper(tmp_path / "duties", psutil.Popen)
        try:
            wait_until(lambda: not on_disk(folder.path, traces(tables["gate"])))
            assert on_disk(folder.path, traces(tables["pier"]))
        finally:
            keeper.stop()
