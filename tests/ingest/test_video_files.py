"""Recorders' files give every frame, at its true time and as a player shows it."""

import random
from datetime import datetime
from fractions import Fraction

import numpy as np
import pytest

from crosscam.errors import InputError
from crosscam.ingest.video import CutShortError, Video, is_video
from tests.ingest.recorder_files import (
    B_FRAMES,
    QUIET_X265,
    dav,
    encode,
    number_of,
    numbered,
    restamped,
)

COUNT = 50
TRUE_TIMES = [number / 10 for number in range(COUNT)]


def times_of(path, frame_rate=None):
    with Video.open_file(path, frame_rate) as video:
        frames = list(video.frames())
    assert [number_of(frame) for frame in frames] == list(range(len(frames)))
    return pytest.approx([frame.offset_s for frame in frames], abs=1e-3)


def first_frame(path):
    with Video.open_file(path) as video:
        return next(video.frames())


@pytest.mark.parametrize("options", [{"bf": "0"}, B_FRAMES], ids=["plain", "b-frames"])
def test_damaged_stamps_move_no_frame(tmp_path, options):
    sound = encode(tmp_path / "sound.mp4", numbered(COUNT), options=options)
    damages = [{5: 3 * 3600}, {0: 3 * 3600}, {20: -900}, {9: 3}, dict.fromkeys(range(8, 20), 7200)]
    chance = random.Random(0)
    for _ in range(10):
        numbers = chance.sample(range(1, COUNT - 4), 6)
        damages.append({n: chance.choice([-1, 1, 90]) * chance.uniform(10, 900) for n in numbers})
    for shifts_s in damages:
        assert times_of(restamped(sound, tmp_path / "a.mkv", shifts_s)) == TRUE_TIMES, shifts_s


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("before", [19, 20, 21])
def test_a_real_gap_stays_a_gap(tmp_path, name, before):
    times = [time_s + 600 * (number >= before) for number, time_s in enumerate(TRUE_TIMES)]
    path = encode(tmp_path / name, numbered(COUNT), options=B_FRAMES, times=times)
    assert times_of(path) == times


def test_a_clock_that_is_reset_goes_on_from_the_last_frame(tmp_path):
    sound = encode(tmp_path / "sound.mp4", numbered(COUNT), options={"bf": "0"})
    reset = dict.fromkeys(range(25, COUNT), -500)
    assert times_of(restamped(sound, tmp_path / "a.mkv", reset)) == TRUE_TIMES


@pytest.mark.parametrize(
    ("name", "codec", "options", "form"),
    [
        ("a.264", "libx264", B_FRAMES, "h264"),
        ("a.265", "libx265", QUIET_X265, "hevc"),
        ("a.3gp", "libx264", B_FRAMES, None),
        ("a.avi", "libx264", B_FRAMES, None),
        ("a.asf", "libx264", B_FRAMES, None),
        ("b.avi", "mpeg4", {"bf": "2", "qmax": "2"}, None),
        ("a.backup", "libx264", B_FRAMES, "mpeg"),
    ],
)
def test_raw_streams_b_frames_and_other_suffixes_give_every_frame_on_time(
    tmp_path, name, codec, options, form
):
    path = encode(tmp_path / name, numbered(COUNT), codec, options, format=form)
    assert is_video(path)
    assert times_of(path) == TRUE_TIMES


@pytest.mark.parametrize(
    ("codec", "options", "form"),
    [
        ("mjpeg", {}, "mjpeg"),
        ("libx265", {"x265-params": "log-level=none:pools=1:vui-timing-info=0"}, "hevc"),
    ],
)
def test_a_raw_stream_that_states_no_rate_needs_one(tmp_path, codec, options, form):
    path = encode(tmp_path / f"a.{form}", numbered(COUNT), codec, options, format=form)
    with pytest.raises(InputError, match=r"states no frame rate.*--frame-rate"):
        times_of(path)
    assert times_of(path, 10) == TRUE_TIMES


def test_a_dav_file_tells_its_recorders_clock(tmp_path):
    path = dav(tmp_path / "a.dav", numbered(COUNT), datetime(2026, 6, 1, 10, 2))
    assert times_of(path) == TRUE_TIMES
    with Video.open_file(path) as video:
        assert video.frame_clock == datetime(2026, 6, 1, 10, 2)


def test_oblong_pixels_are_shown_square(tmp_path):
    shown = np.zeros((48, 128, 3), np.uint8)
    shown[8:40, 32:64] = 255
    frame = first_frame(encode(tmp_path / "a.mp4", [shown[:, ::2]], aspect=Fraction(2)))
    assert (frame.size, frame.stored_size) == ((128, 48), (64, 48))
    assert np.abs(frame.pixels() - shown.astype(int)).mean() < 4


def test_an_interlaced_frame_shows_one_moment(tmp_path):
    earlier, later = np.zeros((2, 64, 64, 3), np.uint8)
    earlier[:, 8:24] = later[:, 32:48] = 255
    woven = earlier.copy()
    woven[1::2] = later[1::2]
    options = {"flags": "+ildct+ilme", "crf": "5"}
    frame = first_frame(encode(tmp_path / "a.ts", [woven] * 3, options=options))
    assert frame.size == (64, 64)
    assert np.abs(frame.pixels() - earlier.astype(int)).mean() < 4


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_file_that_is_cut_short_gives_its_frames_and_then_says_so(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 255, (100, 48, 64, 3), np.uint8)
    path = encode(tmp_path / name, noise, container_options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = []
    with Video.open_file(path) as video, pytest.raises(CutShortError, match="s of 10 s"):
        frames.extend(video.frames())
    assert 40 < len(frames) < 55


def test_tags_in_another_encoding_do_no_harm(tmp_path):
    path = encode(tmp_path / "a.mp4", numbered(COUNT), metadata={"title": "Tor S?d"})
    path.write_bytes(path.read_bytes().replace(b"Tor S?d", "Tor Süd".encode("latin-1")))
    assert times_of(path) == TRUE_TIMES


def test_other_files_are_not_video(tmp_path):
    (tmp_path / "notes.txt").write_text("camera,time\n" * 50)
    assert not is_video(tmp_path / "notes.txt")
