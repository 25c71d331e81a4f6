"""An operator's whole job on `crosscam serve`, over TLS, with a restart in the middle."""

import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from cluster.launch import launched
from crosscam import site_file
from tests.serve_app.console.steps import (
    export,
    give_photo,
    press,
    saved_answers,
    start,
    table_of,
)


def certify(folder):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=site -keyout k.pem -out c.pem"
    subprocess.run(["openssl", *request.split()], cwd=folder.path, check=True, capture_output=True)
    site_file.set_section(folder, "server", {"tls": {"certificate": "c.pem", "key": "k.pem"}})


@pytest.mark.journey
def test_the_whole_job(open_local, new_page, accessible):
    with open_local() as local:
        folder, photo = local.folder, local.truth.photos.to_pylist()[0]
    site_file.set_section(folder, "cameras_per_actor", len(local.cameras))
    certify(folder)
    page = new_page(ignore_https_errors=True)
    cards = page.locator(".card")

    with launched(folder) as site, site.client() as client:
        page.goto(site.url)
        page.get_by_label("Token").fill(site.token)
        accessible(page)
        press(page, "Sign in")
        press(page, "Photo")
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        give_photo(page, photo["image"])
        page.get_by_label("Photo's camera").select_option(photo["camera"])
        search_id = start(page, "A lost child")
        first = client.get_search(search_id)
        expect(cards).to_have_count(len(first.visits))
        expect(cards.first).to_contain_text("Possible match")
        press(cards.first, "Confirm")
        saved_answers(page, client, search_id)

    press(cards.nth(1), "Reject")
    press(page, "Next round")
    expect(page.get_by_text("The site is away")).to_be_visible()
    expect(cards.nth(1)).to_contain_text("Not saved yet")

    with launched(folder, port=urlsplit(site.url).port) as site, site.client() as client:
        expect(page.get_by_role("heading", name="Round 2")).to_be_visible()
        confirmed, rejected = (visit.ids for visit in first.visits[:2])
        expected = dict.fromkeys(confirmed, "confirmed") | dict.fromkeys(rejected, "rejected")
        assert saved_answers(page, client, search_id) == expected
        search = client.get_search(search_id)
        expect(page.locator(".figures")).to_contain_text(f"Crops uploaded{len(search.results)}")
        expect(page.locator(".map circle.share")).to_have_count(len(search.last_round.shares))
        expect(page.locator(".timeline .confirmed")).to_have_count(1)

        archive = export(page)
        crops = {each.id: each.image for each in search.results if each.id in confirmed}
        assert {row["id"]: archive.read(row["file"]) for row in table_of(archive)} == crops
        accessible(page)
        page.get_by_role("link", name="Cases").click()
        expect(page.get_by_role("link", name="A lost child")).to_be_visible()
        accessible(page)

        page.goto(f"{site.url}/console/#/search/{search_id}")
        expect(cards.first).to_be_visible()
        page.keyboard.press("s")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="New search")).to_be_visible()
        assert client.searches() == []
        press(page, "Sign out")
        expect(page.get_by_label("Token")).to_be_visible()
        assert page.context.cookies() == []
