"""What a user gets who asks for a visit's clip."""

import numpy as np
import pytest

from crosscam.errors import NotFoundError
from tests.clips.stock import decoded, store_visit

START_S = 1_780_000_000.0


def test_a_clip_is_an_mp4_with_each_frame_s_time_and_boxes(open_site):
    site = open_site(clips="7 days", cameras={"a": {"clock_offset_s": 100}}).local
    visit = store_visit(site, "a", START_S, seconds=6)
    clip = site.admin.clip("a", visit.ids[1])

    assert clip.start.timestamp() == START_S - 100 - 2
    assert (clip.duration_s, clip.seen_at_s, clip.gaps) == (10.1, 5, [])
    assert (clip.earlier, clip.later, clip.clock_offset_s) == (None, None, 100)
    frames = decoded(clip.video)
    assert [time_s for time_s, _ in frames] == pytest.approx([each.at_s for each in clip.frames])
    assert len(frames) == 101
    for (at_s, pixels), frame in zip(frames, clip.frames, strict=True):
        time_s = START_S - 2 + at_s
        assert np.abs(pixels - visit.picture(time_s).astype(int)).mean() < 3
        assert frame.subject == pytest.approx(visit.subject(time_s), abs=1)
        assert len(frame.others) == (frame.subject is not None)


def test_a_long_visit_is_played_in_parts_that_join_up(local):
    visit = store_visit(local, "a", START_S, seconds=130, size=(64, 48))
    middle = local.admin.clip("a", visit.ids[1])
    first, last = (
        local.admin.clip("a", visit.ids[1], start=s) for s in (middle.earlier, middle.later)
    )

    assert (first.earlier, first.later, last.later) == (None, middle.start, None)
    assert [each.seen_at_s for each in (first, middle, last)] == [None, 7, None]
    assert [len(each.frames) for each in (first, middle, last)] == [600, 600, 141]


def test_a_viewing_is_audited_counted_and_held_to_the_user_s_cameras(local):
    visit = store_visit(local, "a", START_S)
    with pytest.raises(NotFoundError, match="no camera 'a'"):
        local.user("bob", cameras=["b"]).clip("a", visit.ids[0])
    clip = local.user("ann", cameras=["a"]).clip("a", visit.ids[0])

    (entry,) = (each for each in local.admin.audit_entries() if each.action == "view clip")
    assert (entry.user, entry.details["sighting"]) == ("ann", visit.ids[0])
    metrics = local.http.get("/metrics").text
    assert f'crosscam_clip_bytes_total{{direction="up"}} {len(clip.video)}.0' in metrics


def test_a_visit_without_video_says_why(local):
    visit = store_visit(local, "a", START_S, video=False)
    with pytest.raises(NotFoundError, match="no video of this visit"):
        local.admin.clip("a", visit.ids[0])
    with pytest.raises(NotFoundError, match="no sighting"):
        local.admin.clip("a", "unknown")


def test_a_site_without_the_setting_takes_no_video(open_site):
    site = open_site().local
    with pytest.raises(NotFoundError, match="keeps no clips"):
        store_visit(site, "a", START_S)
    assert not list(site.folder.cameras_dir.glob("*/clips"))
