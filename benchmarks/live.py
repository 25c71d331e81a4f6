"""How soon someone who walks into an RTSP stream can be found, and raises an alert on screen.

Run `python -m benchmarks.live DATA`. It needs mediamtx and Chromium on the PATH.
"""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow.compute as pc
import typer
from playwright.sync_api import Page

from benchmarks import ingest_footage as footage
from benchmarks.ingest_site import scratch_site
from cluster.commands._output import print_table
from cluster.run_state import wait_until_applied
from crosscam import fit, read_table
from crosscam.backbones import BackboneConfig
from crosscam.client.client import Client
from crosscam.client.models import SearchRequest
from crosscam.images import Pixels, crop, encode_jpeg
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.detectors import load_detector
from crosscam.ingest.frames import Frame
from crosscam.ingest.scanning import Views
from crosscam.ingest.video import Video
from crosscam.site_file import add_camera
from tests.serve_app.console.browser import chromium
from tests.serve_app.console.steps import go
from tests.waiting import wait_until

CAMERA, RATE = "door", 10
#: When the feet of each of the sample's people show: model-labelled from a frame every 0.2 s.
IN_VIEW_S = [7.4, 24.2, 52.0, 76.4, 94.0, 125.4]
#: The room is still empty this long before.
_EMPTY_S = 2.5
#: Each pass is cut to this much before its person is fully in view, and this much after.
BEFORE_S, AFTER_S = 6.0, 3.5
#: By then the last person's crops are all stored, and the next one's follow can start.
_SETTLED_S = 2.5
#: A photo is taken this long after its person is fully in view, from a frame that is not played.
_PHOTO_S = 5.0
_FITTED_IDENTITIES = 200

#: Notes when each alert's card has been painted, with the time of its crop.
_WATCH_ALERTS = """() => {
  window.painted = [];
  new MutationObserver(() => {
    const times = [...document.querySelectorAll(".alerted time")].map((each) => each.dateTime);
    requestAnimationFrame(() => requestAnimationFrame(() =>
      painted.push(...times.map((time) => [Date.parse(time) / 1000, Date.now() / 1000]))));
  }).observe(document.body, { childList: true, subtree: true });
}"""


@dataclass(frozen=True)
class Passes:
    """A video of people who come in one at a time, and a photo of each."""

    path: Path
    photos: list[bytes]


def cut_passes(data: Path, path: Path, people: int) -> Passes:
    """Each pass starts with a still of the empty room, so the stream has to wake for it."""
    detector, photos = load_detector(DetectorConfig(folder=data / "models")), []

    def pictures(frames: Iterator[Frame]) -> Iterator[Pixels]:
        for in_view_s in IN_VIEW_S[:people]:
            first_s = in_view_s - _EMPTY_S - 0.5 / RATE
            empty = next(each for each in frames if each.offset_s > first_s)
            yield from [empty.pixels()] * (round((BEFORE_S - _EMPTY_S) * RATE) + 1)
            yield from (f.pixels() for f in islice(frames, round((_EMPTY_S + AFTER_S) * RATE) - 1))
            later = next(each for each in frames if each.offset_s > in_view_s + _PHOTO_S)
            found = Views(detector, later).found
            box = found.boxes[found.scores.argmax()].tolist()
            photos.append(encode_jpeg(crop(later.pixels(), box)))

    with Video.open_file(data / footage.SAMPLE) as video:
        footage.write_video(path, ((n / RATE, p) for n, p in enumerate(pictures(video.frames()))))
    return Passes(path, photos)


def market_model(data: Path, path: Path) -> bytes:
    """A minute of video is too little to fit on, so a part of Market-1501 stands in."""
    rows = read_table(data / "data" / "market1501-strong.parquet")
    rows = rows.filter(pc.field("split") == "train")
    some = rows["identity"].unique()[:_FITTED_IDENTITIES]
    fit(rows.filter(pc.field("identity").isin(some)), without=["movement"]).save(path)
    return path.read_bytes()


def time_pass(page: Page, client: Client, photo: bytes, cut_at: float) -> tuple[float, float]:
    """Return the seconds from being fully in view to being found by a search, and to an alert."""
    in_view, since = cut_at + BEFORE_S, cut_at + _SETTLED_S
    time.sleep(max(since - time.time(), 0))
    request = SearchRequest(image=photo, start=datetime.fromtimestamp(since, UTC), reason="Timing")
    followed = client.search(request).search_id
    client.follow(followed)
    go(page, f"search/{followed}")
    page.get_by_role("heading", name="Following").wait_for()
    found_at, deadline = math.inf, in_view + AFTER_S + _SETTLED_S - 0.5
    while found_at == math.inf and time.time() < deadline:
        time.sleep(0.05)
        latest = client.recent_sightings(CAMERA, limit=1)
        if latest and latest[0].time.timestamp() > since and client.search(request).results:
            found_at = time.time()
    time.sleep(max(deadline - time.time(), 0))
    shown = [at for seen, at in page.evaluate("painted") if seen > since]
    client.end_follow(followed)
    return found_at - in_view, min(shown, default=math.inf) - in_view


def main(
    data: Annotated[Path, typer.Argument(help="Holds data/, models/ and video/.")],
    people: Annotated[int, typer.Option(min=1, max=len(IN_VIEW_S))] = len(IN_VIEW_S),
) -> None:
    """Play the sample video's people through mediamtx into a served site, following each."""
    models = data.absolute() / "models"
    with ExitStack() as stack:
        backbone, detector = BackboneConfig(folder=models), {"folder": str(models)}
        site = stack.enter_context(scratch_site(backbone, {"idle": {}}, detector=detector))
        scratch, client = site.folder.path.parent, stack.enter_context(site.client())
        passes = cut_passes(data, scratch / "passes.mp4", people)
        client.load_model(market_model(data, scratch / "site.model"))
        server = footage.RtspServer(scratch, "benchmark")
        server.start()
        stack.callback(server.kill)
        page = stack.enter_context(chromium()).new_page(viewport={"width": 1440, "height": 900})
        page.goto(client.console_link())
        page.get_by_role("heading", name="New search").wait_for()
        page.evaluate(_WATCH_ALERTS)
        camera = footage.Publisher(passes.path, server.url(CAMERA), loop=True)
        add_camera(site.folder, CAMERA, {"source": {"url": server.url(CAMERA)}})
        wait_until_applied(site.folder)
        camera.began = time.time()
        camera.start()
        stack.callback(camera.stopping.set)
        wait_until(lambda: any(each.source_state == "recording" for each in client.cameras()))
        period_s = BEFORE_S + AFTER_S
        first = math.ceil((time.time() - _SETTLED_S - camera.began) / period_s)
        times = [
            time_pass(page, client, passes.photos[n % people], camera.began + n * period_s)
            for n in range(first, first + people)
        ]
    print(f"\nSeconds from being fully in view on an RTSP stream, for {people} people")
    rows = [
        [name, f"{np.median(column):.2f}", ", ".join(f"{each:.2f}" for each in column)]
        for name, column in zip(
            ["Searchable", "An alert on screen"], np.array(times).T, strict=True
        )
    ]
    print_table(["Until", "Median", "Each"], rows)


if __name__ == "__main__":
    typer.run(main)
