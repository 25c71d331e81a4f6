"""A sign-in that ends loses nothing, and no tab acts under a name that it does not show."""

import pytest
from playwright.sync_api import expect

from tests.serve_app.console.steps import press, saved_answers, show_search


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")


def expire_sessions(served):
    with served.stores.database.writing() as sql:
        sql.execute("UPDATE credentials SET expires = 0 WHERE kind = 'session'")


def test_an_expired_sign_in_loses_nothing_typed(page, served, accessible):
    show_search(page, served.admin)
    page.keyboard.type("c")
    press(page, "Save as case")
    page.get_by_label("Title").fill("North gate")
    page.get_by_label("Note").fill("A long note")
    expire_sessions(served)
    press(page, "Save case")
    expect(page.get_by_text("Your session has ended")).to_be_visible()
    for _ in range(3):
        page.keyboard.press("Escape")
    expect(page.get_by_label("Token")).to_be_visible()
    accessible(page)
    sign_in(page, served.token)
    expect(page.get_by_role("heading", name="North gate")).to_be_visible()
    assert [(case.note, case.match_count > 0) for case in served.admin.cases()] == [
        ("A long note", True)
    ]

    expire_sessions(served)
    page.get_by_role("link", name="Cases").click()
    expect(page.get_by_text("Your session has ended")).to_be_visible()
    page.goto(served.link())
    expect(page.get_by_role("heading", name="New search")).to_be_visible()
    expire_sessions(served)
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in to crosscam")).to_be_visible()


@pytest.mark.parametrize("noticed", [True, False])
def test_a_tab_does_not_act_for_whoever_signed_in_on_another(served, signed_in, new_page, noticed):
    ann = served.add_user("ann")
    page, client = signed_in(ann), served.client(ann)
    search_id = show_search(page, client)
    if noticed:
        new_page(beside=page).goto(served.link())
        expect(page.get_by_text("Another tab has signed in as admin")).to_be_visible()
    else:  # The cookie changes, and nothing tells the first tab.
        headers, secret = {"x-crosscam-console": "1"}, {"secret": served.token}
        assert page.request.post(f"{served.url}/v1/session", headers=headers, data=secret).ok
        page.keyboard.type("c")
    sign_in(page, ann)
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.locator(".card[data-verdict='']").first.focus()
    page.keyboard.type("x")
    assert set(saved_answers(page, client, search_id).values()) - {"rejected"} == (
        set() if noticed else {"confirmed"}
    )
    entries = served.admin.audit_entries()
    assert {entry.user for entry in entries if entry.action == "answer"} == {"ann"}
