import pytest

from crosscam.camera.recordings import CameraRecordings
from crosscam.errors import StorageFullError
from crosscam.gallery.durable import DurableGallery
from crosscam.images import encode_jpeg
from crosscam.ingest import recordings, sources
from crosscam.ingest.config import DetectorConfig, SourceConfig
from crosscam.ingest.runner import SourceRunner
from crosscam.ingest.sources import SourceContext, StoppedError
from crosscam.ingest.watching import FolderWatcher
from tests.ingest.recorder_files import encode, passing
from tests.ingest.scenes import BLUE, GREEN, RED, colours_by_track, film, picture
from tests.waiting import wait_until

CROP = encode_jpeg(picture(0, []))


@pytest.fixture
def book(tmp_path_factory):
    gallery = DurableGallery("a", tmp_path_factory.mktemp("camera") / "gallery.sqlite", "any", 2)
    yield CameraRecordings(gallery, "UTC")
    gallery.close()


@pytest.fixture
def watch(tmp_path, sink, detector, book):
    """Return a function that starts watching afresh, as after a restart."""
    progress = {}

    def start(settle_s=0, sink=sink, **settings):
        source = SourceConfig(folder=tmp_path, settle_s=settle_s, **settings)
        context = SourceContext("a", source, DetectorConfig(), "Europe/Berlin", sink, progress)
        return FolderWatcher(context, tmp_path, book), context

    return start


def test_recordings_and_crops_are_ingested_once_and_bad_files_are_named(tmp_path, watch, sink):
    (tmp_path / "day").mkdir()
    film(tmp_path / "day" / "2026-06-01_10-00-00.mp4", [(1, RED)], 5)
    (tmp_path / "2026-06-01_11-00-00.jpg").write_bytes(CROP)
    (tmp_path / "2026-06-01_12-00-00.mp4").write_text("not a video")
    (tmp_path / ".2026-06-01_13-00-00.jpg").write_bytes(CROP)
    (tmp_path / "undated.jpg").write_bytes(CROP)
    watcher, context = watch()
    watcher.poll()
    times = {row["source"]: f"{row['time']:%H:%M}" for row in sink.rows}
    assert times == {"2026-06-01_10-00-00.mp4": "08:00", "2026-06-01_11-00-00.jpg": "09:00"}
    assert context.status.refused == 2
    assert context.status.last_refusal.startswith("2026-06-01_12-00-00.mp4: it is not a video")

    sink.rows.clear()
    watcher.poll()
    watch()[0].poll()
    assert sink.rows == []

    (tmp_path / "undated.jpg").unlink()
    watcher.poll()
    assert len(context.progress) == 3


def test_video_is_read_under_any_suffix_and_a_raw_stream_waits_for_its_rate(tmp_path, watch, sink):
    encode(tmp_path / "2026-06-01_10-00-00.264", passing(RED), format="h264")
    encode(tmp_path / "2026-06-01_11-00-00.bak", passing(GREEN), format="mpegts")
    encode(tmp_path / "2026-06-01_12-00-00.mjpg", passing(BLUE), "mjpeg", format="mjpeg")
    encode(tmp_path / "2026-06-01_13-00-00.ts.part", passing(RED), format="mpegts")
    (tmp_path / "index.idx").write_text("not a video")
    watcher, context = watch()
    watcher.poll()
    assert colours_by_track(sink.rows) == [{RED}, {GREEN}]
    (problem,) = context.status.set_aside
    assert "12-00-00.mjpg" in problem and "frame_rate" in problem
    watcher, context = watch(frame_rate=10)
    watcher.poll()
    assert colours_by_track(sink.rows) == [{RED}, {GREEN}, {BLUE}]
    assert context.status.set_aside == ()


def test_a_camera_takes_only_its_own_channel_from_a_recorders_folder(tmp_path, watch, sink):
    encode(tmp_path / "2026-06-01/08/gate/00.00.mp4", passing(RED))
    encode(tmp_path / "2026-06-01/08/pier/00.00.mp4", passing(GREEN))
    watcher, context = watch()
    watcher.poll()
    assert not sink.rows and "channels gate and pier" in context.status.last_refusal
    watch(channel="pier")[0].poll()
    assert colours_by_track(sink.rows) == [{GREEN}]
    assert {f"{row['time']:%H:%M}" for row in sink.rows} == {"08:00"}


def test_a_file_waits_until_it_has_settled_and_is_read_again_if_it_changes(tmp_path, watch, sink):
    path = film(tmp_path / "1780300800.ts", [(1, RED)], 5)
    watch(settle_s=3600)[0].poll()
    assert sink.rows == []
    watcher, _ = watch()
    watcher.poll()
    film(path, [(1, RED), (8, BLUE)], 12)
    watcher.poll()
    assert colours_by_track(sink.rows) == [{RED}, {BLUE}]


def test_a_table_waits_for_crops_that_come_after_it(tmp_path, watch, sink):
    (tmp_path / "crops.csv").write_text("image,time\n1780300800.jpg,2026-06-01 10:00\n")
    watcher, context = watch()
    watcher.poll()
    assert "1780300800.jpg (line 2): No such file" in context.status.last_refusal
    (tmp_path / "1780300800.jpg").write_bytes(CROP)
    watcher.poll()
    assert [(row["camera"], row["image"]) for row in sink.rows] == [("a", CROP)]


def test_an_interrupted_recording_resumes(tmp_path, watch, sink, monkeypatch):
    monkeypatch.setattr(recordings, "CHECKPOINT_S", 2)
    film(tmp_path / "1780300800.mp4", [(1, RED), (14, GREEN)], 21)

    def crashing(table):
        if sink.rows:
            raise StoppedError
        return sink(table)

    with pytest.raises(StoppedError):
        watch(sink=crashing)[0].poll()
    watch()[0].poll()
    assert colours_by_track(sink.rows) == [{RED}, {GREEN}]
    assert len({row["id"] for row in sink.rows}) == len(sink.rows)


def test_the_runner_outlasts_a_missing_folder_and_a_full_disk(tmp_path, sink, book, monkeypatch):
    monkeypatch.setattr(sources, "FIRST_WAIT_S", 0.01)
    source = SourceConfig(folder=tmp_path / "late", settle_s=0)
    runner = SourceRunner("a", source, DetectorConfig(), sink=sink, progress={}, book=book)
    sink.failures = [StorageFullError("full")] * 2
    runner.start()
    wait_until(lambda: "is not a folder" in (runner.status().error or ""))
    (tmp_path / "staged").mkdir()
    (tmp_path / "staged" / "1780300800.jpg").write_bytes(CROP)
    (tmp_path / "staged").rename(tmp_path / "late")
    wait_until(lambda: sink.rows and runner.status().error is None)
    runner.stop()
    assert (len(sink.rows), runner.status().state) == (1, "stopped")


def test_a_vehicle_site_takes_a_folders_crops_but_no_people_from_its_video(tmp_path, watch, sink):
    film(tmp_path / "2026-06-01_10-00-00.mp4", [(1, RED)], 5)
    (tmp_path / "2026-06-01_11-00-00.jpg").write_bytes(CROP)
    watcher, context = watch()
    context.backbone = "vehicle-reid-0001@1"
    watcher.poll()
    assert [row["source"] for row in sink.rows] == ["2026-06-01_11-00-00.jpg"]
    assert "tells only vehicles apart" in context.status.last_refusal
