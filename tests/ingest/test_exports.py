"""A recorder's whole export, in one command."""

from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from crosscam.errors import InputError
from crosscam.images import encode_jpeg
from crosscam.ingest.exports import Export, Found
from crosscam.ingest.path_patterns import PathPattern
from crosscam.ingest.starts import PathReader
from crosscam.times import parse_time
from tests.ingest.recorder_files import dav, encode, passing
from tests.ingest.scenes import BLUE, GREEN, RED, colour_of

ZONES = dict.fromkeys(["gate", "pier"], "Europe/Berlin")
DAHUA = "2026-06-01/003/dav/10/10.02.00-10.02.15[M][0@0][0].dav"


def placed(paths, *pairs, pattern=None, camera=None):
    """Return the camera, the start and its origin of files that state no time themselves."""
    files = [Found(Path("/mnt/pier/export", path), Path("export", path)) for path in paths]
    export = Export(files, PathReader(pattern and PathPattern(pattern)), ZONES, pairs, camera)
    rows = []
    for file in files:
        video = SimpleNamespace(name=file.path, frame_clock=None, created=None, require_timing=int)
        name = export.camera_of(file)
        rows.append(name and (name, *export.start_of(video, name)))
    return rows


@pytest.mark.parametrize(
    ("path", "pairs", "pattern", "origin"),
    [
        ("2026-06-01/08/gate/02.00.mp4", [], None, "path"),
        ("2026-06-01/08/front_door/02.00.mp4", ["front_door=gate"], None, "path"),
        (DAHUA, ["3=gate"], None, "path"),
        (f"Gate/{DAHUA}", [], None, "path"),
        (f"AMC0028/{DAHUA}", ["AMC0028=gate", "3=pier"], None, "path"),
        ("NVR_ch3_main_20260601100200_20260601110000.dav", ["003=gate"], None, "name"),
        ("ch03_20260601100200.mp4", ["3=gate"], None, "name"),
        ("D03_20260601100200.mp4", ["3=gate"], None, "name"),
        ("192.0.2.64_01_20260601100200000.mp4", ["192.0.2.64=gate"], None, "name"),
        ("gate/ch01_20260601100200.mp4", [], None, "name"),
        ("pier/gate_2026-06-01_10-02-00.mp4", [], None, "name"),
        ("gate/2026-06-01/10-02-00.mp4", [], None, "path"),
        ("cam 7/2026-06-01/10-02-00 AM.mp4", ["cam 7=gate"], None, "path"),
        ("7/260601/1002.avi", ["7=gate"], "{channel}/%y%m%d/%H%M", "pattern"),
        ("x_gate_1Jun2026_4.02am-0400.mp4", [], "*_{camera}_%d%b%Y_%I.%M%p%z.mp4", "pattern"),
        ("gate-1780300920-1780300980.mkv", [], "{channel}-%s-%s", "pattern"),
        ("gate (1) 20260601100200.mp4", [], "{channel} (*", "name"),
    ],
)
def test_layouts_give_the_camera_and_the_start(path, pairs, pattern, origin):
    start_s = parse_time("2026-06-01T08:02:00Z")
    assert placed([path], *pairs, pattern=pattern) == [("gate", start_s, origin)]


@pytest.mark.parametrize(
    ("paths", "options", "cause"),
    [
        (["ch01_20260601100000.mp4"], {}, "--channel ch01=CAMERA"),
        (["20260601100000.mp4"], {}, "which camera it is from"),
        (["ch01_00000000123000000.mp4"], {"camera": "gate"}, "say when it begins"),
        (["gate/a.mp4"], {"pattern": "%s"}, "does not fit the pattern"),
        (["gate/a.mp4"], {"pattern": "%H%M%S"}, "needs a whole time"),
        (["gate/a.mp4"], {"pattern": "%Y%m%d%I%M"}, "needs a whole time"),
        (["gate/a.mp4"], {"pattern": "{name}/%s"}, "{name} is not one of"),
    ],
)
def test_what_a_path_does_not_say_is_asked_for(paths, options, cause):
    with pytest.raises(InputError, match=cause):
        placed(paths, **options)


def test_two_channels_become_one_camera_only_if_each_is_named():
    two_devices = [f"north/{DAHUA}", f"south/{DAHUA}"]
    two_kinds = ["A01_20260601100000.mp4", "D01_20260601100000.mp4"]
    for paths, pairs, camera in [
        (two_devices, ["3=gate"], None),
        (two_kinds, ["1=gate"], None),
        (two_kinds, [], "gate"),
        ([f"gate/{name}" for name in two_kinds], [], None),
    ]:
        with pytest.raises(InputError, match="would be one camera"):
            placed(paths, *pairs, camera=camera)
    assert [row[0] for row in placed(two_devices, "north/3=gate", "south=gate")] == ["gate"] * 2
    first, second = placed(two_kinds, "A1=", "D1=pier")
    assert (first, second[0]) == (None, "pier")


def test_an_export_is_listed_and_then_stored_but_for_its_bad_files(
    open_site, ingest, detector, tmp_path
):
    client, export = open_site(), tmp_path / "export"
    encode(export / "2026-06-01/08/a/00.00.mp4", passing(RED))
    created = {"creation_time": "2026-06-01T09:00:00Z"}
    whole = encode(export / "a/clip.mp4", passing(GREEN), metadata=created).read_bytes()
    dav(export / "a/backup.dav", passing(BLUE), datetime(2026, 6, 1, 12))
    encode(export / "ch02_20260601100000.mp4", passing(RED), format="mpeg")
    (export / "ch02_20260601090000.mp4").write_bytes(whole[: len(whole) // 2])
    (export / "files.csv").write_text("name,size\n")
    (export / "2026-06-01_10-00-00.jpg").write_bytes(encode_jpeg(passing(RED)[0]))

    status, listed, said = ingest("export", "--channel", "2=b", "--dry-run")
    assert status == 1 and "passed over 2 files" in said
    assert [tuple(row.values()) for row in listed["recordings"]] == [
        ("export/ch02_20260601100000.mp4", "b", "2026-06-01T10:00:00+09:00", "name"),
        ("export/2026-06-01/08/a/00.00.mp4", "a", "2026-06-01T10:00:00+02:00", "path"),
        ("export/a/backup.dav", "a", "2026-06-01T12:00:00+02:00", "frames"),
        ("export/a/clip.mp4", "a", "2026-06-01T11:00:00+02:00", "container"),
    ]
    assert not any(camera.sightings for camera in client.cameras())

    status, result, said = ingest("export", "--channel", "2=b")
    assert (status, result["recordings"]) == (1, listed["recordings"])
    assert [row["name"] for row in result["refused"]] == ["export/ch02_20260601090000.mp4"]
    assert "5/5 export/a/clip.mp4" in said and "which some devices set to the end" in said
    assert {
        (name, sighting.time.hour, colour_of(sighting.image))
        for name in "ab"
        for sighting in client.recent_sightings(name)
    } == {("a", 8, RED), ("a", 9, GREEN), ("a", 10, BLUE), ("b", 1, RED)}


def test_a_file_that_breaks_off_is_named_and_its_first_part_is_stored(
    open_site, ingest, detector, tmp_path
):
    client = open_site()
    path = encode(tmp_path / "20260601100000.mkv", passing(RED) * 6, "mjpeg")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 4])
    status, result, _ = ingest(path, "--camera", "a")
    assert status == 1 and "cut short" in result["refused"][0]["reason"]
    assert result["stored"] == len(client.recent_sightings("a")) > 0
