"""From `init` and `serve` to an operator's first search, in the browser alone."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cluster.commands.init import init
from cluster.launch import launched
from crosscam import site_file
from crosscam.images import decode_image
from crosscam.site_folder import SiteFolder
from tests.ingest.live_camera import PASSWORD, LiveCamera, write_detector
from tests.serve_app.console.steps import press, start
from tests.waiting import wait_until


@pytest.fixture
def door(tmp_path):
    with LiveCamera(tmp_path) as camera:
        yield camera


@pytest.fixture
def fresh(tmp_path, capsys):
    """A new site. Its models are stand-ins for the two that `serve` would download."""
    folder = SiteFolder(tmp_path / "site")
    init(folder.path, backbone="colour")
    assert f"Start the site with: crosscam serve {folder.path}" in capsys.readouterr().out
    detector = {"kind": "yolox", "path": str(write_detector(tmp_path / "bright.onnx"))}
    site_file.set_section(folder, "detector", detector)
    with launched(folder) as site:
        yield site


def sign_in(page, url, token):
    page.goto(url)
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")


@pytest.mark.journey
def test_an_admin_sets_up_a_camera_and_an_operator_searches_it(door, fresh, new_page):
    told = r"up at (\S+)\n.*sign in with the token in (\S+?)\.?\n"
    wait_until(lambda: re.search(told, fresh.log.read_text()))
    url, token_file = re.search(told, fresh.log.read_text()).groups()
    page = new_page()
    sign_in(page, url, Path(token_file).read_text().strip())
    page.get_by_role("link", name="Cameras", exact=True).click()
    press(page, "Add camera")
    page.get_by_label("Name").fill("Front door")
    user, address = re.fullmatch(rf"rtsp://(\w+):{PASSWORD}@(.*)", door.url).groups()
    page.get_by_label("Address").fill(f"rtsp://{address}")
    page.get_by_label("User", exact=True).fill(user)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Add")

    frame = page.get_by_role("img", name="A frame of Front door")
    expect(frame).to_be_visible()
    expect(page.get_by_text("Paused", exact=True)).to_be_visible()
    box = frame.bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 0.7 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 20, box["y"] + box["height"] + 20, steps=3)
    page.mouse.up()
    assert not (fresh.folder.camera_dir("Front door") / "spool").exists()
    press(page, "Start recording")
    expect(page.get_by_text("Recording", exact=True)).to_be_visible(timeout=90_000)

    page.get_by_role("link", name="Admin").click()
    press(page, "Add user")
    page.get_by_label("Name").fill("ann")
    press(page, "Add")
    hers = new_page()
    sign_in(hers, url, page.get_by_role("textbox", name="Token").input_value())
    hers.get_by_role("link", name="Cameras", exact=True).click()
    expect(hers.get_by_role("row", name="Front door")).not_to_contain_text(
        "None yet", timeout=60_000
    )
    hers.get_by_role("link", name="Front door").click()
    hers.locator("main button:has(img)").first.click()
    start(hers, "a first search")
    expect(hers.locator(".card").first).to_contain_text("Front door")

    with fresh.client() as admin:
        sightings, entries = admin.recent_sightings("Front door"), admin.audit_entries()
    assert fresh.folder.load().cameras["Front door"].masks[0][2:] == ((1, 1), (0, 1))
    # The red block is on rows 30 to 110 of 128, and the mask begins on row 90.
    crops = [(round(each.box[1]), decode_image(each.image)[..., 0] > 200) for each in sightings]
    assert any(red[: 85 - top].any() for top, red in crops)
    assert not any(red[92 - top :].any() for top, red in crops)
    actions = [each.action for each in entries if each.user == "admin"]
    assert actions[:5] == ["sign in", "add camera", "view frame", "change camera", "add user"]
    assert PASSWORD not in fresh.log.read_text() + str(entries) + page.content()
