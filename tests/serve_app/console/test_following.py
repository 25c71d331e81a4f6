"""Following a target in the console, and its alerts."""

import asyncio
import itertools

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from crosscam.client.models import SearchRequest
from tests.serve_app.console.steps import card_of, go, press, saved_answers
from tests.waiting import wait_until

#: Counts the tones and keeps the notifications, which a browser with no screen cannot show.
LISTEN = """
window.heard = { tones: 0, notes: [] };
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (at) { heard.tones++; start.call(this, at); };
window.Notification = class {
  static permission = "granted";
  static requestPermission = async () => "granted";
  constructor(title) { heard.notes.push(title); }
};
"""


@pytest.fixture
def target(served):
    """Has a `search(client)` for a walker, who `passes` a camera when told to."""
    walker, rows = served.truth.photos.to_pylist()[0], served.truth.gallery.to_pylist()
    last = max(row["time"] for row in rows if row["identity"] == walker["identity"])
    photo, times = walker["image"], itertools.count(last.timestamp() + 70, 70)

    class Target:
        def search(self, client, reason="A lost child"):
            return client.search(SearchRequest(image=photo, reason=reason)).search_id

        def passes(self, camera):
            served.follower.tick()
            columns = {"id": [camera], "time": [next(times)], "image": [photo]}
            served.admin.add_sightings(camera, pa.table(columns))
            served.follower.tick()
            return camera

    return Target()


@pytest.fixture
def streams(served):
    """The tasks that serve open streams of alerts."""
    app, tasks = served.line.app, set()

    async def noting(scope, receive, send):
        if (b"accept", b"text/event-stream") in scope["headers"]:
            tasks.add(task := asyncio.current_task())
            task.add_done_callback(tasks.discard)
        await app(scope, receive, send)

    served.line.app = noting
    return tasks


def test_a_follow_from_start_to_stop(page, served, target, accessible):
    search_id, panel = target.search(served.admin), page.get_by_role("region", name="Follow")
    go(page, f"search/{search_id}")
    expect(page.locator(".card").first).to_be_focused()
    page.keyboard.press("f")
    page.get_by_label("Reason").fill("<b>Last seen</b> at the gate")
    page.get_by_label("For how long").select_option("900")
    accessible(page)
    press(page, "Start following")
    expect(page.locator(".title")).to_contain_text("15 min left")
    expect(panel).to_contain_text("<b>Last seen</b> at the gate")

    card = card_of(page, target.passes("cam02"))
    expect(page.locator(".alerted .card")).to_have_count(1)
    expect(card).not_to_be_focused()
    page.keyboard.press("a")
    page.keyboard.press("c")
    assert saved_answers(page, served.admin, search_id) == {"cam02": "confirmed"}
    expect(card).to_be_focused()
    expect(panel).to_contain_text("Last seen at cam02")
    cameras = [place.camera for place in served.admin.where_next(search_id).places]
    expect(panel.locator("li strong")).to_have_text(cameras)
    expect(page.locator(".map .ahead")).to_have_count(len(cameras))
    expect(page.get_by_text("gone on elsewhere")).to_have_count(0)
    expect(page.locator(".arrival")).to_have_count(0)
    accessible(page)

    press(page, "Renew")
    press(page, "Renew follow")
    expect(page.locator(".title")).to_contain_text("1 h left")
    press(page, "Stop following")
    page.keyboard.press("Enter")
    expect(panel).to_contain_text("It was stopped")
    expect(page.locator(".map .ahead")).to_have_count(0)
    assert [follow.ended for follow in served.admin.follows()] == ["stopped"]


def test_each_alert_is_told_once_on_any_page_and_through_a_break(target, streams, served, new_page):
    search_id, page = target.search(served.admin), new_page()
    served.admin.follow(search_id)
    page.add_init_script(LISTEN)
    page.goto(served.link())
    page.get_by_role("link", name="Follows").click()
    page.get_by_label("Sound").check()
    page.get_by_label("Notification").check()
    page.evaluate("heard.tones = 0")
    other = new_page(beside=page)
    other.goto(f"{served.url}/console/#/cases")
    expect(other.get_by_role("heading", name="Cases", exact=True)).to_be_visible()
    target.passes("cam01")
    for tab in (page, other):
        expect(tab.locator(".arrival")).to_contain_text("1 new alert, at cam01")
    assert len(streams) == 1
    other.close()
    wait_until(lambda: streams)

    served.line.away = True
    for task in list(streams):
        task.get_loop().call_soon_threadsafe(task.cancel)
    expect(page.get_by_text("The site is away")).to_be_visible()
    target.passes("cam03")
    served.line.mend()
    expect(page.locator(".arrival")).to_contain_text("2 new alerts, the latest at cam03")
    assert page.evaluate("heard.notes").count("Possible match at cam03") == 1
    assert page.evaluate("heard.tones") == 2 * len(page.evaluate("heard.notes"))

    page.reload()
    page.get_by_role("link", name="Show").click()
    expect(page.locator(".alerted .card h3")).to_have_text(["cam03", "cam01"])
    expect(page.locator(".arrival")).to_have_count(0)
    assert page.evaluate("heard") == {"tones": 0, "notes": []}


def test_an_admin_sees_and_stops_the_follows_of_others(page, served, target, accessible):
    ann = served.user("ann")
    ann.follow(target.search(ann, "Ann's"))
    page.get_by_role("link", name="Follows").click()
    expect(page.get_by_role("row", name="Ann's")).to_contain_text("1 h left")
    accessible(page)
    page.get_by_role("link", name="Ann's").click()
    expect(page.get_by_role("heading", name="Following")).to_be_visible()
    expect(card_of(page, target.passes("cam04"))).to_be_visible()
    page.go_back()
    press(page, "Stop: Ann's")
    press(page, "Stop the follow")
    expect(page.get_by_role("row", name="Ann's")).to_contain_text("It was stopped")
    assert [follow.ended for follow in ann.follows()] == ["stopped"]
