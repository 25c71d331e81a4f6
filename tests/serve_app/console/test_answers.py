"""An answer goes to the crops that were meant, and the page says truly whether it is saved."""

import re

import pytest
from playwright.sync_api import expect

from crosscam.client.models import Answers
from tests.serve_app.console.steps import (
    card_of,
    go,
    next_round,
    press,
    saved_answers,
    show_search,
)
from tests.waiting import wait_until


@pytest.fixture
def search(page, served):
    """An open search, as it stands after its first round."""
    return served.admin.get_search(show_search(page, served.admin), images=False)


@pytest.fixture
def saved(page, served, search):
    return lambda: saved_answers(page, served.admin, search.search_id)


def all_of(visit, verdict):
    return dict.fromkeys(visit.ids, verdict)


def test_a_crop_that_was_rejected_alone_stays_so_when_its_card_is_confirmed(page, search, saved):
    visit = next(visit for visit in search.visits if len(visit.ids) > 1)
    stranger = {visit.ids[0]: "rejected"}
    card = card_of(page, visit.ids[0])
    page.locator(f"[data-id='{visit.ids[0]}']").click()
    page.get_by_role("button", name="Reject this crop").dblclick()
    expect(card).to_contain_text("Possible match")
    press(card, "Confirm")
    assert saved() == all_of(visit, "confirmed") | stranger
    expect(card).to_contain_text("1 crop rejected")
    press(card, "Undo")
    assert saved() == stranger


def test_a_double_click_is_one_answer_and_one_round(page, served, search, saved):
    page.locator(".card").first.get_by_role("button", name="Confirm").dblclick(delay=60)
    assert saved() == all_of(search.visits[0], "confirmed")
    page.get_by_role("button", name="Next round").dblclick(delay=150)
    expect(page.locator("[data-round='2'] .card").first).to_be_focused()
    assert served.line.count("POST", "/rounds") == 1


def test_undo_moves_to_its_card_before_the_site_has_replied(page, served, search, saved):
    page.keyboard.type("x")
    saved()
    served.line.hold_all("POST", "/answers")
    page.keyboard.type("uc")
    expect(page.locator(".card").first.locator(".pending")).to_have_text("Saving…")
    expect(page.locator(".saving")).to_have_text("Saving…")
    served.line.mend()
    assert saved() == all_of(search.visits[0], "confirmed")
    expect(page.locator(".pending")).to_have_count(0)


def test_a_key_too_many_changes_nothing(page, saved):
    page.keyboard.type("c" * page.locator(".card").count())
    next_round(page, 2)
    page.keyboard.type("x" * page.locator(".card[data-verdict='']").count())
    before = saved()
    page.keyboard.type("xc")
    assert saved() == before
    assert set(before.values()) == {"confirmed", "rejected"}


def test_further_crops_join_the_answered_card_as_not_yet_seen(page, served, accessible):
    search_id = show_search(page, served.admin, budget=2)
    for number in range(2, 20):
        page.keyboard.type("cc")
        answers = saved_answers(page, served.admin, search_id)
        next_round(page, number)
        visits = served.admin.get_search(search_id, images=False).visits
        if grown := [each for each in visits if each.verdict and each.ids[-1] not in answers]:
            break
    new = [crop for crop in grown[0].ids if crop not in answers]
    card = card_of(page, grown[0].ids[0])
    for _ in ("as it came", "after a reload"):
        expect(page.locator(".card")).to_have_count(len(visits))
        expect(card).to_contain_text(re.compile(rf"Confirmed.*{len(new)} new crops?, not yet seen"))
        expect(card.locator(".thumb.new")).to_have_count(len(new))
        assert saved_answers(page, served.admin, search_id) == answers
        page.reload()
    press(page, "Save as case")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"It leaves out \d new crop"))
    press(page, "Cancel")
    accessible(page)
    press(card, "Reject new")
    assert saved_answers(page, served.admin, search_id) == answers | dict.fromkeys(new, "rejected")


def test_answers_wait_while_the_site_is_away_even_on_another_page(page, served, search, saved):
    served.line.away = True
    page.keyboard.type("cxu")
    expect(page.get_by_text("The site is away")).to_be_visible()
    expect(page.locator(".card").first.locator(".pending")).to_have_text("Not saved yet")
    go(page, "cases")
    expect(page.get_by_text("Loading")).to_be_visible()
    served.line.mend()
    expect(page.get_by_text("No cases yet")).to_be_visible()
    expect(page.get_by_text("The site is away")).to_be_hidden()
    page.go_back()
    assert saved() == all_of(search.visits[0], "confirmed")
    page.keyboard.type("u")
    assert saved() == {}


def test_an_answer_that_arrives_late_does_not_replace_its_undo(page, served, saved):
    page.on("dialog", lambda warning: warning.accept())
    served.line.hold_all("POST", "/answers")
    page.keyboard.type("cu")
    wait_until(lambda: served.line.held, every_s=0.01)
    late = served.line.held[0]
    served.line.hold = lambda *request: any(part is late[1] for part in request)
    page.reload()
    assert saved() == {}
    served.line.mend()
    wait_until(lambda: served.line.count("POST", "/answers") == 2, every_s=0.01)
    assert saved() == {}


def test_a_refused_answer_is_clearly_not_saved_and_can_be_sent_again(page, search, saved):
    page.route("**/answers", lambda route: route.fulfill(status=507, json={"detail": "disk full"}))
    page.keyboard.type("c")
    expect(page.locator(".card").first.locator(".pending")).to_have_text("Not saved")
    expect(page.get_by_role("alert").filter(has_text="not saved. Disk full")).to_be_in_viewport()
    press(page, "Discard them")
    assert saved() == {}
    page.keyboard.type("x")
    expect(page.locator(".saving")).to_have_text("Not saved")
    page.unroute("**/answers")
    press(page, "Try again")
    assert saved() == all_of(search.visits[1], "rejected")


def test_a_round_that_comes_late_leaves_the_focus_where_the_operator_works(page, served, search):
    served.line.hold_all("POST", "/rounds")
    page.keyboard.type("n")
    page.keyboard.press("ArrowRight")
    served.line.mend()
    expect(page.get_by_text("Round 2 is in")).to_be_visible()
    expect(card_of(page, search.visits[1].ids[0])).to_be_focused()


def test_what_others_did_is_taken_in_and_announced(page, served, search, saved):
    theirs = search.visits[2]
    refs = [result.ref for result in search.results if result.id in theirs.ids]
    served.admin.answer(search.search_id, Answers(reject=refs))
    page.keyboard.type("c")
    assert saved() == all_of(search.visits[0], "confirmed") | all_of(theirs, "rejected")
    expect(page.get_by_text("This search has gone on elsewhere")).to_be_in_viewport()
    press(page, "Dismiss")

    for after in (1, 2):
        served.http.post(f"/v1/searches/{search.search_id}/rounds", json={"after": after})
    next_round(page, 3)
    expect(page.locator(".card img")).to_have_count(3 * len(search.results))
    assert served.admin.get_search(search.search_id).last_round.round == 3
