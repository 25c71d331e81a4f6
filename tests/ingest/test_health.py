"""A stream's faults, and the gaps that they leave."""

import av
import numpy as np
import pytest

from benchmarks.ingest_footage import write_video
from crosscam.camera.messages import CameraStatus
from crosscam.ingest.frames import Frame
from crosscam.ingest.gaps import GapLog
from crosscam.ingest.health import StreamHealth
from crosscam.ingest.status import FAULTS
from crosscam.ingest.video import Video
from crosscam.monitoring.conditions import _of_recording

RANDOM = np.random.default_rng(0)
SCENE = RANDOM.integers(40, 200, (48, 64, 3), np.uint8)


class Stream:
    def __init__(self):
        self.now_s = 0
        self.gaps = GapLog({}, lambda: self.now_s)
        self.health = StreamHealth(self.gaps, lambda: self.now_s)

    def show(self, picture, seconds, behind=False, masks=()):
        for _ in range(seconds):
            self.now_s += 1
            self.health.decoded(behind)
            frame = av.VideoFrame.from_ndarray(picture())
            self.health.analysed(Frame(0, self.now_s, 0, frame, masks=masks))
        return self.health.fault


def still():
    return SCENE + RANDOM.integers(0, 2, SCENE.shape, np.uint8)


def black():
    pixels = RANDOM.integers(0, 8, SCENE.shape, np.uint8)
    pixels[:2, :6] = 255
    return pixels


@pytest.mark.parametrize(
    ("fault", "options", "gap"),
    [
        ("black", {"picture": black}, (40, 81)),
        ("black", {"picture": black, "masks": (((1, 0), (1, 1), (0, 1)),)}, (40, 81)),
        ("frozen", {"picture": lambda: SCENE}, (41, 81)),
        ("behind", {"picture": still, "behind": True}, (40, 90)),
    ],
)
def test_a_fault_is_a_gap_from_when_it_began(fault, options, gap):
    stream = Stream()
    assert stream.show(still, 40) is None
    assert stream.show(seconds=40, **options) == fault
    assert stream.gaps.gaps() == [(gap[0], 80)]
    assert stream.show(still, 20) is None
    assert stream.gaps.gaps() == [gap]


def test_a_connection_with_no_frames_has_no_picture():
    stream = Stream()
    stream.show(still, 3)
    stream.now_s = 20
    assert (stream.health.fault, stream.gaps.gaps()) == ("no_picture", [(3, 20)])


def test_a_frozen_picture_is_told_through_an_encoder(tmp_path):
    stream = Stream()
    path = write_video(tmp_path / "a.mp4", ((time_s / 5, SCENE) for time_s in range(250)))
    with Video.open_file(path) as video:
        for frame in video.frames():
            stream.health.analysed(frame)
    assert stream.health.fault == "frozen"


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_a_condition(fault):
    (condition,) = _of_recording(CameraStatus("gate", True, stream_fault=fault))
    assert (condition.kind, condition.subject) == (f"stream_{fault}", "gate")
