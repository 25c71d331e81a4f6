"""Saving, sharing and reopening: a case holds what was shown, once, and stays as it was."""

import re

from playwright.sync_api import expect

from crosscam import site_file
from crosscam.client.models import Answers
from tests.serve_app.console.steps import (
    export,
    go,
    press,
    saved_answers,
    show_search,
    start,
    table_of,
)


def test_a_lost_reply_makes_no_second_search_and_no_second_case(page, served):
    page.locator(".tile").first.click()
    served.line.lose_one("POST", "/v1/searches")
    start(page, "Once")
    page.keyboard.type("c")
    served.line.lose_one("POST", "/v1/cases")
    export(page)
    assert [served.line.count("POST", f"/v1/{kind}") for kind in ("searches", "cases")] == [2, 2]
    assert (len(served.admin.searches()), len(served.admin.cases())) == (1, 1)


def test_a_case_holds_only_what_its_saver_was_shown(page, served, accessible):
    search_id = show_search(page, served.admin)
    page.keyboard.type("c")
    mine = saved_answers(page, served.admin, search_id)
    press(page, "Save as case")
    page.get_by_label("Title").fill("North gate")
    expect(page.locator(".kept img")).to_have_count(len(mine))
    theirs = served.admin.get_search(search_id).results[-1]
    served.admin.answer(search_id, Answers(confirm=[theirs.ref]))

    press(page, "Save case")
    expect(page.get_by_text("The search has moved on, so nothing was saved")).to_be_visible()
    expect(page.locator(".kept img")).to_have_count(len(mine) + 1)
    expect(page.locator(".kept .new")).to_have_count(1)
    assert served.admin.cases() == []
    accessible(page)
    press(page, "Save case")
    expect(page.get_by_role("heading", name="North gate")).to_be_visible()
    case = served.admin.get_case(page.url.rpartition("/")[2])
    assert {match.id for match in case.matches} == {*mine, theirs.id}


def test_sharing_names_only_those_who_can_open_it(page, served, signed_in):
    token = served.add_user("ann")
    served.add_user("gate", cameras=served.cameras[:1])
    search_id = show_search(page, served.admin)
    users = page.get_by_label(re.compile("^Users"))
    press(page, "Share")
    users.fill("ann, gate")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("gate could not open")
    theirs = signed_in(token)
    go(theirs, f"search/{search_id}")
    expect(theirs.get_by_role("heading", name="Not found")).to_be_visible()

    users.fill("ann")
    press(page, "Save")
    expect(page.get_by_text("Shared with ann.")).to_be_visible()
    theirs.reload()
    expect(theirs.get_by_role("heading", name="Round 1")).to_be_visible()
    served.admin.remove_user("ann")
    press(page, "Share")
    expect(users).to_have_value("")


def test_a_removed_camera_keeps_its_place_and_zone(served, signed_in):
    def drawn(address):
        go(page, address)
        expect(page.locator(".map .route")).to_have_attribute("points", re.compile(r"\d \d"))
        expect(page.locator(".timeline")).to_contain_text("GMT+9")
        return page.locator(".map > svg").inner_html(), page.locator(".timeline").inner_text()

    page, client = signed_in(locale="en-US"), served.admin
    search = client.get_search(show_search(page, client, reason="Before"))
    match = next(result for result in search.results if result.camera != search.query.camera)
    client.answer(search.search_id, Answers(confirm=[match.ref]))
    with site_file.editing(served.folder) as editor:
        editor.change({("cameras", match.camera, "zone"): "Asia/Tokyo"})
    served.reload()
    case = f"case/{client.save_case(search.search_id, 'Before').case_id}"
    before = drawn(case)

    site_file.remove_camera(served.folder, match.camera)
    served.reload()
    drawn(f"search/{search.search_id}")
    assert [row["zone"] for row in table_of(export(page))] == ["Asia/Tokyo"]
    assert drawn(case) == before


def test_a_case_with_a_blank_title_can_be_opened(page, served):
    search_id = show_search(page, served.admin)
    press(page, "Save as case")
    page.get_by_label("Title").fill("  ")
    press(page, "Save case")
    expect(page.locator("input:invalid")).to_be_focused()
    served.admin.save_case(search_id, " \u200b")
    go(page, "cases")
    page.get_by_role("link", name="Untitled case").click()
    expect(page.get_by_role("heading", name="Untitled case")).to_be_visible()
