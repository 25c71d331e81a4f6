"""The admin's pages."""

import base64
import io
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from PIL import Image
from playwright.sync_api import expect

from crosscam.client.models import Answers
from crosscam.config import FittingConfig
from crosscam.errors import CredentialError
from tests.local_site import photo_request
from tests.serve_app.console.steps import go, press


@pytest.fixture
def local(open_local):
    """A site whose self-fitting is on, though nothing here runs it."""
    with open_local(fitting=FittingConfig()) as site:
        yield site


def test_an_admin_adds_limits_and_removes_a_user(page, served, signed_in, accessible):
    page.get_by_role("link", name="Admin").click()
    press(page, "Add user")
    page.get_by_label("Name").fill("ann")
    page.get_by_label("Only some cameras").check()
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("Choose at least one camera")
    page.get_by_placeholder("Type a name").fill(served.cameras[1])
    page.keyboard.press("Enter")
    accessible(page)
    press(page, "Add")
    token = page.get_by_role("textbox", name="Token").input_value()
    press(page, "Done")
    assert [each.name for each in served.client(token).cameras()] == [served.cameras[1]]
    accessible(page)

    hers = signed_in(token)
    expect(hers.get_by_role("link", name="Admin")).to_have_count(0)
    go(hers, "audit")
    expect(hers.get_by_role("heading", name="Not allowed")).to_be_visible()

    press(page, "Change: ann")
    page.get_by_label("Only some cameras").uncheck()
    press(page, "Save")
    expect(page.get_by_role("row", name="ann Operator All")).to_be_visible()
    press(page, "Tokens: ann")
    page.get_by_role("button", name="Revoke").click()
    press(page, "Revoke token")
    expect(page.get_by_role("row", name="ann Operator All None")).to_be_visible()
    with pytest.raises(CredentialError):
        served.client(token).cameras()
    press(page, "Remove: ann")
    press(page, "Remove user")
    expect(page.get_by_role("row")).to_have_count(2)


def test_an_erasure_follows_its_dry_run_and_shows_in_the_audit_log(page, served, accessible):
    camera = served.cameras[0]
    sightings = served.admin.recent_sightings(camera, limit=200)
    period = [each.time.replace(microsecond=0) for each in (sightings[9], sightings[2])]
    doomed = [
        each for each in sightings if period[0] <= each.time.replace(microsecond=0) <= period[1]
    ]
    go(page, "erasure")
    page.get_by_role("combobox", name="Camera A removed").fill(camera)
    for label, time in zip(("From", "Until"), period, strict=True):
        local = time.astimezone(ZoneInfo("Europe/Berlin")).replace(tzinfo=None)
        page.get_by_label(label).first.fill(datetime.isoformat(local).removesuffix(":00"))
    page.get_by_label("Reason").fill("a request")
    press(page, "Dry run")
    expect(page.get_by_role("heading", name=f"would erase {len(doomed)} sightings")).to_be_visible()
    accessible(page)
    page.get_by_label("Reason").fill("<b>Jo's</b> request")
    expect(page.get_by_role("button", name="Erase…")).to_have_count(0)
    assert served.admin.recent_sightings(camera, limit=200) == sightings
    for step in ("Dry run", "Erase…", "Erase for good"):
        press(page, step)
    expect(page.get_by_role("heading", name=f"Erased {len(doomed)} sightings")).to_be_visible()
    left = served.admin.recent_sightings(camera, limit=200)
    assert left == [each for each in sightings if each not in doomed]

    with served.cloud.stores.database.writing():
        for _ in range(120):
            served.cloud.stores.audit.record("ann", "search")
    go(page, "audit")
    expect(page.get_by_role("row")).to_have_count(101)
    press(page, "Show older")
    expect(page.get_by_role("row")).to_have_count(len(served.admin.audit_entries()) + 1)
    page.get_by_label("Details contain").fill("jo's")
    press(page, "Filter")
    expect(page.get_by_role("row")).to_contain_text(["Details", "<b>Jo's</b> request"])
    expect(page.get_by_role("row")).to_have_count(2)
    with page.expect_download() as download:
        press(page, "Export CSV")
    assert len(download.value.path().read_text().splitlines()) == 2
    press(page, "Check the log")
    press(page, "Check")
    expect(page.get_by_text("are intact")).to_contain_text(served.admin.audit_entries()[-1].hash)
    accessible(page)


def test_the_model_is_dropped_and_rolled_back(page, served, accessible):
    model = served.admin.site().model
    go(page, "model")
    links = [link for link in model.links if link.source != link.target]
    expect(page.get_by_role("region", name="Links").get_by_role("row")).to_have_count(
        len(links) + 1
    )
    accessible(page)
    press(page, "Drop")
    press(page, "Drop model")
    expect(page.get_by_text("None: appearance alone")).to_be_visible()
    for step in ("Roll back", "Put back", "Resume self-fitting"):
        press(page, step)
    expect(page.get_by_text("Paused by an admin")).to_have_count(0)
    site = served.admin.site()
    assert (site.model.version, site.fitting.state) == (model.version, "on")


def test_the_cameras_page_refreshes_and_pages_through_a_thousand(page, served):
    (real,) = served.http.get("/v1/cameras", params={"name": served.cameras[1]}).json()
    cameras = [real | {"name": f"c{n}", "position": [n % 40, n // 40]} for n in range(1000)]
    page.route("**/v1/cameras", lambda route: route.fulfill(json=cameras))
    page.clock.install()
    go(page, "cameras")
    press(page, "Next")
    expect(page.get_by_text("51 to 100 of 1,000")).to_be_visible()
    page.get_by_label("Filter cameras").fill("c99")
    page.get_by_role("link", name="c99", exact=True).focus()
    cameras[99] |= {"healthy": False, "problem": "its disk is full"}
    page.clock.fast_forward(6000)
    expect(page.get_by_role("row", name="c99 Fault its disk is full")).to_be_visible()
    expect(page.get_by_role("link", name="c99", exact=True)).to_be_focused()
    expect(page.get_by_text("999 of 1,000")).to_be_visible()


def test_masks_are_drawn_by_keyboard_and_outlast_a_visit_elsewhere(page, served, accessible):
    camera = served.cameras[0]
    go(page, f"camera/{camera}")
    press(page, "Add a mask")
    for key in (
        "Shift+ArrowLeft",
        "ArrowUp",
        "Tab",
        "Enter",
        "Shift+ArrowUp",
        "Tab",
        "Tab",
        "Delete",
    ):
        page.keyboard.press(key)
    go(page, "cameras")
    expect(page.locator("tbody .tag.good")).to_have_text(["Healthy"] * len(served.cameras))
    model = page.get_by_role("region", name="Site model")
    expect(model).to_contain_text(f"Scored {served.admin.site().model.check.score:.3f}")
    expect(model.locator("time")).to_have_text(re.compile(r"\d+ (s|min)"))
    accessible(page)
    page.get_by_role("link", name=f"Set up {camera}").click()
    press(page, "Mask 1")
    accessible(page)
    press(page, "Save masks")
    expect(page.get_by_text("1 mask", exact=True)).to_be_visible()
    drawn = ((0.3, 0.345), (0.475, 0.2975), (0.65, 0.65), (0.35, 0.65))
    assert served.folder.load().cameras[camera].masks == (drawn,)

    served.reload()
    image = base64.b64encode(photo_request(served.truth).image).decode()
    rows = [{"time": at, "image": image, "box": [at, at, at + 9, at + 9]} for at in (10, 50)]
    assert served.http.post(f"/v1/cameras/{camera}/sightings", json={"sightings": rows}).is_success
    page.get_by_role("link", name="Erasure").click()
    page.get_by_label("What to erase").select_option("masks")
    page.get_by_role("combobox", name="Camera A removed").fill(camera)
    page.get_by_label("Frame size").fill("100x100")
    page.get_by_label("Reason").fill("a new mask")
    press(page, "Dry run")
    expect(page.get_by_role("heading", name="This would erase 1 sighting")).to_be_visible()
    expect(page.get_by_text("for want of a box")).to_be_visible()


def test_cameras_are_placed_on_a_plan_and_the_route_is_drawn_on_it(page, served, accessible):
    dragged, keyed = served.cameras[:2]
    plan = io.BytesIO()
    Image.new("RGB", (800, 400), "white").save(plan, "PNG")
    go(page, "plan")
    file = {"name": "plan.png", "mimeType": "image/png", "buffer": plan.getvalue()}
    page.locator("input[type=file]").set_input_files(file)
    picture = page.locator(".map image[href]")
    box = picture.bounding_box()
    page.get_by_role("button", name=dragged, exact=True).hover()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + box["height"] / 4, steps=3)
    page.mouse.up()
    before = served.folder.load().cameras[keyed].position
    page.get_by_role("button", name=keyed, exact=True).press("Enter")
    for key in ("Shift+ArrowRight", "ArrowUp"):
        page.keyboard.press(key)
    accessible(page)
    press(page, "Save positions")
    expect(page.get_by_text("The positions were saved.")).to_be_visible()

    west, south, east, north = served.admin.site().plan.extent
    pixel, cameras = (east - west) / box["width"], served.folder.load().cameras
    quarter = west + (east - west) / 4, north - (north - south) / 4
    assert cameras[dragged].position == pytest.approx(quarter, abs=2 * pixel)
    moved = before[0] + 40 * pixel, before[1] + 4 * pixel
    assert cameras[keyed].position == pytest.approx(moved, abs=pixel)

    first = served.admin.search(photo_request(served.truth))
    served.admin.answer(first.search_id, Answers(confirm=[each.ref for each in first.results[:3]]))
    case_id = served.admin.save_case(first.search_id, "Route").case_id
    go(page, f"search/{first.search_id}")
    expect(page.locator(".map:has(.confirmed, .query) image[href]")).to_be_visible()
    shown = picture.get_attribute("href")
    served.http.delete("/v1/plan")
    go(page, f"case/{case_id}")
    expect(page.get_by_role("heading", name="Route", exact=True)).to_be_visible()
    expect(picture).to_have_attribute("href", shown)
