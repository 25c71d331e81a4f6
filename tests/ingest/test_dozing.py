"""Skipping a still scene's packets must lose nothing that moves."""

from fractions import Fraction

import av
import numpy as np
import pytest

from crosscam.ingest.video import Video

RATE = 30
#: The first frame of each passer-by. Each is in view for half a second, between two key frames.
PASSES = [250, 400, 584]


def write(path, b_frames):
    random = np.random.default_rng(0)
    scene = np.kron(random.integers(60, 160, (24, 40, 1)), np.ones((8, 8, 3), int))
    noisy = [(scene + random.integers(-2, 3, scene.shape)).astype(np.uint8) for _ in range(7)]
    settings = f"crf=18:keyint=60:scenecut=0:bframes={b_frames}"
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", RATE, {"preset": "veryfast", "x264-params": settings})
        stream.width, stream.height = 320, 192
        for number in range(680):
            pixels = noisy[number % 7].copy()
            for step in (number - first for first in PASSES if 0 <= number - first < 15):
                pixels[60:120, 20 * step : 20 * step + 24] = 230, 20, 20
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def frames(path, **options):
    with Video.open_file(path) as video:
        return {round(each.offset_s * RATE): each for each in video.frames(**options)}


@pytest.mark.parametrize("b_frames", [0, 3])
def test_every_frame_with_movement_comes_exactly_and_few_others(tmp_path, b_frames):
    path = write(tmp_path / "a.mp4", b_frames)
    whole, dozed = frames(path), frames(path, doze=True)
    assert {first + step for first in PASSES for step in range(15)} <= dozed.keys()
    assert not dozed.keys() & {*range(125, 180), *range(305, 360), *range(485, 540)}
    assert max(dozed) == max(whole)
    for number, frame in dozed.items():
        assert np.array_equal(frame.pixels(), whole[number].pixels())
    hidden = frames(path, doze=True, masks=(((0, 0.25), (1, 0.25), (1, 0.75), (0, 0.75)),))
    assert not hidden.keys() & set(PASSES)
