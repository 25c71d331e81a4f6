"""Everything inside the mask is blue here, and nothing outside it, so no crop may hold blue."""

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.ingest_footage import write_video
from cluster.cli import main
from crosscam.client.models import SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.errors import InputError
from crosscam.images import decode_image, encode_jpeg
from crosscam.masks import GREY, blanked
from tests.ingest.live_camera import mjpeg_camera
from tests.ingest.scenes import RED, picture
from tests.waiting import wait_until

#: The corner above a line through which the walker's head passes.
MASK = [[0, 0], [1, 0], [1, 0.2], [0, 0.4]]
ROWS, COLUMNS = np.mgrid[:128, :192]
INSIDE = (ROWS + 0.5) / 128 < 0.4 - 0.2 * (COLUMNS + 0.5) / 192
NAME = "2026-06-01_10-00-00.mp4"


def scene(time_s):
    pixels = picture(time_s, [(0, RED)])
    pixels[INSIDE] = 0, 0, 255
    return pixels


def record(path):
    return write_video(path, ((time_s, scene(time_s)) for time_s in np.arange(0, 4, 0.1)))


def assert_masked(client):
    crops = client.search(SearchRequest(image=encode_jpeg(scene(0)), budget=100)).results
    assert crops
    reaching_in = 0
    for crop in crops:
        pixels, (left, top, right, bottom) = decode_image(crop.image), map(int, crop.box)
        assert (pixels[..., 2].astype(int) - pixels[..., 1]).max() < 40, "it holds blue"
        inside = pixels[INSIDE[top:bottom, left:right]]
        assert np.abs(inside.astype(int) - GREY).max(initial=0) < 40
        reaching_in += len(inside)
    return reaching_in


@pytest.fixture
def generous(detector):
    """Boxes reach well above the walker, and so into the mask."""
    detect = detector.detect

    def taller(pixels):
        found = detect(pixels)
        found.boxes[:, 1] = 20
        return found

    detector.detect = taller


def test_a_stream(open_site, generous):
    with mjpeg_camera(lambda number: scene(number / 20 % 3), frames=60) as place:
        client = open_site(cameras={"a": {"source": {"url": f"http://{place}"}, "masks": [MASK]}})
        wait_until(lambda: client.cameras()[0].sightings)
        assert assert_masked(client)


def test_a_watched_folder_and_a_file_in_it_that_is_refused(open_site, generous, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    record(inbox / NAME)
    (inbox / "2026-06-01_09-00-00.mp4").write_text("not a video")
    source = {"folder": str(inbox), "settle_s": 0}
    client = open_site(cameras={"a": {"source": source, "masks": [MASK]}})
    wait_until(lambda: client.cameras()[0].sightings and client.conditions())
    assert assert_masked(client)
    assert client.cameras()[0].healthy
    assert "not a video" in client.cameras()[0].last_refusal


def test_ingest_with_no_access_to_the_sites_folder(open_site, ingest, generous, tmp_path):
    client = open_site(cameras={"a": {"masks": [MASK]}})
    assert ingest(record(tmp_path / NAME), "--camera", "a", "--url", client.url)[0] == 0
    assert assert_masked(client)


def test_another_trackers_boxes(open_site, ingest, tmp_path):
    client = open_site(cameras={"a": {"masks": [MASK]}})
    (tmp_path / "tracks.txt").write_text("5,1,20,20,40,90,1\n5,2,0,0,100,50,1\n")
    _, result, _ = ingest(record(tmp_path / NAME), "--camera", "a", "--tracks", "tracks.txt")
    assert result["stored"] == 1
    assert assert_masked(client)


def test_ready_cut_crops_are_said_to_be_unmasked(open_site, ingest, tmp_path):
    open_site(cameras={"a": {"masks": [MASK]}, "b": {}})
    (tmp_path / "2026-06-01_10-00-00.jpg").write_bytes(encode_jpeg(scene(0)))
    for camera, told in (("a", True), ("b", False)):
        assert (
            "cannot be masked" in ingest("2026-06-01_10-00-00.jpg", "--camera", camera)[2]
        ) == told


def test_all_that_an_outline_encloses_is_hidden():
    angles = np.arange(5) * 4 * np.pi / 5
    star = tuple(zip(0.5 + np.cos(angles) / 2, 0.5 + np.sin(angles) / 2, strict=True))
    hidden = blanked(np.zeros((200, 200, 3), np.uint8), (star,))
    assert (hidden[100, 100] == GREY).all() and not hidden[0, 0].any()


def test_an_erasure_selects_the_earlier_sightings_inside_a_mask(open_site, capsys):
    client = open_site(cameras={"a": {}, "b": {"masks": [[[0, 0], [0.2, 0], [0.2, 1], [0, 1]]]}})
    with pytest.raises(InputError, match="no masks"):
        client.erase(EraseRequest(camera="a", in_masks=True))
    rows = {
        "id": ["in", "edge", "out", "large", "old", "boxless"],
        "time": [1.0, 2, 3, 4, 5, 6],
        "image": [encode_jpeg(scene(0))] * 6,
        "box": [
            [0, 0, 9, 9],
            [19, 0, 60, 9],
            [21, 0, 60, 9],
            [150, 0, 190, 9],
            [50, 0, 60, 9],
            None,
        ],
        "frame_size": ["100x50", "100x50", "100x50", "1000x500", None, None],
    }
    assert client.add_sightings("b", pa.table(rows)).stored == 6
    for size, cause in ((None, "give the frame size"), ("40x40", "outside a frame")):
        with pytest.raises(InputError, match=cause):
            client.erase(EraseRequest(camera="b", in_masks=True, frame_size=size))
    request = EraseRequest(camera="b", in_masks=True, frame_size="400x200", dry_run=True)
    reply = client.erase(request)
    assert (reply.erased, reply.without_box) == ({"b": 4}, 1)
    with pytest.raises(SystemExit):
        main(["erase", "--camera", "b", "--in-masks", "--frame-size", "400x200", "--yes"])
    assert "Erased 4 sightings" in capsys.readouterr().out
    assert client.add_sightings("b", pa.table(rows)).stored == 0
    assert {each.id for each in client.recent_sightings("b")} == {"out", "boxless"}


def test_video_states_its_frames_size(open_site, ingest, generous, tmp_path):
    client = open_site(cameras={"a": {"masks": [MASK]}})
    stored = ingest(record(tmp_path / NAME), "--camera", "a")[1]["stored"]
    assert client.erase(EraseRequest(camera="a", in_masks=True)).erased == {"a": stored}
