"""The player, on generated clips in which a red block walks to the right and a blue one left."""

import pytest
from playwright.sync_api import expect

from crosscam.client.models import Answers
from crosscam.client.wire import SightingRef
from tests.clips.stock import BLUE, RED, store_visit
from tests.local_site import LocalSite
from tests.serve_app.console.steps import card_of, go, press, show_search, start
from tests.serve_app.console.test_real_data import new_site
from tests.serve_app.console.watching import (
    box_of_colour,
    drawn_box,
    on_screen,
    seek,
    standing_time,
    wait_until_moving,
)
from tests.serve_app.test_playback import set_camera

START_S = 1_790_000_000


@pytest.fixture
def local(tmp_path):
    settings = {"backbone": "colour", "clips": "7 days", "zone": "Europe/Berlin"}
    folder = new_site(tmp_path, cameras={"gate": {}, "pier": {}, "yard": {}}, **settings)
    with LocalSite(folder, None) as site:
        yield site


def search_from(page, served, visit):
    query = SightingRef(camera=visit.camera, id=visit.ids[0])
    return show_search(page, served.admin, query, reason="A theft")


def test_a_clip_steps_by_frames_and_a_companion_is_searched_for(page, served, accessible):
    query = store_visit(served, served.cameras[0], START_S, video=False)
    visit = store_visit(served, served.cameras[1], START_S + 60)
    search_from(page, served, query)
    card = card_of(page, visit.ids[0])
    card.get_by_role("button", name="Play").click()
    wait_until_moving(page)
    page.keyboard.press("Space")
    expect(page.get_by_role("dialog").get_by_role("button", name="Play")).to_be_focused()

    assert seek(page, 3) == pytest.approx(visit.start_s + 1, abs=0.002)
    for keys, wanted_s in (
        (["ArrowRight"], 1.1),
        (["ArrowRight"] * 4 + ["ArrowLeft"], 1.4),
        (["Shift+ArrowRight"], 2.4),
    ):
        for key in keys:
            page.keyboard.press(key)
        time_s = standing_time(page)
        assert time_s == pytest.approx(visit.start_s + wanted_s, abs=0.002)
        assert drawn_box(page) == pytest.approx(visit.subject(time_s), abs=1)
        # The block moves 6 pixels a frame, so a picture that is one frame off fails.
        left, _, right, _ = box_of_colour(page.locator("video").screenshot(), RED, 320)
        assert (left, right) == pytest.approx(visit.subject(time_s)[::2], abs=2.5)

    left, top, right, bottom = visit.companion(time_s)
    search = page.get_by_role("button", name="Search for them")
    page.mouse.move(*on_screen(page, left - 9, top - 4))
    page.mouse.down()
    page.mouse.move(*on_screen(page, right + 9, bottom + 4), steps=2)
    page.mouse.up()
    assert drawn_box(page, ".box") == pytest.approx(
        (left - 9, top - 4, right + 9, bottom + 4), abs=1
    )
    accessible(page)
    press(page, "Previous frame")
    expect(search).to_be_disabled()  # The box was for the other frame.
    press(page, "Next frame")
    assert standing_time(page) == time_s
    page.mouse.click(*on_screen(page, (left + right) / 2, (top + bottom) / 2))
    search.click()

    expect(page.get_by_label("Reason")).to_have_value("A theft")
    found = served.admin.get_search(start(page, "The companion"))
    assert (found.query.camera, found.query.time.timestamp()) == (visit.camera, int(time_s))
    whole = (0, 0, right - left, bottom - top)
    assert box_of_colour(found.query_image, BLUE) == pytest.approx(whole, abs=4)
    assert [each.action for each in served.admin.audit_entries()].count("view clip") == 1


def test_a_route_plays_on_past_a_visit_with_no_clip_and_says_why(page, served, accessible):
    first, second, third = served.cameras[:3]
    set_camera(served, second, playback_url="https://nvr.invalid/{time}")
    visits = [
        store_visit(served, camera, START_S + 60 * number, seconds=1, video=camera != second)
        for number, camera in enumerate((first, second, third))
    ]
    search_id = search_from(page, served, visits[0])
    confirm = [SightingRef(camera=each.camera, id=each.ids[0]) for each in visits[1:]]
    served.admin.answer(search_id, Answers(confirm=confirm))
    page.reload()
    page.clock.install()
    press(page, "Play the route")
    page.get_by_label("Speed").select_option("4")
    player = page.get_by_role("dialog")
    expect(player.get_by_role("button", name=second)).to_contain_text("No clip")
    page.clock.fast_forward(3000)
    expect(player.locator("[aria-current]")).to_contain_text(third)
    assert standing_time(page) > visits[2].start_s + 1
    viewed = [e.details["camera"] for e in served.admin.audit_entries() if e.action == "view clip"]
    assert viewed == [first, third]

    page.keyboard.press("PageUp")
    why = served.http.get(f"/v1/cameras/{second}/clip", params={"id": visits[1].ids[0]}).json()
    expect(player.get_by_role("alert")).to_contain_text(why["detail"], ignore_case=True)
    link = player.get_by_role("link", name="Open in the recorder")
    expect(link).to_have_attribute("href", f"https://nvr.invalid/{START_S + 60}")
    page.clock.fast_forward(3000)
    accessible(page)
    expect(player.locator("[aria-current]")).to_contain_text(second)

    served.offline.add(served.hosts.roster.host_of[first])
    page.keyboard.press("PageUp")
    expect(player.get_by_role("alert")).to_contain_text("is down")
    served.offline.clear()
    press(page, "Try again")
    wait_until_moving(page)


def test_a_long_visit_plays_in_parts_and_the_focus_returns_to_its_card(page, served):
    query = store_visit(served, served.cameras[0], START_S, video=False)
    visit = store_visit(served, served.cameras[1], START_S + 60, seconds=64, size=(96, 54))
    search_from(page, served, query)
    card = card_of(page, visit.ids[0])
    card.focus()
    page.keyboard.press("p")
    first_s = seek(page, 0)
    press(page, "Later in this visit")
    expect(page.get_by_role("button", name="Earlier in this visit")).to_be_visible()
    assert seek(page, 0) > first_s + 30
    page.keyboard.press("c")
    page.keyboard.press("Escape")
    expect(card).to_be_focused()
    expect(card).to_have_attribute("data-verdict", "")

    card.locator(f"[data-id='{visit.ids[0]}']").click()
    press(page, "Play from here")
    wait_until_moving(page)
    press(page, "Pause")
    assert 15 <= standing_time(page) - visit.start_s < 30


def test_a_dry_run_shows_who_else_loses_video(page, served, accessible):
    camera = served.cameras[0]
    erased, other = (store_visit(served, camera, START_S + after, seconds=3) for after in (0, 2))
    go(page, "erasure")
    page.get_by_label("What to erase").select_option("ids")
    page.get_by_role("combobox", name="Camera A removed").fill(camera)
    page.get_by_role("textbox", name="Ids").fill("\n".join(erased.ids))
    page.get_by_label("Reason").fill("a request")
    press(page, "Dry run")
    expect(page.get_by_text("1 other visit would lose video")).to_be_visible()
    expect(page.get_by_label("Visits that lose video")).to_contain_text(camera)
    accessible(page)
    press(page, "Play")
    wait_until_moving(page)
    assert served.admin.audit_entries()[-1].details["sighting"] == other.ids[0]
    for step in ("Close", "Erase…", "Erase for good"):
        press(page, step)
    expect(page.get_by_text("1 other visit lost video")).to_be_visible()
