"""What an operator does on the pages, and what a test reads from them."""

import csv
import io
import zipfile

from playwright.sync_api import expect


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, address):
    """Open another page of the console, such as "cases", without loading the console again."""
    page.evaluate("(address) => location.hash = `#/${address}`", address)


def start(page, reason):
    """Start the search that the form holds, and return its id."""
    page.get_by_label("Reason").fill(reason)
    press(page, "Start search")
    expect(page.get_by_role("heading", name="Round 1")).to_be_visible()
    return page.url.rpartition("/")[2]


def export(page):
    """Save the open search as a case, and return its export."""
    press(page, "Save as case")
    press(page, "Save case")
    with page.expect_download() as download:
        press(page, "Export zip")
    return zipfile.ZipFile(download.value.path())


def table_of(archive):
    return list(csv.DictReader(io.StringIO(archive.read("matches.csv").decode("utf-8-sig"))))
