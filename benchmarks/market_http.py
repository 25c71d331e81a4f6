"""Market-1501's query images, sent over HTTP to a running site that holds its gallery.

Each query's first round comes from the site. The thousand or so rounds that follow run in this
process, on the vectors in the site's own galleries and with the site's model. docs/market.md has
the steps.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import typer

from cluster.commands._connect import Target
from cluster.commands._output import print_table, progress
from crosscam.backbones import Backbone, load_backbone
from crosscam.client.client import Client
from crosscam.client.models import SearchRequest
from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import Outcome, match_ranks, summarise
from crosscam.evaluation.testbed import Testbed
from crosscam.gallery.durable import DurableGallery
from crosscam.ingest.embedding import embed_table
from crosscam.records.tables import read_table
from crosscam.records.validation import validate
from crosscam.search.strategy import Strategy, StrategyName
from crosscam.site_folder import SiteFolder
from crosscam.site_model import SiteModel

CLIENTS = 4
STRATEGIES: tuple[StrategyName, ...] = ("appearance", "default")


def stored_gallery(folder: SiteFolder, backbone: Backbone, labelled: pa.Table) -> pa.Table:
    """Return the site's sightings, with the data set's identities, which a site never holds."""
    parts = []
    for name in folder.load().cameras:
        path = folder.gallery_file(name)
        gallery = DurableGallery(name, path, backbone.fingerprint, backbone.dimension, 0.0)
        parts.append(gallery.sample(len(gallery.index)))
        gallery.close()
    stored = pa.concat_tables(parts)
    rows = pc.index_in(stored["id"], labelled["id"].combine_chunks())
    if rows.null_count or len(stored) != len(labelled):
        raise typer.BadParameter("the site must hold the data set's gallery and nothing else")
    return stored.append_column("identity", labelled["identity"].take(rows))


def first_rounds(client: Client, data: Dataset, strategy: StrategyName) -> list[list[int]]:
    """Send every query's image, and return the gallery's rows that each first round brings."""
    row_of = {name: row for row, name in enumerate(data.gallery["id"].to_pylist())}
    photos = data.queries.select(["image", "camera", "time"]).to_pylist()
    with ThreadPoolExecutor(CLIENTS) as pool, progress(strategy, len(photos)) as advance:

        def search(photo: dict[str, Any]) -> list[int]:
            request = SearchRequest(**photo, strategy=strategy, budget=data.budget)
            reply = client.search(request)
            client.close_search(reply.search_id)
            advance(1)
            return [row_of[result.id] for result in reply.results]

        return list(pool.map(search, photos))


def measure(client: Client, data: Dataset, testbed: Testbed, name: StrategyName) -> list[object]:
    """Return one strategy's row of the table."""
    began = time.perf_counter()
    firsts = first_rounds(client, data, name)
    rate = len(firsts) / (time.perf_counter() - began)
    asked, gallery = data.query_labels, data.gallery_labels
    outcomes, agreed = [], 0
    for query in data.answerable():
        first = firsts[query]
        search = testbed.start(query, budget=data.budget, strategy=Strategy(name=name))
        rest = testbed.advance(search).rows
        agreed += first == rest[: data.budget].tolist()
        rows = np.concatenate([first, rest[~np.isin(rest, first)]]).astype(np.int64)
        same = gallery.identity[rows] == asked.identity[query]
        elsewhere = gallery.camera[rows] != asked.camera[query]
        rounds = np.flatnonzero(same & elsewhere) // data.budget + 1
        outcomes.append(Outcome(rounds, match_ranks(same, elsewhere)))
    metrics = summarise(outcomes, data.budget)
    figures = (metrics.mTN, metrics.rank[1], metrics.mAP)
    return [name, metrics.queries, *(f"{figure:.2f}" for figure in figures), agreed, f"{rate:.0f}"]


def main(
    market: Path,
    site: Path,
    queries: Annotated[int | None, typer.Option(help="Only so many, at random.")] = None,
) -> None:
    """Print the metrics of appearance alone, and of the default strategy with the site's model."""
    folder = SiteFolder(site)
    backbone, model = load_backbone(folder.load().backbone), SiteModel.load(folder.model_file)
    shipped = Dataset.of(read_table(market, images=True))
    gallery = stored_gallery(folder, backbone, shipped.gallery)
    photos = (shipped.with_queries(queries) if queries else shipped).queries
    data = Dataset(shipped.train, embed_table(validate(photos), backbone).strict(), gallery)
    testbed = Testbed(gallery, data.queries, model)
    with Target(site).connect() as client:
        rows = [measure(client, data, testbed, name) for name in STRATEGIES]
    headers = ["mTN", "rank-1", "mAP", "same first round in-process", "photos a second"]
    print_table(["strategy", "queries", *headers], rows)


if __name__ == "__main__":
    typer.run(main)
