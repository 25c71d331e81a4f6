"""How much later than the API's own reply the console has the next round on screen.

Run `python -m benchmarks.console`. It needs Chromium on the PATH.
"""

import tempfile
from pathlib import Path

import numpy as np
import typer

from benchmarks.report import Row, figure, print_rows
from cluster import demo_site
from cluster.launch import LaunchedSite, launched
from cluster.placement import machine_size, packing_for
from crosscam.client.models import SearchRequest
from crosscam.site_folder import SiteFolder
from tests.serve_app.console.browser import chromium

ALLOWED_MS = 100

#: Presses "Next round". Returns the milliseconds until the frame after the one that paints the
#: round's decoded crops, and the milliseconds that the request took, by the browser's own record.
_NEXT_ROUND = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  const newest = () => document.querySelector(".round");
  const before = newest();
  performance.clearResourceTimings();
  const began = performance.now();
  dispatchEvent(new KeyboardEvent("keydown", { key: "n" }));
  await new Promise((resolve) =>
    new MutationObserver(resolve).observe(before.parentNode, { childList: true }));
  await Promise.all([...newest().querySelectorAll("img")].map((image) => image.decode()));
  await frame();
  await frame();
  const shown = performance.now() - began;
  const request = performance.getEntriesByType("resource").find((e) => e.name.endsWith("/rounds"));
  return [shown, request.responseEnd - request.requestStart];
}"""


def measure(site: LaunchedSite, rounds: int) -> np.ndarray:
    """Return (rounds in all, 2) milliseconds: on screen, and the API's, for the sample queries."""
    times = []
    with site.client() as client, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(client.console_link())
        page.get_by_role("heading", name="New search").wait_for()
        for sighting in client.site().sample_queries:
            search_id = client.search(SearchRequest(sighting=sighting)).search_id
            page.goto(f"{site.url}/console/#/search/{search_id}")
            page.reload()
            page.locator(".card").first.wait_for()
            for _ in range(rounds):
                with page.expect_response("**/answers"):
                    page.keyboard.press("c")
                times.append(page.evaluate(_NEXT_ROUND))
    return np.array(times)


def report(times: np.ndarray, cameras: int) -> None:
    shown, api = times.T
    row = Row("Next round on screen, median ms", np.median(shown), "The API", np.median(api))
    print_rows(f"The console, {len(times)} rounds at {cameras} cameras", [row])
    median, p95 = np.percentile(shown - api, [50, 95])
    verdict = "met" if p95 <= ALLOWED_MS else "MISSED"
    print(f"Added: median {figure(median)} ms, p95 {figure(p95)} ms; <= {ALLOWED_MS}: {verdict}")


def main(cameras: int = 300, rounds: int = 10) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = SiteFolder(Path(scratch))
        settings = {"cameras_per_actor": packing_for(cameras, *machine_size())}
        _, train = demo_site.write_demo_site(folder, demo_site.demo_scenario(cameras), settings)
        demo_site.fit_demo_model(folder, train)
        with launched(folder) as site:
            report(measure(site, rounds), cameras)


if __name__ == "__main__":
    typer.run(main)
