"""Market-1501's tables, judged by a scorer that was written apart from the product."""

import runpy

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from cluster.cli import main
from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import summarise
from crosscam.evaluation.runner import Runner
from crosscam.evaluation.trials import Trial
from crosscam.records.tables import read_table
from crosscam.search.strategy import Strategy
from crosscam.site_model import SiteModel


def crosscam(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    assert ended.value.code == 0


@pytest.fixture(scope="module")
def market(shared, tmp_path_factory):
    """A folder with 150 of the queries, the whole gallery, and a model from `crosscam fit`."""
    folder = tmp_path_factory.mktemp("market")
    path = shared / "data" / "market1501-strong.parquet"
    dataset = Dataset.of(read_table(path)).with_queries(150)
    for name, table in (("queries", dataset.queries), ("gallery", dataset.gallery)):
        pq.write_table(table.drop_columns(["identity", "split"]), folder / f"{name}.parquet")
    crosscam("fit", path, "--out", folder / "model")
    return folder, dataset


@pytest.fixture(scope="module")
def scored(shared, market):
    """The scorer's verdict on `crosscam replay`, by strategy."""
    folder, dataset = market
    score = runpy.run_path(str(shared / "score.py"))["score"]
    truth, verdicts = pa.concat_tables([dataset.queries, dataset.gallery]), {}
    for strategy in ("default", "appearance", "pattern-ce", "oc+oe"):
        crosscam(
            *("replay", "--model", folder / "model", "--strategy", strategy),
            *("--gallery", folder / "gallery.parquet", "--queries", folder / "queries.parquet"),
            *("--out", folder / "uploads.parquet"),
        )
        uploads = pq.read_table(folder / "uploads.parquet")
        assert pc.max(uploads["rank"]).as_py() == len(dataset.gallery)
        verdicts[strategy] = score(truth, uploads)
    return verdicts


def test_the_default_clearly_beats_appearance_alone(scored):
    default, appearance = scored["default"], scored["appearance"]
    assert default["mAP"] > appearance["mAP"] + 4
    assert default["mTN"] < 0.8 * appearance["mTN"]


def test_our_metrics_equal_the_scorers(market, scored):
    folder, dataset = market
    runner = Runner(dataset, SiteModel.load(folder / "model"))
    for name, theirs in scored.items():
        trial = Trial(label=name, strategy=Strategy(name=name))
        outcomes = [runner.outcome(trial, query) for query in dataset.answerable()]
        ours = summarise(outcomes, dataset.budget)
        assert (ours.queries, round(ours.mTN, 3)) == (theirs["queries"], theirs["mTN"])
        if trial.strategy.split == "bids":
            assert (round(ours.rank[1], 2), round(ours.mAP, 2)) == (theirs["rank1"], theirs["mAP"])
