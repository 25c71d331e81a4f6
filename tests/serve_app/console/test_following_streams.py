"""An operator follows someone from one RTSP camera to a second."""

import threading
from contextlib import ExitStack

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.ingest_footage import Publisher, RtspServer, write_video
from crosscam import site_file
from crosscam.images import decode_image
from crosscam.ingest.boxes import Detections
from tests.ingest.live_camera import PASSWORD, require_mediamtx
from tests.serve_app.console.steps import go, press, saved_answers, start
from tests.waiting import wait_until

WIDTH, HEIGHT = 320, 160


class AgainstBlack:
    """Finds whatever is not the black background."""

    tile = WIDTH, HEIGHT

    def scale_for(self, width, height):
        return 1.5

    def detect(self, pixels):
        lit = pixels.max(axis=2) > 40
        rows, columns = (np.flatnonzero(lit.mean(axis=axis) > 0.02) for axis in (1, 0))
        found = len(rows) and len(columns)
        boxes = [[columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]] if found else []
        return Detections(np.float32(boxes).reshape(-1, 4), np.full(len(boxes), 0.95, np.float32))


def film(path, image):
    """After 3 s, someone comes in, and walks to and fro for as long as the test may take."""

    def picture(time_s):
        pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        if time_s >= 3:
            left = 16 + 2 * round(abs((time_s * 20 + 40) % 200 - 100))
            pixels[16:144, left : left + 64] = walker
        return pixels

    walker = decode_image(image)
    return write_video(path, ((time_s, picture(time_s)) for time_s in np.arange(0, 90, 0.1)))


@pytest.mark.journey
def test_a_person_is_followed_from_one_stream_to_a_second(page, served, tmp_path, monkeypatch):
    require_mediamtx()
    monkeypatch.setattr("crosscam.ingest.sources.load_detector", lambda _: AgainstBlack())
    photo, stranger = served.truth.photos.to_pylist()[:2]
    rows = [row for row in served.truth.gallery.to_pylist() if row["identity"] == photo["identity"]]
    elsewhere = next(row for row in rows if row["camera"] != photo["camera"])
    door, hall = photo["camera"], elsewhere["camera"]
    yard = next(name for name in served.cameras if name not in (door, hall))
    images = {
        door: photo["image"],
        yard: stranger["image"],
        hall: served.admin.sighting(hall, elsewhere["id"]).image,
    }
    server = RtspServer(tmp_path, PASSWORD)

    def comes_to(name):
        """Return once they are searchable there. They never leave, so their track has not ended."""
        camera = Publisher(film(tmp_path / f"{name}.mp4", images[name]), server.url(name))
        camera.start()
        stack.callback(camera.stopping.set)
        wait_until(lambda: latest(name).source, timeout_s=25)
        return latest(name)

    def latest(name):
        return served.admin.recent_sightings(name, limit=1)[0]

    with ExitStack() as stack:
        over = threading.Event()
        for thread in served.follower.start(over):
            stack.callback(thread.join)
        stack.callback(over.set)
        server.start()
        stack.callback(server.kill)
        for name in images:
            # The first camera's clock is set as if the walk to the second took its usual time.
            settings = {"source": {"url": server.url(name)}, "clock_offset_s": 50 * (name == door)}
            with site_file.editing(served.folder) as editor:
                editor.change({("cameras", name): settings})
        served.reload()
        comes_to(door)
        go(page, f"browse/{door}")
        page.locator("button.tile").first.click()
        search_id = start(page, "A lost child")
        press(page, "Follow")
        press(page, "Start following")
        expect(page.get_by_role("heading", name="Following")).to_be_visible()

        comes_to(yard)
        seen = comes_to(hall)
        expect(page.locator(".alerted .card h3")).to_have_text([hall])
        press(page.locator(".alerted .card"), "Confirm")
        assert saved_answers(page, served.admin, search_id) == {seen.id: "confirmed"}
        expect(page.get_by_role("region", name="Follow")).to_contain_text(f"Last seen at {hall}")
        expect(page.locator(".timeline .what strong").last).to_have_text(hall)
