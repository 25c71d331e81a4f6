"""How quickly the console shows the next round, paints a key press, and plays a clip.

Run `python -m benchmarks.console`. It needs Chromium on the PATH.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from playwright.sync_api import Page, expect

from benchmarks.report import Row, figure, print_rows
from cluster import demo_site
from cluster.launch import launched
from cluster.placement import machine_size, packing_for
from crosscam.client.client import Client
from crosscam.client.models import SearchRequest
from crosscam.client.wire import SightingRef
from crosscam.simulation.scenario import Scenario
from crosscam.site_folder import SiteFolder
from tests.serve_app.console.browser import chromium
from tests.serve_app.console.steps import go

ROUND_ALLOWED_MS = 60
KEY_ALLOWED_MS = 100
CLIP_ALLOWED_MS = 500
_KEYS = ["c", "x", "ArrowRight", "c", "u", "ArrowLeft", "c"]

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

#: Times the next key press, from the browser's stamp on it to the frame after the one that paints.
_WATCH_A_KEY = """() => {
  window.painted = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) =>
    requestAnimationFrame(() => requestAnimationFrame(() =>
      resolve(performance.now() - timeStamp))), { once: true }));
}"""

#: Times the next click, from the browser's stamp on it until a video's second frame is on screen.
_WATCH_A_CLICK = """() => {
  window.moving = new Promise((resolve) => addEventListener("click", ({ timeStamp }) =>
    document.addEventListener("loadstart", ({ target: video }) =>
      video.requestVideoFrameCallback(() => video.requestVideoFrameCallback((_, frame) =>
        resolve(frame.expectedDisplayTime - timeStamp))), { once: true, capture: true }),
    { once: true, capture: true }));
}"""


@contextmanager
def console(scenario: Scenario) -> Iterator[tuple[Page, Client, SiteFolder]]:
    """Serve a simulated site, and open its console."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = SiteFolder(Path(scratch))
        packing = packing_for(scenario.cameras, *machine_size())
        settings = {"cameras_per_actor": packing, "clips": "1 day"}
        _, train = demo_site.write_demo_site(folder, scenario, settings)
        demo_site.fit_demo_model(folder, train)
        with launched(folder) as site, site.client() as client, chromium() as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(client.console_link())
            page.get_by_role("heading", name="New search").wait_for()
            yield page, client, folder


def time_rounds(page: Page, client: Client, rounds: int) -> np.ndarray:
    """Return (rounds in all, 2) milliseconds: on screen, and the API's, for the sample queries."""
    times = []
    for sighting in client.site().sample_queries:
        go(page, f"search/{client.search(SearchRequest(sighting=sighting)).search_id}")
        page.locator(".card").first.wait_for()
        for _ in range(rounds):
            page.keyboard.press("c")
            expect(page.locator(".saving")).to_have_text("All answers saved")
            times.append(page.evaluate(_NEXT_ROUND))
    return np.array(times)


def time_keys(page: Page, client: Client, cards: int, presses: int) -> tuple[np.ndarray, int]:
    """Return the milliseconds of each key press in a search of at least `cards`, and its cards."""
    reply = client.search(SearchRequest(sighting=client.site().sample_queries[0]))
    visits = {visit.visit for visit in reply.visits}
    while len(visits) < cards and not reply.exhausted:
        reply = client.next_round(reply)
        visits |= {visit.visit for visit in reply.visits}
    go(page, f"search/{reply.search_id}")
    expect(page.locator(".card")).to_have_count(len(visits), timeout=60_000)
    times = []
    for key in itertools.islice(itertools.cycle(_KEYS), presses):
        page.evaluate(_WATCH_A_KEY)
        page.keyboard.press(key)
        times.append(page.evaluate("window.painted"))
    return np.array(times), len(visits)


def time_clips(page: Page, client: Client, folder: SiteFolder, video: Path) -> np.ndarray:
    """Ingest a video with its tracks. Return the milliseconds to play each of its visits once."""
    camera, start = next(iter(folder.load().cameras)), datetime.now(UTC).replace(microsecond=0)
    place = ["--site", str(folder.path), "--camera", camera, "--start", start.isoformat()]
    ingest = ["ingest", str(video), "--tracks", str(video.with_suffix(".txt")), *place]
    subprocess.run([sys.executable, "-m", "cluster", *ingest], check=True, capture_output=True)
    query = SightingRef(camera=camera, id=client.recent_sightings(camera, limit=1)[0].id)
    request = SearchRequest(sighting=query, cameras=[camera], start=start, budget=200)
    go(page, f"search/{client.search(request).search_id}")
    page.locator(".card").first.wait_for()
    times = []
    for play in page.locator(".card .play").all():
        page.evaluate(_WATCH_A_CLICK)
        play.click()
        page.locator("video").wait_for()
        times.append(page.evaluate("window.moving"))
        page.keyboard.press("Escape")
    return np.array(times)


def _against(name: str, times: np.ndarray, allowed_ms: int) -> None:
    median, p95, most = map(figure, np.percentile(times, [50, 95, 100]))
    verdict = "met" if np.percentile(times, 95) <= allowed_ms else "MISSED"
    print(f"{name}: median {median} ms, p95 {p95} ms, most {most} ms; <= {allowed_ms}: {verdict}")


def measure(page: Page, client: Client, rounds: int, cards: int, presses: int) -> None:
    cameras = len(client.cameras())
    shown, api = time_rounds(page, client, rounds).T
    row = Row("Next round on screen, median ms", np.median(shown), "The API", np.median(api))
    print_rows(f"The console, {len(shown)} rounds at {cameras:,} cameras", [row])
    _against("Added to the API's time", shown - api, ROUND_ALLOWED_MS)
    times, cards = time_keys(page, client, cards, presses)
    _against(f"{presses} key presses among {cards:,} cards", times, KEY_ALLOWED_MS)


def main(
    cameras: int = 1000,
    rounds: int = 10,
    cards: int = 1000,
    presses: int = 210,
    video: Annotated[
        Path | None,
        typer.Option(
            help="Footage for the clips, with MOTChallenge tracks beside it as .txt; "
            "by default, MOT16-09 in $CROSSCAM_TEST_DATA/video."
        ),
    ] = None,
) -> None:
    if not video and (shared := os.environ.get("CROSSCAM_TEST_DATA")):
        video = Path(shared, "video/MOT16-09.mp4")
    rows = 8 * max(cameras, cards)
    scenario = Scenario(cameras, rows, hours=1, train_sightings=rows, queries=6)
    with console(scenario) as (page, client, folder):
        measure(page, client, rounds, cards, presses)
        if video:
            times = time_clips(page, client, folder, video)
            name = f"From a click to a moving picture, {len(times)} clips of {video.name}"
            _against(name, times, CLIP_ALLOWED_MS)
        else:
            print("Clips were not timed: give --video.")


if __name__ == "__main__":
    typer.run(main)
