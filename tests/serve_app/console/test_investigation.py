"""From footage of a crowd to an exported case, by way of a clip and a companion."""

import base64
import zipfile

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from cluster.cli import main
from crosscam.images import decode_image, encode_jpeg
from crosscam.ingest.boxes import overlaps
from tests.clips.stock import decoded
from tests.local_site import LocalSite
from tests.serve_app.console.served import Served
from tests.serve_app.console.steps import card_of, give_photo, press, start, table_of
from tests.serve_app.console.test_real_data import new_site
from tests.serve_app.console.watching import (
    drawn_box,
    on_screen,
    seek,
    standing_time,
    wait_until_moving,
)

pytestmark = pytest.mark.journey

START_S, FRAMES_PER_S = 1_780_300_800, 25
#: Two of the annotated people, and a time at which the second is in plain view.
SUBJECT, COMPANION, MEETING_S = 2, 3, 3

_PICTURE = """(video) => {
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = [video.videoWidth, video.videoHeight];
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas.toDataURL("image/jpeg").split(",")[1];
}"""


class Crowd:
    """A video with its true boxes."""

    def __init__(self, path):
        self.path = path
        self.frames = [pixels for _, pixels in decoded(path.read_bytes())]
        self._small = np.array([pixels[::8, ::8] for pixels in self.frames], np.int16)
        self._rows = np.loadtxt(path.with_suffix(".txt"), delimiter=",", usecols=range(6))

    def boxes(self, offset_s):
        """Return each person's box."""
        rows = self._rows[self._rows[:, 0] == round(FRAMES_PER_S * offset_s) + 1]
        return {int(row[1]): np.r_[row[2:4], row[2:4] + row[4:6]] for row in rows}

    def middle(self, person, offset_s):
        return self.boxes(offset_s)[person].reshape(2, 2).mean(axis=0)

    def person_in(self, box, offset_s):
        """Return the person whose box overlaps `box` most, if that is by half or more."""
        boxes = self.boxes(offset_s)
        (shares,) = overlaps(np.array([box], float), np.array(list(boxes.values())))
        return list(boxes)[shares.argmax()] if shares.max() >= 0.5 else None

    def offset_of(self, pixels):
        """Return the time of the frame that is most like a picture."""
        return np.abs(self._small - pixels[::8, ::8]).mean(axis=(1, 2, 3)).argmin() / FRAMES_PER_S


def crosscam(*arguments):
    with pytest.raises(SystemExit, match=r"^0$"):
        main([str(each) for each in arguments])


def people_boxed(page, crowd):
    """Step through the open clip. Return who is in the subject's box, twice a second."""
    wait_until_moving(page)
    people, time_s = [], seek(page, 0)
    while True:
        picture = decode_image(base64.b64decode(page.locator("video").evaluate(_PICTURE)))
        offset_s = crowd.offset_of(picture)
        assert time_s - START_S == pytest.approx(offset_s, abs=1.1 / FRAMES_PER_S)
        if page.locator(".subject").is_visible():
            people.append(crowd.person_in(drawn_box(page), offset_s))
        for _ in range(5):
            page.keyboard.press("ArrowRight")
        if time_s == (time_s := standing_time(page)):
            return people


def best_match(page, client, crowd, reason):
    """Start the search that the form holds. Return who its best result is, and that card."""
    best = client.get_search(start(page, reason)).results[0]
    return crowd.person_in(best.box, best.offset_s), card_of(page, best.id)


def test_a_clip_of_a_crowd_leads_to_a_companion_and_their_case(
    shared, tmp_path, new_page, accessible, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    crowd, models = Crowd(shared / "video/TUD-Stadtmitte.mp4"), str(shared / "models")
    folder = new_site(
        tmp_path,
        clips="7 days",
        backbone={"kind": "intel", "name": "person-reidentification-retail-0287", "folder": models},
        cameras={"square": {"detector": {"folder": models}}},
    )
    with LocalSite(folder, None) as local, Served(local) as served:
        target = ["--url", served.url, "--token-file", folder.token_file, "--models", models]
        crosscam("ingest", crowd.path, "--camera", "square", "--start", START_S, *target)
        page = new_page()
        page.goto(served.link())
        give_photo(page, encode_jpeg(crowd.frames[0]))
        for edge, value in zip(
            ("Left", "Top", "Right", "Bottom"), crowd.boxes(0)[SUBJECT], strict=True
        ):
            page.get_by_role("spinbutton", name=edge).fill(str(round(value)))
        person, card = best_match(page, local.admin, crowd, "A theft")
        assert person == SUBJECT

        card.get_by_role("button", name="Play").click()
        people = people_boxed(page, crowd)
        assert len(people) >= 6 and set(people) == {SUBJECT}

        offset_s = seek(page, MEETING_S) - START_S
        page.mouse.click(*on_screen(page, *crowd.middle(COMPANION, offset_s)))
        assert crowd.person_in(drawn_box(page, ".box"), offset_s) == COMPANION
        accessible(page)
        press(page, "Search for them")
        expect(page.get_by_label("Photo's camera")).to_have_value("square")
        person, card = best_match(page, local.admin, crowd, "Who was with them")
        assert person == COMPANION

        card.get_by_role("button", name="Confirm").click()
        press(page, "Save as case")
        press(page, "Save case")
        with page.expect_download() as download:
            press(page, "Export zip")
        page.locator(".card").get_by_role("button", name="Play").click()
        people = people_boxed(page, crowd)
        assert len(people) >= 6 and set(people) == {COMPANION}

        key = tmp_path / "site.pub"
        key.write_text(local.http.get("/v1/cases/key").json()["pem"])
    crosscam("cases", "verify", download.value.path(), "--key", key)
    with zipfile.ZipFile(download.value.path()) as export:
        assert {row["source"] for row in table_of(export)} == {crowd.path.name}
        with av.open(export.open("route.mp4")) as route:
            assert sum(1 for _ in route.decode(video=0)) >= 5 * len(people)
