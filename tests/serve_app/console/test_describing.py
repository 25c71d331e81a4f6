"""Starting from swatches, and taking in new sightings."""

from playwright.sync_api import expect

from tests.colours.outfits import walkers
from tests.serve_app.console.steps import next_round, press, start


def test_swatches_start_a_search_that_a_confirmation_narrows(page, served, accessible):
    served.admin.add_sightings(served.cameras[0], walkers(tops=["red"], infrared=True, hour=23))
    press(page, "Description")
    top, bottom = (page.get_by_role("group", name=name) for name in ("Top", "Bottom"))
    top.get_by_label("red").check()
    bottom.get_by_label("blue").check()
    expect(page.locator(".chosen")).to_contain_text("red top, blue bottom")
    bottom.get_by_label("any").check()
    accessible(page)
    search_id = start(page, "lost child")
    assert str(served.admin.get_search(search_id).query.description) == "red top"
    expect(page.get_by_text("From a description: red top")).to_be_visible()
    expect(page.get_by_text(f"No colour at some times at {served.cameras[0]}")).to_be_visible()
    expect(page.locator(".card", has_text="%")).to_have_count(0)
    expect(page.get_by_text("No new sightings")).to_be_visible()

    served.admin.add_sightings(served.cameras[1], walkers(tops=["red"]))
    page.locator(".card").first.focus()
    page.keyboard.press("c")
    next_round(page, 2)
    expect(page.locator(".card", has_text="%").first).to_be_visible()
    expect(page.get_by_text("4 new sightings")).to_be_visible()
    page.keyboard.press("t")
    expect(page.get_by_text("No new sightings")).to_be_visible()
    page.go_back()
    expect(top.get_by_label("red")).to_be_checked()
