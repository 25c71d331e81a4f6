import sys

import numpy as np
import pytest
from PIL import Image

from benchmarks.ingest_footage import SAMPLE, write_video
from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.errors import InputError
from crosscam.images import decode_image
from crosscam.ingest import recordings
from crosscam.ingest.choosing import CropChooser
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.mot import MotFinder
from crosscam.ingest.tracking import Seen, TrackingFinder
from crosscam.ingest.video import Video
from crosscam.records.tables import read_image_file
from crosscam.records.validation import validate
from tests.ingest.scenes import BLUE, GREEN, RED, colour_of, colours_by_track, film, picture

CONFIG = DetectorConfig()


def run(path, finder, **options):
    with Video.open_file(path) as video:
        return list(
            recordings.recording_steps(video, finder, CONFIG, camera="a", start_s=1000, **options)
        )


def rows_of(steps):
    return [row for step in steps if step.table for row in validate(step.table).table.to_pylist()]


def first_frame(path):
    with Video.open_file(path) as video:
        return next(video.frames())


def test_each_pass_is_a_track_whose_crops_lead_back_to_the_footage(tmp_path, detector):
    passes = [(2, RED), (3, GREEN), (12, RED)]
    rows = rows_of(run(film(tmp_path / "a.mp4", passes, 30), TrackingFinder(detector, CONFIG)))
    assert colours_by_track(rows) == [{RED}, {GREEN}, {RED}]
    assert 6 <= len(rows) <= 3 * CONFIG.crops_per_track
    for row in rows:
        assert row["source"] == "a.mp4"
        assert row["time"].timestamp() == pytest.approx(1000 + row["offset_s"], abs=1e-6)
        left, top, right, bottom = map(int, row["box"])
        there = picture(row["offset_s"], passes)[top:bottom, left:right]
        assert there.mean(axis=(0, 1)).argmax() == colour_of(row["image"])
    assert detector.calls < 60, "the empty scene should not be looked at"


def test_a_poster_is_not_stored_again_and_again(tmp_path, detector):
    path = film(tmp_path / "a.mp4", [(40, RED)], 70, poster=True)
    rows = rows_of(run(path, TrackingFinder(detector, CONFIG)))
    assert {colour_of(row["image"]) for row in rows if row["offset_s"] > 1} == {RED}


def test_times_are_the_frames_own_when_the_rate_varies(tmp_path, detector):
    times = [*np.arange(0, 1, 0.5), *np.arange(3600, 3604, 0.05)]
    frames = ((7 + time_s, picture(time_s, [(3600.5, BLUE)])) for time_s in times)
    rows = rows_of(run(write_video(tmp_path / "a.mkv", frames), TrackingFinder(detector, CONFIG)))
    assert rows
    assert all(3600.5 <= row["offset_s"] < 3603.5 for row in rows)


def test_resuming_at_any_checkpoint_gives_the_same_sightings(tmp_path, detector, monkeypatch):
    monkeypatch.setattr(recordings, "CHECKPOINT_S", 2)
    monkeypatch.setattr(recordings, "FORCED_CHECKPOINT_S", 4)
    path = film(tmp_path / "a.mp4", [(1, RED), (3, GREEN), (5.5, BLUE), (13, RED)], 17)
    whole = run(path, TrackingFinder(detector, CONFIG))
    places = [number for number, step in enumerate(whole) if step.checkpoint]
    assert len(places) >= 3
    for place in places:
        rest = run(path, TrackingFinder(detector, CONFIG), resume_after_s=whole[place].offset_s)
        assert rows_of(whole[: place + 1] + rest) == rows_of(whole)


def test_a_long_track_keeps_the_best_crop_of_each_stretch(tmp_path):
    frame, chooser = first_frame(film(tmp_path / "a.mp4", [], 0.2)), CropChooser(CONFIG)
    crops = []
    for step in range(500):
        frame.offset_s = step / 5
        crops += chooser.add(frame, [Seen(1, (0, 0, 30, 80), 1 + (step % 7 == 3))])
    assert crops, "a track that goes on should give up crops before it ends"
    crops += chooser.finish()
    offsets = np.array(sorted(chosen.offset_s for chosen in crops))
    assert {chosen.quality for chosen in crops} == {2}
    assert len({chosen.track for chosen in crops}) == 1
    assert len(crops) <= 4 * CONFIG.crops_per_track
    assert np.diff([0, *offsets, 100]).max() < 15


def test_mot_boxes_outside_the_frame_are_skipped_and_the_others_keep_their_crops(tmp_path):
    still = picture(2, [(2, RED), (0, GREEN)])
    path = write_video(tmp_path / "a.mp4", [(0, picture(0, [])), (0.1, still)])
    (tmp_path / "tracks.txt").write_text(
        "2,1,500,30,30,80,1,-1,-1,-1\n2,2,10,30,30,80,1,-1,-1,-1\r\n2,3,50,30,0,80,1\n\n"
        "2 4 82.0 30 30 80\n1,5,10,30,30,80,0,7,1\n"
    )
    finder = MotFinder(tmp_path / "tracks.txt")
    rows = rows_of(run(path, finder))
    found = {tuple(row["box"]): (colour_of(row["image"]), row["offset_s"]) for row in rows}
    assert found == {(10, 30, 40, 110): (RED, 0.1), (82, 30, 112, 110): (GREEN, 0.1)}
    assert finder.skipped_boxes == 2


def test_a_picture_has_one_embedding_as_a_file_an_upload_and_a_frame(tmp_path, shared):
    pixels = first_frame(shared / SAMPLE).pixels()
    Image.fromarray(pixels).save(tmp_path / "a.png")
    left, top, right, bottom = box = (300, 20, 500, 420)
    Image.fromarray(pixels[top:bottom, left:right]).save(tmp_path / "crop.png")
    frame = first_frame(write_video(tmp_path / "a.mkv", [(0, pixels)], lossless=True))
    crops = [
        decode_image(read_image_file(tmp_path / "crop.png")),
        decode_image((tmp_path / "a.png").read_bytes(), box),
        frame.pixels()[top:bottom, left:right],
    ]
    backbone = load_backbone(BackboneConfig.parse("0287", shared / "models"))
    file, upload, video, swapped = backbone.embed([*crops, crops[0][..., ::-1]])
    assert upload == pytest.approx(file, abs=1e-6)
    assert video == pytest.approx(file, abs=1e-6)
    assert swapped @ file < 0.99


def test_a_phones_rotated_video_is_read_upright(tmp_path):
    upright = picture(1, [(0, RED)])
    stored = [(0, np.rot90(upright, -1))]
    frame = first_frame(write_video(tmp_path / "a.mp4", stored, lossless=True, rotation=90))
    assert frame.size == (192, 128)
    assert np.array_equal(frame.pixels(), upright)


def test_damage_in_the_middle_loses_only_what_is_there(tmp_path, detector):
    path = film(tmp_path / "a.ts", [(1, RED), (16, GREEN)], 20)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    path.write_bytes(data)
    rows = rows_of(run(path, TrackingFinder(detector, CONFIG)))
    assert colours_by_track(rows) == [{RED}, {GREEN}]


def test_files_that_are_not_video_are_named(tmp_path):
    whole = film(tmp_path / "whole.ts", [], 1)
    playlist = f"ffconcat version 1.0\nfile {whole.name}\n".encode()
    cut = film(tmp_path / "whole.mp4", [], 1).read_bytes()[:300]
    for content in (b"", b"hello", cut, playlist):
        (tmp_path / "a.mp4").write_bytes(content)
        with pytest.raises(InputError, match=r"a\.mp4: it is not a video"):
            Video.open_file(tmp_path / "a.mp4")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(InputError, match=r"crosscam\[video\]"):
        Video.open_file(tmp_path / "a.mp4")
