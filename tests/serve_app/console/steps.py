"""What an operator does on the pages, and what a test reads from them."""

import csv
import io
import zipfile

from playwright.sync_api import expect

from crosscam.client.models import SearchRequest


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, address):
    """Open another page of the console, such as "cases", without loading the console again."""
    page.evaluate(
        """(address) => new Promise((resolve) => {
          if (location.hash === `#/${address}`) return resolve();
          addEventListener("hashchange", () => resolve(), { once: true });
          location.hash = `#/${address}`;
        })""",
        address,
    )


def start(page, reason):
    """Start the search that the form holds, and return its id."""
    page.get_by_label("Reason").fill(reason)
    press(page, "Start search")
    expect(page.get_by_role("heading", name="Round 1")).to_be_visible()
    return page.url.rpartition("/")[2]


def show_search(page, client, sighting=None, **fields):
    """Start a search over the API, by default for the first sample, and open it. Return its id."""
    sighting = sighting or client.site().sample_queries[0]
    search_id = client.search(SearchRequest(sighting=sighting, **fields)).search_id
    go(page, f"search/{search_id}")
    expect(page.get_by_role("heading", name="Round 1")).to_be_visible()
    return search_id


def next_round(page, number):
    page.keyboard.press("n")
    expect(page.get_by_role("heading", name=f"Round {number}", exact=True)).to_be_attached()
    expect(page.locator("[aria-busy]")).to_have_count(0)


def card_of(page, sighting_id):
    return page.locator(".card", has=page.locator(f"[data-id='{sighting_id}']"))


def shown_answers(page):
    """Return the verdict that the page shows for each crop that has one, by id."""
    return page.evaluate(
        """() => Object.fromEntries([...document.querySelectorAll(".card .thumb")]
          .map(({ dataset }) => [dataset.id, dataset.verdict]).filter(([, verdict]) => verdict))"""
    )


def saved_answers(page, client, search_id):
    """Wait until the page says that all is saved. Return the site's verdicts, which it shows."""
    expect(page.locator(".saving")).to_have_text("All answers saved")
    results = client.get_search(search_id, images=False).results
    stored = {result.id: result.verdict for result in results if result.verdict}
    assert stored == shown_answers(page)
    return stored


def give_photo(page, content, name="photo.jpg"):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def export(page):
    """Save the open search as a case, and return its export."""
    press(page, "Save as case")
    press(page, "Save case")
    with page.expect_download() as download:
        press(page, "Export zip")
    return zipfile.ZipFile(download.value.path())


def table_of(archive):
    return list(csv.DictReader(io.StringIO(archive.read("matches.csv").decode("utf-8-sig"))))
