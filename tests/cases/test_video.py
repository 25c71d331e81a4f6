"""A case's clips: copied, kept, exported and deleted."""

import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from crosscam.cases.pictures import Picture
from crosscam.cases.video import CAPTION_HEIGHT, SCENE_SIZE
from crosscam.client.site_models import EraseRequest
from crosscam.errors import NotFoundError, StorageFullError, UnavailableError
from tests.cases.steps import START, answered, copies_on_disk, exported, refs, three_visits
from tests.clips.stock import decoded, segments_of, store_visit


def stripes(pixels, box, scale=1):
    """Return how sharp a block's stripes are: about 50 where they are, and near 0 where not."""
    left, top, right, bottom = (round(side * scale) for side in box)
    column = pixels[top + 2 : bottom - 2, (left + right) // 2, 1].astype(float)
    return np.abs(column[3 * scale :] - column[: -3 * scale]).mean()


def test_the_export_has_each_clip_and_the_route_with_only_the_subject_sharp(filmed):
    client, (query, yard, door) = filmed.admin, three_visits(filmed)
    saved = client.save_case(answered(client, query, [yard, door]), "Route")
    assert (saved.clip_count, saved.missing_clips) == (3, [])
    originals = [client.clip(visit.camera, visit.ids[0]) for visit in (query, yard, door)]
    client.erase(EraseRequest(sightings=refs(query, yard, door)))

    (files, record), (plain, _) = (exported(client, saved.case_id, blur=b) for b in (True, False))
    route = decoded(files["route.mp4"])
    assert route[0][1].shape == (SCENE_SIZE[1] + CAPTION_HEIGHT, SCENE_SIZE[0], 3)
    assert len(route) == sum(len(clip.frames) for clip in originals)
    assert [each["mark"] for each in record["visits"]] == ["Q", "1", "2"]
    captions = []
    for visit, clip, listed in zip((query, yard, door), originals, record["visits"], strict=True):
        (entry,) = listed["clips"]
        assert plain[entry["file"]] == clip.video
        assert entry["unblurred_sha256"] == hashlib.sha256(clip.video).hexdigest()
        frames, first_s = (
            decoded(files[entry["file"]]),
            clip.start.timestamp() + clip.clock_offset_s,
        )
        assert [at for at, _ in frames] == pytest.approx([f.at_s for f in clip.frames], abs=0.002)
        for at_s, pixels in frames:
            if box := visit.companion(first_s + at_s):
                assert (
                    stripes(pixels, box) < 15 < 50 < stripes(pixels, visit.subject(first_s + at_s))
                )
        at_s = visit.start_s + 1 - first_s
        pixels = min(route, key=lambda frame: abs(frame[0] - listed["route_at_s"] - at_s))[1]
        boxes = visit.companion(visit.start_s + 1), visit.subject(visit.start_s + 1)
        assert stripes(pixels, boxes[0], 3) < 15 < 50 < stripes(pixels, boxes[1], 3)
        captions.append(pixels[-CAPTION_HEIGHT:, :, 0] > 128)
    assert all(200 < (captions[n] != captions[n - 1]).sum() < 5000 for n in range(3))
    assert b"only those whom the detector saw" in files["report.html"]
    assert b"Nobody is blurred" in plain["report.html"]
    assert [e.details["blur"] for e in client.audit_entries() if "blur" in e.details] == [
        True,
        False,
    ]

    assert client.case_clip(saved.case_id, record["visits"][1]["visit"]).video == originals[1].video
    assert client.audit_entries()[-1].action == "view clip"
    assert len(copies_on_disk(filmed)) == 3
    client.delete_case(saved.case_id)
    assert copies_on_disk(filmed) == []


def test_another_head_is_blurred_even_within_the_subjects_box():
    noise = np.random.default_rng(0).integers(0, 256, (300, 200), np.uint8)
    picture = Picture(noise.copy())
    picture.blur([(60, 40, 110, 200), (-30, -30, 5, 5), (500, 0, 600, 90)], (50, 20, 100, 180))
    changed = picture.packed != noise
    assert changed[40:80, 60:110].mean() > 0.9
    assert changed[80:200, 100:110].mean() > 0.9
    assert not changed[80:180, 50:100].any()


def test_saving_says_which_clips_could_not_be_had_and_they_can_be_fetched_later(filmed):
    client, query = filmed.admin, store_visit(filmed, "door", START, seconds=1)
    yard = store_visit(filmed, "yard", START + 190, seconds=1)
    bare = store_visit(filmed, "door", START + 200, video=False)
    search_id = answered(client, query, [query, yard, bare])
    filmed.offline.add("yard")
    saved = client.save_case(search_id, "Partly")
    assert [each.camera for each in saved.missing_clips] == ["yard", "door"]
    assert (saved.clip_count, saved.missing_clips[0].reason) == (1, "camera yard did not answer")
    with pytest.raises(NotFoundError, match="did not answer"):
        client.case_clip(saved.case_id, saved.missing_clips[0].visit)
    assert client.case_clip(saved.case_id, "query").camera == "door"

    filmed.offline.clear()
    assert [each.camera for each in client.fetch_for_case(saved.case_id).missing_clips] == ["door"]
    case = client.get_case(saved.case_id)
    client.fetch_for_case(saved.case_id)
    assert client.get_case(saved.case_id) == case
    assert [change.action for change in case.history] == ["save", "fetch"]
    assert all(match.provenance for match in case.matches)

    (filmed.folder.cloud_dir / "cases" / case.case_id / case.clips[1].sha256).write_bytes(b"x")
    files, record = exported(client, saved.case_id)
    visits = {each["mark"]: each for each in record["visits"]}
    assert (visits["Q"]["in_clip_of"], len(visits["1"]["clips"])) == ("1", 1)
    assert "lost or damaged" in visits["2"]["missing_video"]
    assert f"No video: {case.missing_clips[0].reason}"[:25] in files["report.html"].decode()
    assert record["route_video"]["duration_s"] == pytest.approx(case.clips[0].duration_s + 4)


def test_a_long_visit_is_copied_in_parts(filmed):
    client, visit = filmed.admin, store_visit(filmed, "door", START, seconds=130, size=(64, 36))
    case = client.get_case(client.save_case(answered(client, visit), "Long").case_id)
    assert len(case.clips) == 3
    assert case.clips[0].start.timestamp() < START
    assert sum(clip.duration_s for clip in case.clips) > 130
    middle = client.case_clip(case.case_id, "query", case.clips[1].start)
    assert [middle.earlier, middle.start, middle.later] == [clip.start for clip in case.clips]


def test_a_visit_that_is_still_going_on_is_said_to_be_and_is_completed_later(filmed):
    client, start_s = filmed.admin, round(time.time()) - 30
    visit = store_visit(filmed, "door", start_s, seconds=20, size=(64, 36), video=False)
    *earlier, before_last, last = segments_of(visit, f"{start_s}000-0")
    for segment in earlier:
        client.add_segment("door", segment)
    saved = client.save_case(answered(client, visit), "Live")
    assert [each.reason for each in saved.missing_clips] == ["the visit was still going on"]
    for segment in (before_last, last):
        client.add_segment("door", segment)
    assert client.fetch_for_case(saved.case_id).missing_clips == []
    (clip,) = client.get_case(saved.case_id).clips
    assert (clip.duration_s > 20, len(copies_on_disk(filmed))) == (True, 1)


def test_a_site_without_clips_exports_no_video(open_site):
    with open_site(clips=None) as site:
        query, yard, _ = three_visits(site, video=False)
        saved = site.admin.save_case(answered(site.admin, query, [yard]), "None")
        assert {each.reason for each in saved.missing_clips} == {"this site keeps no clips"}
        files, _ = exported(site.admin, saved.case_id)
        assert not [name for name in files if name.endswith(".mp4")]
        assert b"blurred" not in files["report.html"]


def test_a_save_that_fails_or_meets_an_erasure_leaves_no_video(filmed, monkeypatch):
    def full():
        raise StorageFullError("the disk is full")

    def erasing(*arguments):
        monkeypatch.undo()
        clip = filmed.cloud.clips.read(*arguments)
        client.erase(EraseRequest(sightings=refs(yard)))
        return clip

    client, (query, yard, _) = filmed.admin, three_visits(filmed, seconds=1)
    search_id = answered(client, query, [yard])
    monkeypatch.setattr(filmed.stores.audit._reserve, "make_room", full)
    with pytest.raises(StorageFullError):
        client.save_case(search_id, "No room")
    monkeypatch.undo()
    monkeypatch.setattr(filmed.cloud.clips, "read", erasing)
    with pytest.raises(UnavailableError, match="being erased"):
        client.save_case(search_id, "Erased")
    assert copies_on_disk(filmed)
    kept = client.save_case(search_id, "Kept")
    filmed.housekeeper.expire()
    assert [path.parent.name for path in copies_on_disk(filmed)] == [kept.case_id]


def test_an_export_holds_up_nobody_and_ends_with_its_case(filmed, monkeypatch):
    def waiting(*arguments):
        reached.set()
        assert go_on.wait(60)
        return read(*arguments)

    client, visit = filmed.admin, store_visit(filmed, "door", START, seconds=1)
    case_id = client.save_case(answered(client, visit), "Slow").case_id
    reached, go_on, read = threading.Event(), threading.Event(), filmed.stores.case_clips.read
    monkeypatch.setattr(filmed.stores.case_clips, "read", waiting)
    with ThreadPoolExecutor() as pool:
        export = pool.submit(client.export_case, case_id)
        assert reached.wait(60)
        client.save_case(answered(client, visit, [visit]), "Meanwhile")
        client.delete_case(case_id)
        go_on.set()
        with pytest.raises(NotFoundError):
            export.result()
