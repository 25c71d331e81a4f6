"""Videos made from the crowd videos: other shapes of frame, and a camera that is mostly idle."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import av
import numpy as np

from benchmarks.ingest_footage import write_video
from crosscam.images import Pixels
from crosscam.ingest.video import Video

RATE, KEY_EVERY = 30, 60
_STILL_RUNS = 4
_NOISE = 2


def in_frame(source: Path, path: Path, size: tuple[int, int], seconds: float) -> np.ndarray:
    """Write a video's start in the middle of a plain frame. Return how far that moves its boxes."""
    canvas = np.full((size[1], size[0], 3), 176, np.uint8)
    with Video.open_file(source) as video:
        frames = takewhile(lambda frame: frame.offset_s < seconds, video.frames())
        first = next(frames)
        width, height = first.size
        left, top = (size[0] - width) // 4 * 2, (size[1] - height) // 4 * 2

        def placed(pixels: Pixels) -> Pixels:
            canvas[top : top + height, left : left + width] = pixels
            return canvas

        write_video(
            path, ((each.offset_s, placed(each.pixels())) for each in chain([first], frames))
        )
    return np.array([left, top] * 2)


def mostly_idle(source: Path, path: Path, b_frames: int) -> float:
    """Write a 1080p30 video for a tenth of the time, amid its median frame with a little noise.

    It is H.264 at 4 Mbit/s with a key frame every 2 s. Return the offset at which people appear.
    """
    with av.open(source) as video:
        count = video.streams.video[0].frames
    median = np.median([each for n, each in enumerate(_planes(source)) if n % 25 == 0], axis=0)
    random = np.random.default_rng(0)
    noise = random.normal(0, _NOISE, 2 * median.size).astype(np.float32)

    def still(frames: int) -> Iterator[np.ndarray]:
        for start in random.integers(median.size, size=frames):
            noisy = median + noise[start : start + median.size].reshape(median.shape)
            yield np.clip(noisy.round(), 0, 255).astype(np.uint8)

    pictures = chain(still(_STILL_RUNS * KEY_EVERY), _planes(source), still(-count % KEY_EVERY))
    settings = f"keyint={KEY_EVERY}:scenecut=0:bframes={b_frames}:vbv-maxrate=4000:vbv-bufsize=8000"
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", RATE, {"preset": "veryfast", "x264-params": settings})
        stream.width, stream.height, stream.bit_rate = 1920, 1080, 4_000_000
        packets: list[Any] = []
        for number, planes in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            packets += stream.encode(frame)
        packets += stream.encode()
        # The still runs are encoded once and repeated, but for the first, whose rate is unsettled.
        busy = list(range(_STILL_RUNS, len(packets) // KEY_EVERY))
        idle = [1 + n % (_STILL_RUNS - 1) for n in range(round(10 * count / KEY_EVERY) - len(busy))]
        before = len(idle) // 2
        for place, run in enumerate(idle[:before] + busy + idle[before:]):
            for packet in packets[run * KEY_EVERY : (run + 1) * KEY_EVERY]:
                copy, shift = av.Packet(bytes(packet)), (place - run) * KEY_EVERY
                copy.pts, copy.dts = packet.pts + shift, packet.dts + shift
                copy.time_base, copy.is_keyframe = packet.time_base, packet.is_keyframe
                copy.stream = stream
                output.mux(copy)
    return before * KEY_EVERY / RATE


def _planes(source: Path) -> Iterator[np.ndarray]:
    with av.open(source) as video:
        for frame in video.decode(video=0):
            yield frame.to_ndarray(format="yuv420p")
