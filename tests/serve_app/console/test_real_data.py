"""The console on footage and on embeddings of real people."""

import re

import av
import numpy as np
import pyarrow.compute as pc
import pytest
from playwright.sync_api import expect

from cluster.cli import main
from crosscam.fitting.fit import fit
from crosscam.images import encode_jpeg
from crosscam.records.schema import rows_by_camera
from crosscam.records.tables import read_table
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from tests.local_site import LocalSite
from tests.serve_app.console.served import Served
from tests.serve_app.console.steps import give_photo, press, show_search, start

_CHANCES = """(cards) => cards.map((card) => [
  [...card.querySelectorAll(".thumb")].map((thumb) => thumb.dataset.id),
  card.querySelector(".chance").textContent,
])"""


def new_site(tmp_path, **settings):
    folder = SiteFolder(tmp_path / "site")
    create_site(folder, {"retention": "forever", "limits": {"requests_per_s": 1e5}} | settings)
    return folder


def person_at(video, offset_s, box):
    """Return the true identity whose box is nearest to `box` in that frame."""
    rows = np.loadtxt(video.with_suffix(".txt"), delimiter=",", usecols=range(6))
    rows = rows[rows[:, 0] == round(25 * offset_s) + 1]
    corners = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
    return rows[np.abs(corners - box).sum(axis=1).argmin(), 1]


def test_a_person_clicked_in_a_frame_is_found_in_the_ingested_video(
    shared, tmp_path, new_page, accessible, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    video, models = shared / "video/TUD-Stadtmitte.mp4", str(shared / "models")
    with av.open(video) as file:
        frame = next(file.decode(video=0)).to_ndarray(format="rgb24")
    cameras = {"square": {"detector": {"folder": models}}}
    folder = new_site(tmp_path, backbone="colour", cameras=cameras)
    with LocalSite(folder, None) as local, Served(local) as served:
        target = ["--url", served.url, "--token-file", str(folder.token_file), "--models", models]
        with pytest.raises(SystemExit, match="0"):
            main(["ingest", str(video), "--camera", "square", "--start", "1780300800", *target])
        page = new_page()
        page.goto(served.link())
        give_photo(page, encode_jpeg(frame))
        expect(page.get_by_text("The detector offers")).to_be_visible()
        assert 4 <= page.locator(".offer").count() <= 8  # Seven people are in view.
        press(page, "Box 1 from the left")
        clicked = [float(edge.input_value()) for edge in page.locator(".edges input").all()]
        accessible(page)
        best = local.admin.get_search(start(page, "A person")).results[0]
        assert person_at(video, best.offset_s, best.box) == person_at(video, 0, clicked)
        page.locator(f"[data-id='{best.id}']").click()
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Stadtmitte.*footage\d s"))


def test_percentages_on_market_are_the_sites_and_mean_what_they_say(shared, tmp_path, new_page):
    table = read_table(shared / "data/market1501-strong.parquet")
    early = table.filter(pc.field("split") == "train").sort_by("time")
    train = early.slice(0, 1800)
    later = table.filter(pc.field("split") == "gallery").sort_by("time").slice(0, 2500)
    cameras = rows_by_camera(later)
    backbone = {"kind": "precomputed", "dimension": 256}
    folder = new_site(tmp_path, backbone=backbone, cameras={name: {} for name in cameras})
    fit(train.replace_schema_metadata(), without=["dacm"]).save(folder.model_file)
    people = dict(zip(later["id"].to_pylist(), later["identity"].to_pylist(), strict=True))
    queries = later.filter(pc.field("identity").is_valid()).take(list(range(0, 1600, 200)))
    stated = []
    with LocalSite(folder, None) as local, Served(local) as served:
        unlabelled = later.select(["id", "time", "embedding"]).replace_schema_metadata()
        for name, rows in cameras.items():
            local.admin.add_sightings(name, unlabelled.take(rows))
        page = new_page()
        page.goto(served.link())
        expect(page.get_by_role("heading", name="New search")).to_be_visible()
        for query in queries.select(["camera", "id"]).to_pylist():
            search = local.admin.get_search(show_search(page, local.admin, sighting=query))
            chances = {result.id: result.probability for result in search.results}
            for crops, text in page.locator(".card").evaluate_all(_CHANCES):
                best = max(crops, key=chances.get)
                percent = int(re.fullmatch(r"[<>]?(\d\d?)% likely", text)[1])
                assert percent == pytest.approx(100 * chances[best], abs=1)
                stated.append((percent, people[best] == people[query["id"]]))
    likely, unlikely = (
        [right for percent, right in stated if low <= percent <= high]
        for low, high in ((80, 99), (1, 20))
    )
    assert min(len(likely), len(unlikely)) >= 10
    assert sum(likely) >= 0.8 * len(likely)
    assert sum(unlikely) <= 0.2 * len(unlikely)
