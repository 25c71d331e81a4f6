"""`page` is signed in as the admin of `served`, a small site of this test's own, without Ray."""

import os
from contextlib import ExitStack

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.serve_app.console.browser import CHROMIUM, chromium
from tests.serve_app.console.served import Served

expect.set_options(timeout=30_000)


# Playwright keeps an event loop running on this thread, which must end before other tests start.
@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        assert not os.environ.get("CI"), "CI must have chromium"
        pytest.skip("install chromium to test the console")
    with chromium() as browser:
        yield browser


@pytest.fixture
def served(local):
    with Served(local) as served:
        yield served


@pytest.fixture
def new_page(browser):
    """Open a page with its own cookies, or with those of the page `beside`.

    An error in a script, a breach of the content policy, or a request to another host fails the
    test. The browser's own note of a refused request does not.
    """
    faults = []

    def on_console(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(
            ("http://127.0.0.1:", "https://127.0.0.1:", "data:", "blob:")
        ):
            faults.append(request.url)

    def open_page(beside=None, **options):
        context = beside.context if beside else stack.enter_context(browser.new_context(**options))
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", on_request)
        return page

    with ExitStack() as stack:
        yield open_page
    assert faults == []


@pytest.fixture
def signed_in(served, new_page):
    """`signed_in(token=None, **options)` returns a page at "New search", by default the admin's."""

    def sign_in(token=None, **options):
        page = new_page(**options)
        page.goto(served.link(token))
        expect(page.get_by_role("heading", name="New search")).to_be_visible()
        return page

    return sign_in


@pytest.fixture
def page(signed_in):
    return signed_in()


@pytest.fixture
def accessible():
    """`accessible(page)` has axe-core check the page as it is, in the light and the dark theme."""

    def check(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(Axe().axe_script)
        for scheme, rules in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
            page.emulate_media(color_scheme=scheme)
            options = {"resultTypes": ["violations"], **rules}
            found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            assert [(each["id"], each["nodes"][0]["html"][:200]) for each in serious] == [], scheme

    return check
