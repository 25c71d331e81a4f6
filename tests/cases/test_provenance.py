"""What an export says of where each crop and its time come from, and of what was not searched."""

import csv
import io
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from crosscam import site_file
from crosscam.cases.sources import without_secrets
from crosscam.client.models import Answers, SearchRequest
from crosscam.records.recordings import Ending, NewRecording
from tests.camera.rows import picture
from tests.cases.steps import START, exported


def add(site, camera, name, at_s, **columns):
    row = {"id": name, "time": START + at_s, "image": picture(at_s), **columns}
    assert site.admin.add_sightings(camera, pa.Table.from_pylist([row])).stored == 1


def test_each_crop_has_its_file_or_stream_its_own_time_and_its_confirmation(filmed, monkeypatch):
    book = filmed.camera("yard").recordings
    for digest, reached_s in (("a" * 64, 10), ("b" * 64, 60)):  # The file grew.
        book.enrol(NewRecording(sha256=digest, name="yard.mp4", start_s=START, origin="name"))
        book.finish(Ending(sha256=digest, generation=0, reached_s=reached_s))
    for name, at_s in (("early", 5), ("late", 50)):
        add(filmed, "yard", name, at_s, source="yard.mp4", offset_s=at_s, track=f"{at_s}-0")
    add(filmed, "door", "live", 100, source="rtsp://cam:554", offset_s=7, track=f"{START}000-0")
    add(filmed, "door", "given", 200, source="rtsp://ann:hunter2@cam/live?key=hunter2")
    site_file.add_camera(filmed.folder, "pier", {})
    filmed.reload()
    filmed.offline.add("pier")
    gaps = {"door": [(START + 300, START + 400)]}
    monkeypatch.setattr("crosscam.cloud.gaps.RecordingGaps.within", lambda *_: gaps)

    ann, before = filmed.user("ann"), datetime.now(UTC).replace(microsecond=0)
    reply = ann.search(SearchRequest(image=picture(1)))
    filmed.admin.answer(reply.search_id, Answers(confirm=[each.ref for each in reply.results]))
    ann.answer(reply.search_id, Answers(confirm=[r.ref for r in reply.results if r.id == "late"]))
    with site_file.editing(filmed.folder) as editor:
        editor.change({("cameras", "yard", "clock_offset_s"): 30})
    filmed.reload()
    files, record = exported(ann, ann.save_case(reply.search_id, "Sources").case_id)

    rows = list(csv.DictReader(io.StringIO(files["matches.csv"].decode("utf-8-sig"))))
    names = ("id", "source", "source_sha256", "stream", "correction_s", "confirmed_by")
    assert [tuple(row[name] for name in names) for row in rows] == [
        ("early", "yard.mp4", "a" * 64, "", "-90.0", "admin"),
        ("late", "yard.mp4", "b" * 64, "", "-90.0", "ann"),
        ("live", "rtsp://cam:554", "", "rtsp://cam:554", "0.0", "admin"),
        ("given", "rtsp://cam", "", "", "0.0", "admin"),
    ]
    assert (rows[0]["camera_time"][11:19], rows[0]["time_local"][11:19]) == ("22:26:45", "22:25:15")
    for row, words in zip(
        rows, ["file's name"] * 2 + ["frames arrived", "added with"], strict=True
    ):
        assert words in row["camera_time_from"]
        assert before <= datetime.fromisoformat(row["confirmed_at"]) <= datetime.now(UTC)
    assert record["searches"][0]["missing"] == ["pier"]
    report = files["report.html"].decode()
    for text in (
        "b" * 64,
        "-90 s, from the camera",
        "answer</dt><dd><bdi>pier",
        "door</bdi>: 2026-05-28 22:31:40",
    ):
        assert text in report
    assert not [name for name, content in files.items() if b"hunter2" in content]


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("RTSP://u:p/a?s#s@w@cam:554/user=u&password=p", "RTSP://cam:554"),
        ("http://[::1]/video?pwd=p", "http://[::1]"),
        ("s3://key:secret@bucket/day/gate.mp4?signature=s", "s3://bucket/day/gate.mp4"),
        *[(name, name) for name in ("me@home #1?.mp4", "$GATE_URL")],
    ],
)
def test_a_source_is_shown_without_its_password(source, shown):
    assert without_secrets(source) == shown
