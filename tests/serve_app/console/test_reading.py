"""What an operator concludes from the screen is true, whatever the names and whatever is down."""

import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from crosscam import site_file
from crosscam.client.models import Answers, SearchRequest
from tests.serve_app.console.steps import (
    export,
    go,
    next_round,
    press,
    show_search,
    start,
    table_of,
)

_LEFT_EDGE = """(element, part) => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (!texts.nextNode().data.includes(part));
  const [range, at] = [new Range(), texts.currentNode.data.indexOf(part)];
  range.setStart(texts.currentNode, at);
  range.setEnd(texts.currentNode, at + part.length);
  return range.getBoundingClientRect().left;
}"""


def left_to_right(element, *parts):
    edges = [element.evaluate(_LEFT_EDGE, part) for part in parts]
    return edges == sorted(edges)


def test_markup_formulas_and_right_to_left_text_stay_as_typed(served, signed_in, new_page):
    text, gate, title = "=1+1 <b id=x>../Tor Süd</b>#?%", "שער צפון", "ילד אבד!"
    rows = served.truth.photos.select(["time", "image"]).slice(0, 3)
    for name in (text, gate):
        site_file.add_camera(served.folder, name, {})
    served.reload()
    page = signed_in(locale="en-GB")

    def is_text():
        expect(page.get_by_text(text, exact=True).first).to_be_visible()
        assert page.locator("b").count() == 0

    for name in (text, gate):
        served.admin.add_sightings(name, rows)
    page.get_by_role("link", name="Cameras").click()
    is_text()
    page.locator("a[href^='#/browse/%3D1']").click()
    page.locator(".tile").first.click()
    page.get_by_text("Narrow the search").click()
    page.get_by_label("Only these cameras").press_sequentially("tor s\n")
    page.get_by_label("Take no evidence from other cameras").check()
    assert served.admin.get_search(start(page, text)).query.evidence == [text]
    is_text()
    expect(page.get_by_text("Every sighting that passes the filters")).to_be_visible()
    page.keyboard.press("c")
    archive = export(page)
    is_text()
    assert {(row["camera"], row["reason"]) for row in table_of(archive)} == {(f"'{text}",) * 2}

    stored = served.admin.recent_sightings(gate)[0]
    show_search(page, served.admin, sighting={"camera": gate, "id": stored.id}, reason=title)
    assert left_to_right(page.locator(".heading small").first, "From", gate, " · ")
    assert left_to_right(page.locator("h1"), "!", "אבד", "ילד")
    page.keyboard.press("c")
    reports = [each.read("report.html").decode() for each in (archive, export(page))]
    assert left_to_right(page.locator("h1"), "!", "אבד", "ילד")
    page = new_page()
    page.set_content(reports[0])
    is_text()
    page.set_content(reports[1])
    assert left_to_right(page.locator("h1"), "!", "אבד", "ילד")


def test_a_search_that_found_its_target_does_not_end_as_if_it_had_not(page, served):
    client = served.admin
    reply = client.search(SearchRequest(sighting=client.site().sample_queries[0]))
    best = reply.results[0]
    while reply.likely_match_remains:
        reply = client.next_round(reply)
    results = client.get_search(reply.search_id).results
    client.answer(reply.search_id, Answers(reject=[result.ref for result in results]))
    go(page, f"search/{reply.search_id}")
    status = page.locator(".stack[role=status]")
    expect(status).to_contain_text("No likely match remains")

    card = page.locator(".card", has=page.locator(f"[data-id='{best.id}']"))
    press(card, "Undo")
    press(card, "Confirm")
    expect(status).to_contain_text("Found: 1 confirmed visit. Another is unlikely.")
    expect(status).to_contain_text(re.compile(r"not yet shown is (<1|[1-9]\d?)%"))


def test_a_dead_camera_a_gap_and_a_missing_model_are_named(page, served, accessible, monkeypatch):
    client = served.admin
    client.drop_model()
    show_search(page, client)
    expect(page.get_by_text("strangers. The site has no model")).to_be_visible()
    expect(page.locator("[data-round]")).not_to_contain_text("%")

    dead = served.cameras[-1]
    served.offline.add(dead)
    gaps = {served.cameras[0]: [(datetime.now(UTC).timestamp(), float("inf"))]}
    monkeypatch.setattr("crosscam.cloud.gaps.RecordingGaps.within", lambda *_: gaps)
    next_round(page, 2)
    expect(page.get_by_text(f"1 camera did not answer: {dead}")).to_be_visible()
    expect(page.get_by_text("1 gap in the recording could hide a match")).to_be_visible()
    expect(page.locator(".map circle.down")).to_have_count(1)
    accessible(page)
    served.offline.clear()
    next_round(page, 3)
    expect(page.get_by_text("did not answer")).to_have_count(0)


def test_a_thousand_cameras_are_laid_out_from_their_links(served, new_page):
    page = new_page()
    page.goto(served.url)
    linked, far, spots = page.evaluate(
        """async () => {
          const { layout } = await import("./lib/layout.js");
          const cameras = Array.from({ length: 1010 }, (_, i) => ({ name: `${i}` }));
          const link = (from, to) => ({ source: `${from}`, target: `${to}`, delay_s: 60 });
          const links = Array.from({ length: 1000 }, (_, i) =>
            [i % 40 < 39 && link(i, i + 1), i < 960 && link(i, i + 40)]).flat().filter(Boolean);
          const { points } = layout(cameras, links);
          const apart = ({ source, target }) =>
            Math.hypot(...points.get(source).map((x, axis) => x - points.get(target)[axis]));
          const spots = new Set([...points.values()].map(String)).size;
          return [Math.max(...links.map(apart)), apart(link(0, 999)), spots];
        }"""
    )
    assert linked < far / 10
    assert spots == 1010
