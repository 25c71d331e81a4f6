"""Clips from recordings, watched folders and streams."""

import gc
import tracemalloc

import av
import numpy as np
import pytest

from benchmarks.ingest_footage import write_video
from crosscam.camera.clip_playing import play
from crosscam.clips.store import ClipStore
from crosscam.images import crop
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.filming import STILL_S, Filmer, clip_size, with_stills
from crosscam.ingest.frames import Frame
from crosscam.ingest.tracking import Seen
from crosscam.ingest.video import Video
from crosscam.recording.duties import FOLDER_VARIABLE
from crosscam.recording.recorder import Recorder
from crosscam.recording.streams import Stream
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from tests.clips.footage import START, START_S, colours_in, colours_on_disk, sighting_of
from tests.clips.stock import decoded
from tests.ingest.live_camera import mjpeg_camera
from tests.ingest.scenes import BLUE, GREEN, RED, film, picture
from tests.local_site import LocalSite
from tests.waiting import wait_until

MASK = [[0, 0], [1, 0], [1, 0.15], [0, 0.15]]


def assert_boxed(clip, colour):
    """The block always has a box. Once the tracker is sure of it, that is the subject's."""
    as_subject = []
    for (_, pixels), frame in zip(decoded(clip.video), clip.frames, strict=True):
        if colour in colours_in(pixels):
            boxes = [frame.subject] if frame.subject else frame.others
            assert any(crop(pixels, box)[..., colour].mean() > 200 for box in boxes), frame
            as_subject.append(frame.subject is not None)
    assert len(as_subject) > 20
    assert all(as_subject[6:])


def test_ingest_keeps_each_visit_with_a_margin_and_nothing_else(
    open_site, detector, ingest, tmp_path
):
    site = open_site(clips="7 days", cameras={"a": {"masks": [MASK]}}).local
    footage = film(tmp_path / "a.mp4", [(5, RED), (9, GREEN), (30, BLUE)], 40)
    before = footage.read_bytes()
    assert ingest(footage, "--camera", "a", "--start", START)[0] == 0

    for colour, enters_s in ((RED, 5), (GREEN, 9), (BLUE, 30)):
        clip = site.admin.clip("a", sighting_of(site, colour).id)
        start_s = clip.start.timestamp() - START_S
        assert enters_s - 6 <= start_s <= enters_s - 1
        assert enters_s + 4 <= start_s + clip.duration_s <= enters_s + 6.5
        assert clip.seen_at_s is not None
        assert_boxed(clip, colour)
        assert all(np.abs(frame[:18] - 114.0).max() < 8 for _, frame in decoded(clip.video))
    store = ClipStore(site.folder.camera_dir("a"))
    ((kept_s,),) = store.select("SELECT sum(end_s - start_s) FROM segments")
    assert 15 < kept_s < 21  # 3 s to 15 s, shared by two, and 28 s to 36 s.
    size = store.usage()
    assert ingest(footage, "--camera", "a", "--start", START, "--restart")[0] == 0
    assert (store.usage(), footage.read_bytes()) == (size, before)


def test_a_companion_is_among_the_others(local, ingest, tmp_path):
    footage = film(tmp_path / "a.mp4", [(1, RED), (2, GREEN)], 6)
    lines = [
        f"{frame + 1},{track},{10 + int((frame / 10 - track) * 36)},30,30,80,1"
        for track in (1, 2)
        for frame in range(10 * track, 10 * track + 30)
    ]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    assert ingest(footage, "--camera", "a", "--start", START, "--tracks", "a.txt")[0] == 0

    clip = local.admin.clip("a", sighting_of(local, RED).id)
    (frame,) = (each for each in clip.frames if each.at_s == 3)
    assert (frame.subject, frame.others) == ((82, 30, 112, 110), [(46, 30, 76, 110)])


def test_a_watched_folder_gives_clips(open_site, detector, tmp_path):
    (tmp_path / "in").mkdir()
    film(tmp_path / "in" / "2026-06-01_10-00-00.mp4", [(1, RED)], 5)
    source = {"folder": str(tmp_path / "in"), "settle_s": 0}
    site = open_site(clips="7 days", cameras={"a": {"source": source}}).local
    wait_until(lambda: any(each.finished for each in site.admin.recordings("a").latest()))
    assert_boxed(site.admin.clip("a", sighting_of(site, RED).id), RED)


@pytest.mark.journey
def test_a_stream_is_filmed_while_the_site_is_away(detector, tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "duties"))
    folder = SiteFolder(tmp_path / "site")
    with mjpeg_camera(lambda number: picture(number / 40, [(0, GREEN)]), frames=90) as place:
        cameras = {"a": {"source": {"url": f"http://{place}/"}}}
        basics = {"retention": "1 day", "clips": "1 day", "backbone": "colour", "cameras": cameras}
        recorder = Recorder(Stream.of("a", folder, create_site(folder, basics)))
        try:
            wait_until(lambda: ClipStore(folder.camera_dir("a")).usage()[0])
        finally:
            recorder.stop()
    assert colours_on_disk(folder.path) == {GREEN}
    with LocalSite(folder, None) as site:
        wait_until(lambda: site.admin.cameras()[0].sightings)
        clip = play(site.camera("a").gallery, sighting_of(site, GREEN).id, None)
    assert sum(frame.subject is not None for frame in clip.frames) >= 0.8 * len(clip.frames) > 5


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_still_is_the_frame_as_shown_with_its_masks(tmp_path, rotation):
    pixels = np.kron(np.random.default_rng(0).integers(0, 256, (4, 6, 3)), np.ones((48, 48, 1)))
    path = write_video(tmp_path / "a.mp4", [(0, np.uint8(pixels))], rotation=rotation)
    with Video.open_file(path) as video:
        frame = next(video.frames(masks=(((0, 0), (0.5, 0), (0.5, 0.5), (0, 0.5)),)))
        width, height = (side // 2 for side in frame.size)
        still = frame.still(width, height).to_ndarray(format="rgb24")
        assert np.median(np.abs(still - frame.pixels(width, height).astype(int))) <= 2
    assert np.abs(still[: height // 2, : width // 2] - 114.0).max() <= 2


def test_clips_keep_the_frame_s_shape():
    sizes = [(3840, 2160), (1080, 1920), (1280, 960), (4096, 1024), (769, 575), (20_000, 100)]
    kept = [(960, 540), (540, 960), (960, 720), (2160, 540), (768, 576), (4096, 20)]
    assert [clip_size(*size) for size in sizes] == kept


def filmed(seconds, objects_at):
    """Yield the segments of a scene whose objects are given, at five frames a second."""
    picture, converters = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8)), {}
    frames = (Frame(n, n / 5, 0, picture, converters) for n in range(5 * seconds))
    filmer = Filmer(DetectorConfig(min_height=8), str)
    for frame, stills in with_stills(frames, 5, filming=True):
        seen = objects_at(frame.offset_s)
        yield from filmer.add(frame, stills, [each.box for each in seen], seen)
    yield from filmer.finish()


def test_a_scene_that_is_never_empty_takes_no_more_memory_as_it_goes_on():
    def objects_at(time_s):
        box = (0, 0, 10, 20)
        return [Seen(track, box, 1, path=((time_s, box),)) for track in (-1, int(time_s))]

    held = []
    tracemalloc.start()
    try:
        for number, _ in enumerate(filmed(160, objects_at)):
            if number in (5, 35):
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] < held[0] + 10_000


def test_what_stands_still_or_gives_no_crop_is_not_filmed_for_ever():
    def parked(time_s):
        return [Seen(1, (0, 0, 10, 20), quality=float(time_s < 1))]

    assert max(each.contents.span.end_s for each in filmed(60, parked)) < STILL_S + 3
    assert not list(filmed(10, lambda _: [Seen(1, (0, 0, 3, 5), 1)]))
