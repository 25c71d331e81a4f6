"""The start page searches for what it shows, or says why it cannot."""

import io
import re
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.serve_app.console.steps import give_photo, go, press, start

#: In Berlin, 02:30 on this day came twice: at 00:30 and at 01:30 UTC.
CLOCKS_BACK = datetime(2026, 10, 25, tzinfo=UTC)


def frame(kind):
    picture, file = Image.new("RGB", (2400, 1600), "blue"), io.BytesIO()
    picture.paste("red", (1200, 400, 1800, 1200))
    picture.save(file, kind, **({"compression": "tiff_deflate"} if kind == "TIFF" else {}))
    return file.getvalue()


def add_sightings(served, times):
    """Store sightings that look alike at the first camera, with the ids "at0", "at1"..."""
    image = served.truth.photos["image"][0].as_py()
    ids = [f"at{number}" for number in range(len(times))]
    rows = pa.table({"id": ids, "time": times, "image": [image] * len(times)})
    assert served.admin.add_sightings(served.cameras[0], rows).stored == len(times)


def narrow(page):
    page.get_by_text("Narrow the search").click()


def test_a_box_on_a_pasted_frame_that_the_browser_cannot_show(served, signed_in):
    page = signed_in(viewport={"width": 820, "height": 1180})
    page.evaluate(
        """(bytes) => {
          const clipboardData = new DataTransfer();
          clipboardData.items.add(new File([new Uint8Array(bytes)], "frame.tif"));
          dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        list(frame("TIFF")),
    )
    stage = page.locator(".stage")
    size = stage.bounding_box()
    corners = [
        {"x": size["width"] * x, "y": size["height"] * y} for x, y in ((0.72, 0.7), (0.53, 0.3))
    ]
    stage.drag_to(stage, source_position=corners[0], target_position=corners[1])
    stage.click(position={"x": 20, "y": 20})
    expect(page.get_by_text("The part in the box")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 820
    query = Image.open(io.BytesIO(served.admin.get_search(start(page, "A box")).query_image))
    assert query.width / query.height == pytest.approx(456 / 640, abs=0.03)
    assert query.getchannel("R").getextrema()[0] > 240


def test_nothing_of_an_earlier_photo_lingers(page, served):
    first, second = served.truth.photos["image"].to_pylist()[:2]
    press(page, "Photo")
    give_photo(page, first)
    page.get_by_label("Photo's camera").select_option(served.cameras[1])
    page.get_by_label("Photo's time").fill("2026-06-01T08:00:05")
    give_photo(page, second, "second.jpg")
    expect(page.locator(".chosen")).to_contain_text("second.jpg")
    expect(page.get_by_label("Photo's camera")).to_have_value("")
    expect(page.get_by_label("Photo's time")).to_have_value("")

    give_photo(page, b"not a picture", "notes.jpg")
    expect(page.get_by_text("notes.jpg cannot be used")).to_be_visible()
    page.get_by_label("Reason").fill("Nothing")
    press(page, "Start search")
    expect(page.get_by_text("Choose a photo or a sighting first")).to_be_visible()

    give_photo(page, first)
    expect(page.locator(".stage")).to_be_visible()
    press(page, "Samples")
    page.locator(".tile").first.click()
    press(page, "Photo")
    expect(page.locator(".stage")).to_have_count(0)
    give_photo(page, first)
    expect(page.locator(".tile[aria-pressed=true]")).to_have_count(0)


def test_a_sightings_camera_and_time_can_be_corrected_and_back_keeps_the_form(page, served):
    sample = served.admin.site().sample_queries[0]
    other = next(camera for camera in served.cameras if camera != sample.camera)
    recorded = served.admin.sighting(sample.camera, sample.id).time
    page.locator(".tile").first.click()
    query = served.admin.get_search(start(page, "As recorded")).query
    assert (query.camera, query.time, query.recorded_time) == (sample.camera, recorded, None)

    page.go_back()
    expect(page.get_by_label("Reason")).to_have_value("As recorded")
    expect(page.locator(".tile").first).to_have_attribute("aria-pressed", "true")
    page.get_by_label("Sighting's camera").select_option(other)
    page.get_by_label("Sighting's time").fill("2026-06-01T12:00:05")
    query = served.admin.get_search(start(page, "Corrected")).query
    assert (query.camera, query.sighting, query.recorded_time) == (other, sample, recorded)
    assert query.time == datetime(2026, 6, 1, 10, 0, 5, tzinfo=UTC)
    expect(page.get_by_text(f"corrected from {sample.camera}")).to_be_visible()

    page.get_by_role("link", name="Search", exact=True).click()
    expect(page.get_by_label("Reason")).to_have_value("")
    expect(page.get_by_text("Choose a photo or a sighting.")).to_be_visible()


def test_the_filters_by_keyboard_on_a_small_screen(served, signed_in, accessible):
    page = signed_in(viewport={"width": 1024, "height": 640})
    page.locator(".tile").first.press("Enter")
    narrow(page)
    expect(page.get_by_role("button", name="Start search")).to_be_in_viewport(ratio=1)
    names = page.get_by_label("Strategy").locator("option").all_inner_texts()
    assert len(names) == len(served.admin.site().strategies)
    assert all(" " in name for name in names)

    cameras = page.get_by_label("Only these cameras")
    for name in served.cameras[:3]:
        cameras.press_sequentially(f"{name}\n")
    page.get_by_role("button", name=f"Remove {served.cameras[1]}").press("Enter")
    expect(cameras).to_be_focused()
    cameras.press_sequentially("nowhere\n")
    expect(page.get_by_text("No camera has “nowhere”")).to_be_visible()
    cameras.clear()

    page.get_by_label(re.compile("^From")).press_sequentially("0601")
    narrow(page)
    page.get_by_label("Reason").fill("Filters")
    press(page, "Start search")
    expect(page.get_by_text("Finish this date and time")).to_be_in_viewport()
    assert served.admin.searches() == []
    accessible(page)
    press(page, "Clear")
    query = served.admin.get_search(start(page, "Filters")).query
    assert (query.cameras, query.start) == (sorted(served.cameras[0:3:2]), None)


def test_a_window_in_the_hour_that_a_clock_change_repeats(served, signed_in):
    early, late = (CLOCKS_BACK + timedelta(hours=hours, seconds=5.5) for hours in (0.5, 1.5))
    add_sightings(served, [early, late])
    page = signed_in(locale="de-DE", timezone_id="America/New_York")
    page.locator(".tile").first.click()
    narrow(page)
    since, until = (page.get_by_label(re.compile(f"^{name}Europe")) for name in ("From", "Until"))
    since.fill("2026-03-29T02:30")
    expect(page.get_by_text("The clocks went forward")).to_be_visible()
    since.fill("2026-10-25T02:30:05")
    until.fill("2026-10-25T02:30:05")
    expect(page.get_by_text("this time came twice")).to_have_count(2)
    page.get_by_label("From: which").select_option(label="Second time (MEZ)")
    page.get_by_label("Until: which").select_option(label="First time (MESZ)")
    page.get_by_label("Reason").fill("Night")
    press(page, "Start search")
    expect(page.get_by_text("“Until” is earlier than “From”")).to_be_visible()

    page.get_by_label("From: which").select_option(label="First time (MESZ)")
    page.get_by_label("Until: which").select_option(label="Second time (MEZ)")
    start(page, "Night")
    page.keyboard.type("cc")
    timeline = page.locator(".timeline")
    expect(timeline).to_contain_text(re.compile(r"25\. Okt\. 2026.*02:30:05MESZ.*\+1 h02:30:05MEZ"))


def test_an_empty_time_window_is_explained(page):
    page.locator(".tile").first.click()
    narrow(page)
    page.get_by_label(re.compile("^Until")).fill("2001-01-01T10:00")
    start(page, "Too early")
    notice = page.locator(".notice", has_text="No sighting passes the filters")
    expect(notice).to_contain_text(re.compile(r"not after .*2001.* The latest sighting"))
    press(page, "Change the search")
    expect(page.get_by_label(re.compile("^Until"))).to_have_value("2001-01-01T10:00")


def test_show_older_reaches_every_sighting_of_one_moment(page, served):
    add_sightings(served, [datetime(2001, 1, 1, 9, 0, 5, 123456, tzinfo=UTC)] * 50)
    go(page, f"browse/{served.cameras[0]}")
    page.get_by_label("Up to").fill("2001-01-01T10:00:05")
    expect(page.locator(".tiles h2")).to_contain_text(["2001"])
    for shown in (24, 48):
        expect(page.locator(".tile")).to_have_count(shown)
        press(page, "Show older")
        expect(page.locator(".tile").nth(shown)).to_be_focused()
    keys = page.locator(".tile").evaluate_all("(tiles) => tiles.map((tile) => tile.dataset.key)")
    assert len(keys) == len(set(keys)) == 50
    expect(page.get_by_role("button", name="Show older")).to_be_hidden()
