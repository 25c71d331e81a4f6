import logging
import threading
import time
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from pydantic import ValidationError

from benchmarks.ingest_footage import Publisher, RtspServer
from crosscam.ingest import sources, streams
from crosscam.ingest.config import DetectorConfig, SourceConfig
from crosscam.ingest.gaps import GapLog
from crosscam.ingest.runner import SourceRunner
from tests.ingest.live_camera import mjpeg_camera, require_mediamtx
from tests.ingest.scenes import GREEN, RED, colour_of, film, picture
from tests.waiting import wait_until

PASSWORD = "hunter2secret"


@contextmanager
def running(url, sink, **detector):
    source = SourceConfig(url=url)
    runner = SourceRunner("a", source, DetectorConfig(**detector), sink=sink, progress={})
    runner.start()
    try:
        yield runner
    finally:
        runner.stop()


@pytest.fixture
def mjpeg():
    """An HTTP camera in which a green block walks by, over and over."""
    with mjpeg_camera(lambda number: picture(number / 10 % 3, [(0, GREEN)])) as place:
        yield place


def test_a_killed_rtsp_server_is_reconnected_to(tmp_path, sink, detector, caplog, capfd):
    require_mediamtx()
    caplog.set_level(logging.DEBUG)
    server = RtspServer(tmp_path, PASSWORD)
    camera = Publisher(film(tmp_path / "a.mp4", [(0, RED)], 3), server.url("door"), loop=True)

    def watch_then_kill():
        server.start()
        frames, stored = runner.status().frames, len(sink.rows)
        wait_until(lambda: runner.status().frames >= frames + 8)
        server.kill()
        wait_until(lambda: runner.status().state == "retrying" and len(sink.rows) > stored)
        return time.time()

    camera.start()
    try:
        with running(server.url("door"), sink) as runner:
            dropped = watch_then_kill()
            watch_then_kill()
            status, gaps = runner.status(), runner.gaps()
    finally:
        camera.stopping.set()
        server.kill()
    assert status.reconnects >= 1
    assert {colour_of(row["image"]) for row in sink.rows} == {RED}
    assert {row["source"] for row in sink.rows} == {f"rtsp://127.0.0.1:{server.port}"}
    times = [row["time"].timestamp() for row in sink.rows]
    assert camera.began < min(times) < dropped < max(times) < time.time()
    assert any(start <= dropped <= end for start, end in gaps[:-1])
    assert PASSWORD not in f"{status} {caplog.text} {capfd.readouterr()}"


def test_someone_is_stored_while_still_in_view(sink, detector, monkeypatch):
    monkeypatch.setattr("crosscam.ingest.choosing.WINDOW_S", 3600)
    with (
        mjpeg_camera(lambda number: picture(min(number / 50, 2), [(0, GREEN)])) as place,
        running(f"http://{place}/video", sink),
    ):
        wait_until(lambda: sink.rows)
    assert len({row["track"] for row in sink.rows}) == 1
    assert len({row["id"] for row in sink.rows}) == len(sink.rows)


def test_a_slow_camera_skips_and_counts_frames(mjpeg, sink, detector, monkeypatch):
    monkeypatch.setattr(streams, "QUEUE_S", 0.08)
    let_go, detect = threading.Event(), detector.detect
    detector.detect = lambda frame: let_go.wait() and detect(frame)
    with running(f"http://{mjpeg}/video", sink, frames_per_s=50) as runner:
        wait_until(lambda: runner.status().skipped_frames >= 10)
        assert (runner.status().frames, runner.status().fault) == (0, "behind")
        let_go.set()
        wait_until(lambda: runner.status().frames >= 30)
        assert runner.gaps(), "searches should be told"
    assert {colour_of(row["image"]) for row in sink.rows} == {GREEN}


def test_a_refused_password_backs_off_and_is_never_shown(mjpeg, sink, detector, caplog, capfd):
    with running(f"http://me:{PASSWORD}@{mjpeg}/wrong?key={PASSWORD}", sink) as runner:
        wait_until(lambda: runner.status().reconnects)
        status = runner.status()
    assert status.fault == "no_picture"
    assert status.error.startswith(f"http://{mjpeg}: ") and "401" in status.error
    assert PASSWORD not in f"{status} {caplog.text} {capfd.readouterr()}"


def test_waits_double_up_to_a_limit():
    class Never(list):
        wait = list.append

    waits = Never()
    back_off = sources.BackOff(waits)
    for _ in range(8):
        back_off.wait()
    assert waits == [0.5, 1, 2, 4, 8, 16, 30, 30]


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://me:{}@host/a",
        "rtsp://me:p@{}@host/a",
        "rtsp://me:{}/x@host/a",
        "rtsp://{}:12/x@host/a",
        "rtsp://{}:12#x@host/a",
        "rtsp://host/user=me&password={}",
        "http://host?token={}",
        "file:///{}",
        "me:{}@host",
    ],
)
def test_settings_never_show_a_password(url):
    try:
        source = SourceConfig(url=url.format(PASSWORD))
        shown = f"{source!r} {source.label} {source.model_dump_json()}"
    except ValidationError as error:
        shown = str(error)
    assert PASSWORD not in shown


@pytest.mark.parametrize("password", ["p@ss", "12#x", "p@ss#x", "p@ss/x", "12/x", "12?x"])
def test_a_password_that_would_change_the_host_is_refused(password):
    with pytest.raises(ValidationError, match="@ written as %40 and # as %23"):
        SourceConfig(url=f"rtsp://me:{password}@camera/a")
    assert SourceConfig(url=f"rtsp://me:{quote(password, '')}@camera/a").label == "rtsp://camera"


def test_gaps_cover_drops_and_restarts():
    progress, now = {}, [100.0]
    log = GapLog(progress, lambda: now[0])
    for time_s in (101, 102):
        log.recorded(time_s)
    assert log.gaps() == []
    log.interrupted()
    now[0] = 104
    assert log.gaps() == [(102, 104)]
    log.recorded(105)
    now[0] = 500
    restarted = GapLog(progress, lambda: now[0])
    restarted.recorded(501)
    assert restarted.gaps() == [(102, 105), (105, 501)]
