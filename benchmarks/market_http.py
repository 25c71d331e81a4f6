"""Market-1501's query images, sent over HTTP to a running site that holds its gallery.

Each query's first round comes from the site. The thousand or so rounds that follow run in this
process, on the vectors in the site's own galleries and with the site's model. docs/market.md has
the steps.
"""

import statistics
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import typer

from cluster.commands._connect import connect
from cluster.commands._output import print_table, progress
from crosscam.backbones import Backbone, load_backbone
from crosscam.client.models import SearchRequest
from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import Outcome, match_ranks, summarise
from crosscam.evaluation.testbed import Testbed
from crosscam.gallery.durable import DurableGallery
from crosscam.ingest.embedding import embed_table
from crosscam.records.tables import read_table
from crosscam.records.validation import validate
from crosscam.site_folder import SiteFolder
from crosscam.site_model import SiteModel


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


def main(
    market: Path,
    site: Path,
    queries: Annotated[int | None, typer.Option(help="Only so many, at random.")] = None,
) -> None:
    """Print the metrics of the site as it stands: with its model, or on appearance alone."""
    folder = SiteFolder(site)
    backbone = load_backbone(folder.load().backbone)
    model = SiteModel.load(folder.model_file) if folder.model_file.exists() else None
    shipped = Dataset.of(read_table(market, images=True))
    photos = (shipped.with_queries(queries) if queries else shipped).queries
    photos = embed_table(validate(photos), backbone).strict()
    data = Dataset(shipped.train, photos, stored_gallery(folder, backbone, shipped.gallery))
    testbed = Testbed(data.gallery, photos, model)
    row_of = {name: row for row, name in enumerate(data.gallery["id"].to_pylist())}
    asked, gallery, answerable = data.query_labels, data.gallery_labels, data.answerable()
    outcomes, seconds, agreed = [], [], 0
    with connect(site, None, None) as client, progress("Searching", len(answerable)) as advance:
        for query in answerable:
            (photo,) = photos.select(["image", "camera", "time"]).slice(query, 1).to_pylist()
            began = time.perf_counter()
            reply = client.search(SearchRequest(**photo, budget=data.budget, reason="benchmark"))
            seconds.append(time.perf_counter() - began)
            client.close_search(reply.search_id)
            first = [row_of[result.id] for result in reply.results]
            rest = testbed.advance(testbed.start(query, budget=data.budget)).rows
            agreed += first == rest[: data.budget].tolist()
            rows = np.concatenate([first, rest[~np.isin(rest, first)]]).astype(np.int64)
            same = gallery.identity[rows] == asked.identity[query]
            elsewhere = gallery.camera[rows] != asked.camera[query]
            rounds = np.flatnonzero(same & elsewhere) // data.budget + 1
            outcomes.append(Outcome(rounds, match_ranks(same, elsewhere)))
            advance(1)
    metrics = summarise(outcomes)
    figures = {
        "site model": model.version if model else "none",
        "gallery": len(data.gallery),
        "queries": metrics.queries,
        "mTN": f"{metrics.mTN:.2f}",
        "rank-1": f"{metrics.rank[1]:.2f}",
        "mAP": f"{metrics.mAP:.2f}",
        "same first round in-process": agreed,
        "median ms over HTTP": f"{1000 * statistics.median(seconds):.0f}",
    }
    print_table(list(figures), [list(figures.values())])


if __name__ == "__main__":
    typer.run(main)
