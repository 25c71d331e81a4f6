"""A stream's crops, which are stored while their object is still in view."""

from types import SimpleNamespace

import numpy as np
import pytest

from crosscam.ingest.choosing import CropChooser, crops_table
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.cuts import Cut
from crosscam.ingest.live_choosing import LiveChooser
from crosscam.ingest.tracking import Seen
from crosscam.records.tracks import whole_track
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from tests.camera.rows import START, opened
from tests.ingest.scenes import GREEN, RED

STRETCH_S = 0.6


def given(views, chooser=LiveChooser, track=1, entering=0, **config):
    """`views` has a (clarity, colour) for each stretch. Return each crop and when it was given."""
    chooser, crops = chooser(DetectorConfig(**config)), []
    for step, (clarity, colour) in enumerate(views):
        at_s, box = (
            step * STRETCH_S,
            (0, 380 if step < entering else 50, 40, 480 if step < entering else 150),
        )
        colours = np.eye(3)[colour] if isinstance(colour, int | np.integer) else colour
        pixels = np.full((100, 40, 3), 255 * colours, np.uint8)
        cut = Cut(START + at_s, at_s, (640, 480), box, 10 * clarity, pixels, colours)
        frame = SimpleNamespace(start_s=START, offset_s=at_s)
        crops += [(step, crop) for crop in chooser.add(frame, [Seen(track, box, 0, cut)])]
    return crops + [(None, crop) for crop in chooser.finish()]


def early(views, **how):
    return [(step, crop.quality) for step, crop in given(views, **how) if step is not None]


def test_the_first_clear_crop_is_given_at_once():
    assert early([(0.3, RED), (0.9, RED), *[(1, RED)] * 20]) == [(1, 9)]


def test_someone_who_is_never_clear_is_given_soon_and_again_once_they_are():
    assert early([(0.2, RED), (0.3, RED), *[(0.2, RED)] * 5, *[(0.9, RED)] * 9]) == [(2, 3), (7, 9)]


def test_someone_who_comes_in_from_below_is_given_again_once_they_are_whole():
    assert early([(1, RED)] * 5 + [(0.9, RED)] * 5, entering=5) == [(2, 10), (5, 9)]


def test_a_track_is_split_after_a_stored_crop_that_was_of_someone_else():
    views = [(0.86, GREEN), *[(0.9, RED)] * 12]
    assert {crop.colours.argmax() for _, crop in given(views, CropChooser)} == {RED}
    tracks = {(crop.track, crop.colours.argmax()) for _, crop in given(views)}
    (first, _), (second, _) = tracks = sorted(tracks)
    assert [colour for _, colour in tracks] == [GREEN, RED]
    assert first != second and whole_track(second) == first


@pytest.mark.parametrize("seed", range(30))
def test_no_crop_is_doubled_and_no_visit_is_mixed_or_over_its_limit(seed):
    random = np.random.default_rng(seed)
    count, most = random.integers(1, 45), int(random.integers(1, 8))
    views = zip(random.uniform(0.1, 1, count), random.binomial(1, 0.3, count), strict=True)
    crops = [crop for _, crop in given(views, crops_per_track=most)]
    assert 0 < len(crops) == len({crop.offset_s for crop in crops}) <= most
    assert len({(c.track, c.colours.argmax()) for c in crops}) == len({c.track for c in crops})


@pytest.mark.parametrize(("clarity", "visits"), [(0.9, 1), (0.4, 2)])
def test_colours_that_drift_split_a_track_only_after_a_doubtful_crop(clarity, visits):
    turned = np.array([0.7, 0.51**0.5, 0])
    views = [*[(clarity, turned)] * 3, *[(1, RED)] * 12]
    assert len({crop.track for _, crop in given(views)}) == visits


def test_someone_who_stays_is_one_visit_with_crops_all_along():
    crops = [crop for _, crop in given([(0.9, RED)] * 200)]
    assert len({crop.track for crop in crops}) == 1
    assert len(crops) <= 4 * 6
    assert np.diff(sorted([0, 120, *(crop.offset_s for crop in crops)])).max() < 15


@pytest.mark.parametrize(
    ("source", "kept"), [("rtsp://door", False), ("$DOOR", False), ("a.mp4", True)]
)
def test_erasing_someone_who_is_in_view_refuses_the_rest_of_their_track(tmp_path, source, kept):
    folder = SiteFolder(tmp_path / "site")
    create_site(folder, {"retention": "forever", "backbone": "colour", "cameras": {"gate": {}}})
    first, *rest = (crop for _, crop in given([(0.86, GREEN), *[(0.9, RED)] * 12]))
    other = [crop for _, crop in given([(0.9, RED)] * 12, track=2)]
    with opened(folder) as camera:
        assert camera.add(crops_table([first], "gate", source)).stored == 1
        assert camera.add(crops_table([first], "gate", source)).duplicates == 1
        (stored,) = camera.gallery.recent(START + 100, 10)
        camera.gallery.erase_ids([stored.id], dry_run=False)
    with opened(folder) as camera:
        camera.add(crops_table([first, *rest, *other], "gate", source))
        tracks = {crop.track for crop in camera.gallery.recent(START + 100, 50)}
    assert tracks == {crop.track for crop in other + kept * rest}
