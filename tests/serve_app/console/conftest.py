import os

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.serve_app.console.browser import CHROMIUM, chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        assert not os.environ.get("CI"), "CI must have chromium"
        pytest.skip("install chromium to test the console")
    with chromium() as browser:
        yield browser


@pytest.fixture
def errors():
    """What the browser's console reported. A test takes out those that it provoked."""
    return []


@pytest.fixture
def new_page(browser, site, errors):
    """Open a page with its own cookies. Any error, or any request to elsewhere, fails the test."""
    contexts, requested = [], []

    def open_page(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda request: requested.append(request.url))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
    assert [
        url for url in requested if not url.startswith((f"{site.url}/", "data:", "blob:"))
    ] == []


@pytest.fixture
def accessible():
    def check(page):
        found = Axe().run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"][:200]) for each in serious] == []

    return check
