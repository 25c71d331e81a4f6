import json

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from PIL import Image

from cluster.cli import main
from crosscam.evaluation import workers
from crosscam.fitting import calibration
from crosscam.site_model import SiteModel


@pytest.fixture
def crosscam(capsys, tmp_path, monkeypatch):
    """Run a command in a new folder; return its output, or its one line if it is to fail."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return err.splitlines()[-1] if status else out

    return run


@pytest.fixture
def files(crosscam, simulated_table, model, tmp_path):
    pq.write_table(simulated_table, "all.parquet")
    model.save(tmp_path / "model")


REPLAY = "replay --model model --gallery all.parquet --queries all.parquet --out up.parquet"


def test_replay_uploads_everything_once_within_the_budget(crosscam, files, dataset):
    crosscam(f"{REPLAY} --budget 7 --strategy oc+oe,alpha=1,gamma0=1")
    uploads = pq.read_table("up.parquet").to_pylist()
    gallery = sorted(dataset.gallery["id"].to_pylist())
    for query in dataset.queries["id"].to_pylist():
        own = [row for row in uploads if row["query_id"] == query]
        assert sorted(row["sighting_id"] for row in own) == gallery
        assert [(r["rank"], r["round"]) for r in own] == [(n + 1, n // 7 + 1) for n in range(600)]


def test_replay_reads_no_labels(crosscam, files, simulated_table, tmp_path):
    crosscam(REPLAY)
    labelled = pq.read_table("up.parquet")
    pq.write_table(simulated_table.drop_columns("identity"), "all.parquet")
    crosscam(REPLAY)
    assert pq.read_table("up.parquet").equals(labelled)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{REPLAY} --strategy best", "pattern-ce"),
        (f"{REPLAY} --strategy oe,alpha=x", "alpha"),
        (f"{REPLAY} --out no/up.parquet", "no folder"),
        (f"{REPLAY} --model all.parquet", "not a site model"),
        (f"{REPLAY} --gallery plain.parquet", "unique"),
        (f"{REPLAY} --queries short.parquet", "has 2 numbers"),
        ("evaluate plain.parquet", "'split'"),
        ("evaluate all.parquet --strategy best", "pattern-ce"),
        ("evaluate all.parquet --protocol open --ablation", "--protocol"),
        ("evaluate all.parquet --ablation --part speed", "earlier-cameras"),
        ("evaluate all.parquet --part pace", "--ablation"),
        ("evaluate all.parquet --sweep delta=1", "gamma0"),
        ("evaluate all.parquet --sweep budget=1.5", "whole number"),
        ("evaluate untrained.parquet --strategy oe", "'train'"),
        ("simulate --cameras 1", "cameras"),
    ],
)
def test_bad_input_ends_in_one_line(crosscam, files, simulated_table, tmp_path, line, cause):
    pq.write_table(simulated_table.drop_columns("split"), "plain.parquet")
    pq.write_table(simulated_table.filter(pc.field("split") != "train"), "untrained.parquet")
    pq.write_table(
        pa.table({"camera": ["a"], "time": [1.7e9], "embedding": [[1.0, 2]]}), "short.parquet"
    )
    assert cause in crosscam(line, status=1)
    assert not list(tmp_path.glob("up.*"))


def test_a_query_with_matches_only_on_its_own_camera_is_skipped_and_counted(crosscam):
    rows = [("a", "x", "query"), ("a", "x", "gallery"), ("a", "y", "query"), ("b", "y", "gallery")]
    table = pa.table(
        {
            **dict(
                zip(
                    ("camera", "identity", "split"), map(list, zip(*rows, strict=True)), strict=True
                )
            ),
            "time": [1.7e9 + 100 * row for row in range(4)],
            "embedding": [[1.0, 0], [1.0, 0.1], [0, 1.0], [0.1, 1.0]],
        }
    )
    pq.write_table(table, "some.parquet")
    pq.write_table(table.slice(0, 2), "none.parquet")

    report = json.loads(crosscam("evaluate some.parquet --strategy appearance --jobs 1 --json"))
    assert (report["queries"], report["skipped"]) == (1, 1)
    assert report["results"][0]["metrics"]["mAP"] == 100
    assert "another camera" in crosscam("evaluate none.parquet --strategy appearance", status=1)


def test_evaluate_prints_every_strategy(crosscam, files, model, monkeypatch):
    monkeypatch.setattr(workers, "TUNING_QUERIES", 4)
    monkeypatch.setattr(workers.Worker, "fit", lambda *_: model)
    printed = crosscam("evaluate all.parquet --queries 3 --jobs 1")
    for text in (
        "Pattern-CE",
        "st-ReID",
        "OC+OE",
        "Eq. 11",
        "no labels",
        "pR-1",
        "live",
        "given up",
    ):
        assert text in printed


def test_evaluate_runs_the_live_and_open_protocols_with_no_train_split(crosscam, monkeypatch):
    monkeypatch.setattr(calibration, "_FEWEST_GUESSED", 20)
    monkeypatch.setattr(calibration, "_MOST_DRAWN", 30)
    crosscam("simulate --cameras 4 --sightings 1500 --train 0 --queries 30 --dimension 32")
    line = "evaluate simulated.parquet --protocol live --protocol open --plots . --jobs 1 --json"
    report = json.loads(crosscam(line))
    [live] = report["results"]
    assert (live["trial"]["fitting"]["live"], live["trial"]["fitting"]["labelled"]) == (True, False)
    assert live["metrics"]["mAP"] > 80
    assert [(way["absent"], way["present"]) for way in report["open"]] == [(15, 15)] * 4
    assert max(report["open"][0]["missed"], report["open"][0]["stranger_above_90"]) < 35
    assert len(Image.open("simulated-reliability.png").getcolors(2**24)) > 10


def test_a_gallery_too_small_to_fit_on_is_said_to_be(crosscam):
    crosscam("simulate --cameras 4 --sightings 60 --train 0 --queries 2")
    printed = crosscam("evaluate simulated.parquet --protocol live --protocol open --jobs 1")
    assert "The live protocol did not run" in printed
    assert "The open protocol did not run" in printed


def test_two_processes_give_what_one_does(crosscam, files):
    def metrics(jobs):
        report = json.loads(
            crosscam(f"evaluate all.parquet --strategy pattern-ce --json --jobs {jobs}")
        )
        return [result["metrics"] for result in report["results"]]

    assert metrics(2) == metrics(1)


def test_simulated_crops_are_swept_and_drawn(crosscam, tmp_path):
    crosscam("simulate --crops --cameras 4 --sightings 200 --train 700 --queries 2 --out s.parquet")
    printed = crosscam(
        "evaluate s.parquet --backbone colour --sweep budget=2,24 --sweep alpha=1,10 "
        "--plots out --jobs 1 --json"
    )
    small, large, *_ = (result["metrics"]["mTN"] for result in json.loads(printed)["results"])
    assert small > large
    for name in ("recall", "delays", "sweeps", "sheet"):
        assert len(Image.open(tmp_path / "out" / f"s-{name}.png").getcolors(2**24)) > 10


def test_a_table_without_embeddings_gets_the_likelihood_of_movement(crosscam, simulated_table):
    pq.write_table(simulated_table.drop_columns(["embedding", "split"]), "moves.parquet")
    report = json.loads(crosscam("evaluate moves.parquet --json"))
    assert report["movement"]["mixture"] > report["movement"]["any camera alike"]
    assert report["next_visit"]["Histograms by one camera"]["behind"]["mean"] > 0.1


def test_an_ablation_gives_each_change_with_its_interval(crosscam, files, model, monkeypatch):
    def fit(_, fitting):
        return SiteModel(**dict(model) | {"movement": None}) if fitting.without else model

    monkeypatch.setattr(workers.Worker, "fit", fit)
    line = "evaluate all.parquet --ablation --part movement --seeds 2 --budget 4 --jobs 1"
    default, without = json.loads(crosscam(f"{line} --json"))["ablation"]
    assert default["mTN_percent"] == {"mean": 0, "within": 0}
    assert without["mTN_percent"]["mean"] == pytest.approx(
        100 * (without["mTN"] / default["mTN"] - 1)
    )
    assert without["mAP_change"]["mean"] < 0
    assert "± 0.0" in crosscam(line)
