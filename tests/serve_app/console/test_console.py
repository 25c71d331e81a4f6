"""Chromium does an operator's job on the demo site."""

import csv
import io
import re
import secrets
import zipfile

import pytest
from PIL import Image
from playwright.sync_api import expect

from crosscam.access.roles import User
from crosscam.client.client import Client
from crosscam.client.models import Answers, SearchRequest
from tests.waiting import wait_until


@pytest.fixture
def new_operator(site):
    def add():
        issued = site.client().add_user(User(name=f"u{secrets.token_hex(4)}", role="operator"))
        return issued, Client(site.url, issued.token)

    return add


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def start(page, reason):
    page.get_by_label("Reason").fill(reason)
    press(page, "Start search")
    expect(page.get_by_role("heading", name="Round 1")).to_be_visible()
    return page.url.rpartition("/")[2]


def answering(page, action):
    with page.expect_response("**/answers"):
        action()


def export(page):
    press(page, "Save as case")
    press(page, "Save case")
    with page.expect_download() as download:
        press(page, "Export zip")
    return zipfile.ZipFile(download.value.path())


def table_of(archive):
    return list(csv.DictReader(io.StringIO(archive.read("matches.csv").decode("utf-8-sig"))))


def test_the_whole_job(site, new_page, new_operator, accessible):
    issued, client = new_operator()
    photo = site.truth.photos.to_pylist()[0]
    page = new_page()
    page.goto(site.url)
    page.get_by_label("Token").fill(issued.token)
    accessible(page)
    press(page, "Sign in")

    file = {"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": photo["image"]}
    press(page, "Photo")
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_label("Photo's camera").select_option(photo["camera"])
    page.get_by_label("Photo's time").fill(f"{photo['time']:%FT%T}".removesuffix(":00"))
    page.get_by_text("Narrow the search").click()
    accessible(page)
    search_id = start(page, "A lost child")

    cards = page.locator("[data-round='1'] .card")
    first = client.get_search(search_id)
    assert first.query.time == photo["time"].replace(microsecond=0)
    expect(cards).to_have_count(len(first.visits))
    expect(cards.locator("img")).to_have_count(len(first.results))
    expect(cards.first).to_contain_text("Possible match")
    answering(page, cards.nth(0).get_by_role("button", name="Confirm").click)
    answering(page, cards.nth(1).get_by_role("button", name="Reject").click)
    press(page, "Next round")
    expect(page.get_by_role("heading", name="Round 2")).to_be_visible()

    page.reload()
    expect(cards.nth(0)).to_contain_text("Confirmed")
    expect(cards.nth(1)).to_contain_text("Rejected")
    search = client.get_search(search_id)
    expect(page.locator(".card img")).to_have_count(search.last_round.cost.crops)
    expect(page.locator(".figures")).to_contain_text(f"Crops uploaded{len(search.results)}")
    expect(page.locator(".map circle.share")).to_have_count(len(search.last_round.shares))
    expect(page.locator(".timeline .confirmed")).to_have_count(1)
    accessible(page)
    page.emulate_media(color_scheme="dark")
    accessible(page)

    archive = export(page)
    confirmed = {each.id: each.image for each in search.results if each.verdict == "confirmed"}
    assert confirmed.keys() == set(first.visits[0].ids)
    assert {row["id"]: archive.read(row["file"]) for row in table_of(archive)} == confirmed
    accessible(page)

    page.get_by_role("link", name="Cases").click()
    expect(page.get_by_role("link", name="A lost child")).to_be_visible()
    page.get_by_role("link", name="Cameras").click()
    expect(page.locator("tbody .tag.good")).to_have_count(len(site.cameras))
    score = f"Scored {client.site().model.check.score:.3f}"
    expect(page.get_by_label("Site model")).to_contain_text(re.compile(rf"Age\d+ (s|min).*{score}"))
    accessible(page)
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.context.cookies() == []


def test_a_link_signs_in_and_the_keyboard_does_the_rest(site, new_page, new_operator):
    _, client = new_operator()
    page = new_page()
    page.goto(client.console_link())
    page.locator(".tile").first.press("Enter")
    assert "code" not in page.url
    search_id = start(page, "Keys")

    for key in "cxcu":
        answering(page, lambda key=key: page.keyboard.press(key))
    verdicts = [visit.verdict for visit in client.get_search(search_id).visits]
    assert verdicts[:3] == ["confirmed", "rejected", None]
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".card").nth(1)).to_be_focused()
    page.keyboard.press("n")
    expect(page.locator("[data-round='2'] .card").first).to_be_focused()
    page.keyboard.press("s")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="New search")).to_be_visible()
    assert client.searches() == []


def test_a_pasted_frame_with_a_box_searches_for_what_is_in_the_box(site, new_page, new_operator):
    _, client = new_operator()
    frame, file = Image.new("RGB", (1200, 800), "blue"), io.BytesIO()
    frame.paste("red", (600, 200, 900, 600))
    frame.save(file, "PNG")
    page = new_page(viewport={"width": 820, "height": 1180})
    page.goto(client.console_link())
    expect(page.get_by_role("heading", name="New search")).to_be_visible()
    page.evaluate(
        """(bytes) => {
          const clipboardData = new DataTransfer();
          clipboardData.items.add(new File([new Uint8Array(bytes)], "frame.png"));
          dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
        }""",
        list(file.getvalue()),
    )
    stage = page.locator(".stage")
    size = stage.bounding_box()
    corners = [
        {"x": size["width"] * x, "y": size["height"] * y} for x, y in ((0.72, 0.7), (0.53, 0.3))
    ]
    stage.drag_to(stage, source_position=corners[0], target_position=corners[1])
    search = client.get_search(start(page, "A box"))
    query = Image.open(io.BytesIO(search.query_image))
    assert query.size == pytest.approx((228, 320), abs=8)
    assert query.getchannel("R").getextrema()[0] > 240
    assert page.evaluate("document.documentElement.scrollWidth") == 820


def test_markup_and_formulas_stay_text(site, new_page, new_camera):
    text = "=1+1 <b id=x>../Tor Süd</b>#?%"
    rows = site.truth.photos.select(["time", "image"]).slice(0, 3)
    client = site.client()
    client.add_sightings(new_camera(text), rows)
    page = new_page()

    def is_text():
        expect(page.get_by_text(text, exact=True).first).to_be_visible()
        assert page.locator("b").count() == 0

    page.goto(client.console_link())
    page.get_by_role("link", name="Cameras").click()
    is_text()
    page.get_by_role("link", name=text).click()
    page.locator(".tile").first.click()
    page.get_by_text("Narrow the search").click()
    page.get_by_label("Only these cameras").select_option(text)
    page.get_by_label("Take no evidence from other cameras").check()
    assert client.get_search(start(page, text)).query.evidence == [text]
    is_text()
    expect(page.get_by_text("Every sighting that passes the filters")).to_be_visible()
    expect(page.locator(".card h3").first).to_have_text(text)
    page.keyboard.press("c")
    archive = export(page)
    is_text()
    assert {(row["camera"], row["reason"]) for row in table_of(archive)} == {(f"'{text}",) * 2}
    page = new_page()
    page.set_content(archive.read("report.html").decode())
    is_text()


def test_a_shared_link_resumes_and_a_revoked_token_signs_out(site, new_page, new_operator):
    (_, owner), (issued, _) = new_operator(), new_operator()
    request = SearchRequest(sighting=owner.site().sample_queries[0], reason="Shared")
    link = f"{site.url}/console/#/search/{owner.search(request).search_id}"
    theirs, mine = new_page(), new_page()
    theirs.goto(link)
    theirs.get_by_label("Token").fill(issued.token)
    press(theirs, "Sign in")
    expect(theirs.get_by_role("heading", name="Not found")).to_be_visible()

    mine.goto(owner.console_link())
    mine.get_by_role("link", name="Shared").click()
    press(mine, "Share")
    mine.get_by_label(re.compile("^Users")).fill(issued.user)
    press(mine, "Save")
    expect(mine.get_by_text("Shared with")).to_be_visible()
    theirs.reload()
    expect(theirs.get_by_role("heading", name="Round 1")).to_be_visible()

    press(mine, "Next round")
    expect(mine.get_by_role("heading", name="Round 2")).to_be_visible()
    press(mine, "Next round")
    expect(mine.get_by_role("heading", name="Round 3")).to_be_visible()
    press(theirs, "Next round")
    expect(theirs.get_by_role("heading", name="Round 3")).to_be_visible()

    site.client().revoke_token(issued.user, issued.id)
    wait_until(lambda: theirs.keyboard.press("c") or theirs.get_by_label("Token").is_visible())
    expect(theirs.get_by_text("Your session has ended")).to_be_visible()


def test_a_search_that_found_its_target_does_not_end_as_if_it_had_not(site, new_page):
    client = site.client()
    request = SearchRequest(sighting=client.site().sample_queries[0], cameras=site.cameras)
    reply = client.search(request)
    while reply.likely_match_remains:
        reply = client.next_round(reply)
    results = client.get_search(reply.search_id).results
    client.answer(reply.search_id, Answers(reject=[result.ref for result in results]))
    page = new_page()
    page.goto(client.console_link())
    expect(page.get_by_role("heading", name="New search")).to_be_visible()
    page.goto(f"{site.url}/console/#/search/{reply.search_id}")
    status = page.locator(".stack[role=status]")
    expect(status).to_contain_text("No likely match remains")

    best = page.locator("[data-round='1'] .card").first
    answering(page, best.get_by_role("button", name="Undo").click)
    answering(page, best.get_by_role("button", name="Confirm").click)
    assert "No likely match remains" not in status.inner_text()
    expect(status).to_contain_text("Found: 1 confirmed visit. Another is unlikely.")
    expect(status).to_contain_text(re.compile(r"not yet shown is (<1|[1-9]\d?)%"))


def test_trouble_is_shown_and_an_answer_that_failed_is_taken_back(site, new_page):
    client = site.client()
    search = client.search(SearchRequest(sighting=client.site().sample_queries[0]))
    page = new_page()
    page.goto(client.console_link())
    expect(page.get_by_role("heading", name="New search")).to_be_visible()
    page.goto(f"{site.url}/console/#/search/{search.search_id}")

    gap = {"camera": site.cameras[2], "start": "2026-01-01T10:00:00Z", "end": None}

    def troubled(route):
        reply = route.fetch().json() | {"missing": site.cameras[:2], "not_recording": [gap]}
        reply["why_no_probability"] = "The site has no model yet."
        route.fulfill(
            json=reply | {"results": [r | {"probability": None} for r in reply["results"]]}
        )

    page.route("**/rounds", troubled)
    press(page, "Next round")
    expect(page.get_by_text(f"did not answer: {', '.join(site.cameras[:2])}")).to_be_visible()
    weakened = f"which did not answer, and the times when {site.cameras[2]} did not record"
    expect(page.get_by_text(weakened)).to_be_visible()
    expect(page.get_by_text("strangers. The site has no model yet.")).to_be_visible()
    expect(page.locator(".map circle.down")).to_have_count(2)
    expect(page.locator("[data-round='2']")).not_to_contain_text("%")

    page.route("**/answers", lambda route: route.abort())
    page.keyboard.press("c")
    expect(page.get_by_text("The site does not answer")).to_be_visible()
    expect(page.locator(".card").first).to_contain_text("Possible match")


def test_a_thousand_cameras_are_laid_out_from_their_links(site, new_page):
    page = new_page()
    page.goto(site.url)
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
