"""`search`, `status`, `fit` and `erase`, against the real site."""

import io
import json
import re

import pyarrow.parquet as pq
import pytest

from crosscam.simulation.network import Content, Simulation
from crosscam.simulation.scenario import Scenario
from crosscam.site_model import SiteModel


@pytest.fixture
def query(site, tmp_path):
    """The arguments of a search for one of the simulator's photos."""
    photo = site.truth.photos.to_pylist()[0]
    path = tmp_path / "photo.jpg"
    path.write_bytes(photo["image"])
    return [path, "--camera", photo["camera"], "--time", photo["time"], "--site", site.folder.path]


def test_search_prints_rounds_saves_crops_and_closes(crosscam, site, query, tmp_path):
    before = len(site.client().searches())
    printed = crosscam("search", *query, "--rounds", 2, "--budget", 3, "--save", tmp_path / "out")
    assert "Round 2: 3 possible matches" in printed
    saved = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert [name[:4] for name in saved] == [f"{rank:04}" for rank in range(1, 7)]
    assert len(site.client().searches()) <= before


def test_search_takes_answers(crosscam, site, query, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1, 2 -3\n99\nu2 4 q\n"))
    printed = crosscam("search", *query, "--ask", "--keep", "--budget", 3)
    search_id = printed.split("Search ")[1].split()[0]
    verdicts = [result.verdict for result in site.client().get_search(search_id).results]
    assert verdicts == ["confirmed", None, "rejected", "confirmed", None, None]
    assert "'99' names no result" in printed
    assert re.search("Visits found so far: [12] confirmed", printed)


def test_search_ends_on_what_it_found_and_the_chance_of_more(crosscam, query):
    last = crosscam("search", *query, "--rounds", 4).split("Round 4")[1]
    assert "likely. Another is unlikely. The chance of another match" in last
    assert not re.search(r"No likely match|\b0%|100%", last)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--box", "1,2"], "four numbers"),
        (["--box", "900,900,950,950"], "no area"),
        (["--time", "01/02/2026 10:00"], "ambiguous"),
        (["--only", "nowhere"], "no camera 'nowhere'"),
        (["--evidence", "nowhere"], "no camera 'nowhere'"),
        (["--tolerance", "5"], "needs target_time"),
        (["--id", "x"], "give one of"),
    ],
)
def test_search_ends_on_bad_input_with_one_line(crosscam, query, arguments, cause):
    assert cause in crosscam("search", *query, *arguments, status=1)


def test_status_finds_the_site_by_folder_or_by_address(crosscam, site, tmp_path, monkeypatch):
    assert "(simulated data)" in crosscam("status", "--site", site.folder.path)
    assert "no site in" in crosscam("status", "--site", tmp_path, status=1)
    assert "needs a token" in crosscam("status", "--url", site.url, status=1)
    monkeypatch.setenv("CROSSCAM_TOKEN", site.token)
    cameras = json.loads(crosscam("status", "--url", site.url, "--json"))["cameras"]
    sizes = [camera["sightings"] for camera in cameras if camera["name"] in site.cameras]
    assert sum(sizes) == len(site.truth.gallery)


def test_erase_rehearses_asks_and_erases(crosscam, site, new_camera, monkeypatch):
    camera, client = new_camera(), site.client()
    rows = site.truth.photos.slice(0, 3).select(["id", "time", "image"])
    client.add_sightings(camera, rows)
    erase = ["erase", "--site", site.folder.path, "--camera", camera]
    span = ["--start", "2000-01-01", "--end", "2100-01-01"]

    assert "Would erase 3 sightings" in crosscam(*erase, *span, "--dry-run")
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert "Erased 1 sightings" in crosscam(*erase, "--id", rows["id"][0].as_py())
    assert len(client.recent_sightings(camera)) == 2
    assert "--start and --end" in crosscam(*erase, status=1)


def test_fit_learns_from_a_tables_train_rows_and_refuses_it_to_another_backbone(
    crosscam, site, tmp_path
):
    scenario = Scenario(cameras=3, sightings=100, hours=1, train_sightings=600, dimension=16)
    table = Simulation(scenario).table(Content.EMBEDDINGS)
    pq.write_table(table, tmp_path / "table.parquet")
    out = tmp_path / "model"

    printed = crosscam("fit", tmp_path / "table.parquet", "--out", out)

    assert SiteModel.load(out).sightings == table["split"].to_pylist().count("train")
    assert "links between cameras" in printed
    assert "for appearance alone" in printed
    assert "of 16 numbers" in crosscam("fit", "--load", out, "--site", site.folder.path, status=1)
    assert "TABLE with --out" in crosscam("fit", tmp_path / "table.parquet", status=1)


def test_fit_says_which_model_a_running_site_uses_and_load_replaces_it(
    crosscam, site, query, tmp_path
):
    where, old = ["--site", site.folder.path], tmp_path / "old"
    old.write_bytes(site.folder.model_file.read_bytes())
    try:
        printed, about = crosscam("fit", *where), site.client().site()
        declined = not about.fitting.last.check.passed
        assert (about.model.version == SiteModel.load(old).version) == declined
        assert f"{about.model.version} {'stays' if declined else 'is'} in use" in printed
        assert (about.fitting.last.reason in printed) == declined
    finally:
        assert "model resume" in crosscam("fit", "--load", old, *where)
    assert site.client().site().model.version == SiteModel.load(old).version
    (reply,) = json.loads(crosscam("search", *query, "--json"))
    assert reply["missing"] == []
    assert reply["results"][0]["probability"] > 0.5
