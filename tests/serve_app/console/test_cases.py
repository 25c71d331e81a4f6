"""A case's page: its video, notes and history, reopening it, and its export in the browser."""

import base64
import json
import zipfile

import pytest
from playwright.sync_api import expect

from crosscam.cases.archive import verify_export
from crosscam.cases.signing import read_public_key
from crosscam.client.site_models import EraseRequest
from tests.cases.steps import answered, filmed_folder, refs, three_visits
from tests.local_site import LocalSite
from tests.serve_app.console.steps import card_of, go, press
from tests.serve_app.console.watching import wait_until_moving

_PLAY_THROUGH = """(source) => new Promise((resolve, reject) => {
  const video = Object.assign(document.createElement("video"), { src: source, muted: true });
  video.onerror = () => reject(new Error(video.error.message));
  video.onended = () => resolve([video.videoWidth, video.duration]);
  video.playbackRate = 16;
  video.play();
})"""


@pytest.fixture
def local(tmp_path):
    with LocalSite(filmed_folder(tmp_path), None) as site:
        yield site


@pytest.mark.journey
def test_a_case_is_played_noted_added_to_and_exported(page, served, accessible, new_page):
    client, (query, yard, door) = served.admin, three_visits(served, seconds=1)
    search_id = answered(client, query, [yard])
    served.offline.add("yard")
    case_id = client.save_case(search_id, "North gate").case_id
    served.offline.clear()
    go(page, f"case/{case_id}")
    expect(page.get_by_text("1 visit at yard: camera yard did not answer.")).to_be_visible()
    press(page, "Ask the cameras again")
    expect(page.get_by_text("1 clip copied.")).to_be_visible()
    client.erase(EraseRequest(sightings=refs(yard)))
    press(page, "Add note")
    page.get_by_role("textbox").fill("<b>Red</b> coat")
    press(page, "Save note")
    expect(page.locator(".card .written")).to_have_text("<b>Red</b> coat")
    expect(page.get_by_role("button", name="Edit note")).to_be_focused()

    press(page, "Reopen search")
    press(card_of(page, yard.ids[0]), "Play")
    wait_until_moving(page)
    press(page, "Close")
    press(card_of(page, door.ids[0]), "Confirm")
    press(page, "Add to case")
    expect(page.locator(".kept .new")).to_have_count(3)
    press(page, "Update case")
    expect(page.get_by_role("heading", name="2 confirmed visits")).to_be_visible()
    expect(page.get_by_role("region", name="History")).to_contain_text("Added 3 crops at door")
    accessible(page)
    press(page, "Play the route")
    wait_until_moving(page)
    press(page, "Close")

    with page.expect_download() as export:
        press(page, "Export zip")
    page.get_by_label("Blur other people").uncheck()
    with page.expect_download():
        press(page, "Export zip")
    assert [entry.details["blur"] for entry in client.audit_entries()[-2:]] == [True, False]
    go(page, "cases")
    with page.expect_download() as key:
        press(page, "the site's public key")
    assert "route.mp4" in verify_export(export.value.path(), read_public_key(key.value.path()))

    archive, blank = zipfile.ZipFile(export.value.path()), new_page()
    record = json.loads(archive.read("case.json"))
    for width, video in ((960, record["route_video"]), (320, record["visits"][1]["clips"][0])):
        source = f"data:video/mp4;base64,{base64.b64encode(archive.read(video['file'])).decode()}"
        played = blank.evaluate(_PLAY_THROUGH, source)
        assert played == pytest.approx([width, video["duration_s"]], abs=0.01)
