"""`crosscam ingest` and cameras' sources, end to end."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks import ingest_footage as footage
from benchmarks.ingest_video import START_S, first_matches, people_at, visits_at
from crosscam.client.models import SearchRequest
from crosscam.client.wire import SightingRef
from crosscam.errors import UnavailableError
from crosscam.images import encode_jpeg
from crosscam.ingest import recordings, sending
from crosscam.records.provenance import with_backbone
from tests.ingest.scenes import GREEN, RED, colour_of, film, picture
from tests.waiting import wait_until

CROP = encode_jpeg(picture(1, [(0, RED)])[30:110, 46:76])


def test_bad_rows_are_refused_by_name_and_a_second_run_adds_nothing(open_site, ingest, tmp_path):
    client = open_site()
    for name, content in {"good": CROP, "cut": CROP[:-30], "text": b"hello"}.items():
        (tmp_path / f"{name}.jpg").write_bytes(content)
    (tmp_path / "crops.csv").write_text(
        "camera,time,image,split\n"
        "a,2026-06-01 12:00,cut.jpg,\nb,2026-06-01 12:00,good.jpg,\n"
        "a,2026-06-01 12:00,good.jpg,gallery\nb,2026-06-01 12:01,text.jpg,\n"
        "c,2026-06-01 12:00,good.jpg,\na,2026-10-25 02:30,good.jpg,\n"
        "a,2026-06-01 13:00,good.jpg,query\n"
    )
    status, result, said = ingest(tmp_path)
    assert (status, result["stored"]) == (1, 2)
    assert "left out 1 rows of other splits" in said
    reasons = {row["name"]: row["reason"] for row in result["refused"]}
    assert len(reasons) == 4
    assert "truncated" in reasons["cut.jpg (line 2)"]
    assert "not a JPEG" in reasons["text.jpg (line 5)"]
    assert "no camera 'c'" in reasons["good.jpg (line 6)"]
    assert "ambiguous in Europe/Berlin" in reasons["good.jpg (line 7)"]
    assert [client.recent_sightings(name)[0].time.hour for name in "ab"] == [10, 3]
    assert ingest(tmp_path)[1] == result | {"stored": 0, "duplicates": 2}


def test_large_batches_are_split_and_another_backbone_is_refused(open_site, ingest, monkeypatch):
    open_site(backbone={"kind": "precomputed", "dimension": 2, "name": "ours"})
    monkeypatch.setattr(sending, "MAX_REQUEST_BYTES", 200)
    vectors = [[1.0, float("nan") if row == 37 else row] for row in range(50)]
    table = pa.table({"camera": ["a", "b"] * 25, "time": range(50), "embedding": vectors})
    pq.write_table(with_backbone(table, "theirs"), "theirs.parquet")
    pq.write_table(with_backbone(table, "ours"), "ours.parquet")
    status, _, said = ingest("theirs.parquet")
    assert status == 1 and "'theirs'" in said and "'ours'" in said and "reindex" in said
    _, result, _ = ingest("ours.parquet")
    assert (result["stored"], [row["name"] for row in result["refused"]]) == (49, ["row 38"])


def test_late_repeated_and_distant_times_give_the_same_gallery(open_site, ingest, tmp_path):
    client = open_site(backbone="precomputed:2", cameras={"a": {}, "../<b>=Süd": {}})
    times = ["1970-01-01 00:00:01Z", "2026-06-01 08:00Z", "2026-06-01 09:00Z", "2199-01-01 00:00Z"]
    lines = [f"{time},1 {number}\n" for number, time in enumerate(times)]
    found = []
    for camera, batches in {"a": [lines], "../<b>=Süd": [lines[:1:-1] * 2, lines[::-1]]}.items():
        for batch in batches:
            (tmp_path / "t.csv").write_text("time,embedding\n" + "".join(batch))
            assert ingest("t.csv", "--camera", camera)[0] == 0
        reply = client.search(SearchRequest(embedding=[1, 0], cameras=[camera]))
        found.append([(result.time, result.score) for result in reply.results])
    assert found[0] == found[1]
    assert [time.year for time, _ in found[0]] == [1970, 2026, 2026, 2199]


def test_a_return_an_hour_later_is_a_second_visit_on_a_corrected_clock(
    open_site, ingest, detector, tmp_path
):
    client = open_site(cameras={"a": {"clock_offset_s": 120}})
    paths = [
        film(tmp_path / f"20260601T{hour}0200Z.mp4", [(0, RED)], hour / 3) for hour in (10, 11)
    ]
    assert ingest(*paths, "--camera", "a")[0] == 0
    earliest = client.recent_sightings("a")[-1]
    reply = client.search(SearchRequest(sighting=SightingRef(camera="a", id=earliest.id)))
    assert sorted(f"{visit.start:%H:%M}" for visit in reply.visits) == ["10:00", "11:00"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gone.csv", "no such file"),
        ("clip.mp4", "with --camera"),
        ("a.mp4 --camera c", "no camera 'c'"),
        ("a.mp4 --camera a", "say when it begins"),
        ("a.mp4 --camera a --start noon", "not a date and time"),
        ("a.mp4 --camera a --start 0 --classes car", "need kind yolox"),
        ("a.mp4 --camera a --start 0 --tracks gone.txt", "gone.txt: No such file"),
        ("a.mp4 --camera a --zone Mars", "unknown time zone"),
        ("site", "a folder must be"),
    ],
)
def test_mistakes_end_in_one_line(open_site, ingest, tmp_path, arguments, cause):
    open_site()
    film(tmp_path / ("clip.mp4" if "clip" in arguments else "a.mp4"), [], 0.3)
    status, _, said = ingest(*arguments.split())
    assert (status, said.count("\n")) == (1, 1)
    assert cause in said


def test_an_interrupted_video_resumes(open_site, ingest, detector, tmp_path, monkeypatch):
    client = open_site()
    monkeypatch.setattr(recordings, "CHECKPOINT_S", 2)
    arguments = [film(tmp_path / "a.mp4", [(1, RED), (14, GREEN)], 19), "--camera", "a"]
    arguments += ["--start", "2026-06-01 12:00"]
    detect = detector.detect

    def failing(pixels):
        if pixels[..., GREEN].max() > 200:
            raise UnavailableError("interrupted")
        return detect(pixels)

    detector.detect = failing
    assert ingest(*arguments)[0] == 1
    detector.detect = detect
    _, result, said = ingest(*arguments)
    assert "resuming a.mp4 at" in said
    assert result["stored"] and not result["duplicates"]
    sightings = client.recent_sightings("a")
    assert {colour_of(sighting.image) for sighting in sightings} == {RED, GREEN}
    again = ingest(*arguments)[1]
    assert (again["stored"], again["duplicates"], again["refused"]) == (0, len(sightings), [])


def test_a_trackers_output_is_found_from_a_whole_frame_with_a_box(open_site, ingest, tmp_path):
    client = open_site()
    passes = [(0, RED), (-1.5, GREEN)]
    film(tmp_path / "2026-06-01_12-00-00.mp4", passes, 1)
    (tmp_path / "tracks.txt").write_text("1,1,10,30,30,80\n1,2,64,30,30,80\n1,3,900,0,9,9\n")
    _, result, said = ingest("2026-06-01_12-00-00.mp4", "--camera", "a", "--tracks", "tracks.txt")
    assert result["stored"] == 2
    assert "skipped 1 boxes" in said
    request = SearchRequest(image=encode_jpeg(picture(1, passes)), box=(100, 30, 130, 110))
    best = client.search(request).results[0]
    assert (best.source, best.offset_s) == ("2026-06-01_12-00-00.mp4", 0)
    assert tuple(best.box) == (64, 30, 94, 110)


def test_a_camera_actor_watches_its_folder(site, new_camera, shared, tmp_path):
    (tmp_path / "2026-06-01_12-00-00.jpg").write_bytes(CROP)
    source, detector = {"folder": str(tmp_path), "settle_s": 0}, {"folder": str(shared / "models")}
    camera = new_camera(zone="Asia/Tokyo", source=source, detector=detector)
    with site.client() as client:
        (sighting,) = wait_until(lambda: client.recent_sightings(camera))
    assert (sighting.image, sighting.time.hour) == (CROP, 3)


@pytest.mark.journey
def test_six_people_are_six_visits_and_are_found_on_a_second_camera(
    open_site, ingest, shared, tmp_path
):
    client = open_site(backbone={"folder": str(shared / "models")})
    sample = shared / footage.SAMPLE
    for camera, path in {
        "a": sample,
        "b": footage.second_camera(sample, tmp_path / "b.mp4"),
    }.items():
        assert (
            ingest(path, "--camera", camera, "--start", START_S, "--models", shared / "models")[0]
            == 0
        )
        people = people_at(client, camera, START_S)
        assert set(people.values()) == set(range(6))
        assert len(people) <= 60
        assert visits_at(client, camera) == 6
    pairs = first_matches(client, {"a": START_S, "b": START_S})
    assert [found for _, found in pairs] == [sought for sought, _ in pairs]
