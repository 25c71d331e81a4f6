"""Drawn people who run, hide and take each other's places."""

import av
import numpy as np
import pytest

from crosscam.gallery.visits import link
from crosscam.ingest.choosing import CropChooser
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.frames import Frame
from crosscam.ingest.tracking import TrackingFinder
from tests.ingest.scenes import GREEN, RED, BlockDetector

#: They are 1.7 m tall.
METRE = 35


def tracks(people, duration_s, frames_per_s=5):
    """`people(time_s)` gives (metres from the left, colour). Return each track's colours."""
    config, converters, cuts = DetectorConfig(frames_per_s=frames_per_s), {}, []
    finder, chooser = TrackingFinder(BlockDetector(), config), CropChooser(config)
    for time_s in np.arange(0, duration_s, 1 / frames_per_s).tolist():
        pixels = np.full((96, 480, 3), 100, np.uint8)
        for place, colour in people(time_s):
            if (left := round(place * METRE)) > 0:
                pixels[20:80, left : left + 20] = 255 * np.eye(3)[colour]
        frame = Frame(0, time_s, 0, av.VideoFrame.from_ndarray(pixels), converters)
        cuts += chooser.add(frame, finder.find(frame))
    colours = {}
    for cut in sorted(cuts + chooser.finish(finder.finish()), key=lambda cut: cut.offset_s):
        colours.setdefault(cut.track, set()).add(cut.pixels.mean(axis=(0, 1)).argmax())
    return list(colours.values())


@pytest.mark.parametrize(("speed", "frames_per_s"), [(2.6, 5), (7, 5), (1.4, 2), (4, 2), (1.4, 1)])
def test_one_track_at_any_pace(speed, frames_per_s):
    assert tracks(lambda t: [(speed * (t - 2), RED)], 6 + 13 / speed, frames_per_s) == [{RED}]


def test_a_track_is_split_where_another_person_takes_its_place():
    assert tracks(lambda t: [(1 + t, RED if t < 3 else GREEN)], 6) == [{RED}, {GREEN}]


def test_a_track_goes_on_after_its_person_was_hidden():
    assert tracks(lambda t: [] if 2 < t < 5 else [(1 + t, RED)], 8) == [{RED}]


def test_people_who_meet_and_turn_back_keep_their_tracks():
    def people(time_s):
        return [(6 - abs(time_s - 3), RED), (6 + abs(time_s - 3), GREEN)]

    assert sorted(map(sorted, tracks(people, 6))) == [[RED], [GREEN]]


def test_someone_who_waits_is_one_track():
    assert tracks(lambda t: [(1 + min(t, 2) + max(t - 22, 0), RED)], 25) == [{RED}]


@pytest.mark.parametrize(
    ("codes", "cosine", "joined"), [([1, 2], 0.7, 0), ([1, 2], 0.8, 1), ([0, 2], 0.7, 1)]
)
def test_a_search_joins_two_tracks_only_if_they_are_very_alike(codes, cosine, joined):
    looks = np.array([[1, 0], [cosine, np.sqrt(1 - cosine**2)]])
    assert link(np.array([0.0, 1]), np.array(codes), looks, 0.5).tolist() == [0, joined]


def test_someone_who_comes_in_the_last_two_frames_is_kept():
    assert tracks(lambda t: [(3 * (t - 2.5), RED)], 3) == [{RED}]
