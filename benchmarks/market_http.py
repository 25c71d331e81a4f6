"""Market-1501's images, sent over HTTP to new sites that nobody tells to fit.

One site gets the whole gallery, for the live protocol, and another the gallery without half of the
identities, for the open one. docs/market.md has the method.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow.compute as pc
import typer

from benchmarks.market_site import CLIENTS, FittedSite, fitted_site
from cluster.commands._output import print_table, progress
from cluster.commands._reports import print_open
from cluster.commands._site import BACKBONE_HELP, ModelsOption
from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.client.models import SearchRequest
from crosscam.evaluation import open_world
from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import Outcome, match_ranks, summarise
from crosscam.evaluation.open_world import Question, Shown, Way
from crosscam.evaluation.testbed import Testbed
from crosscam.ingest.embedding import embed_table
from crosscam.records.tables import read_table
from crosscam.records.validation import validate
from crosscam.site_model import SiteModel


def ask(
    site: FittedSite, data: Dataset, way: Way, questions: Sequence[Question], rounds: int
) -> list[list[Shown]]:
    """Send each question's image, and return what its first `rounds` rounds showed."""
    row_of = {name: row for row, name in enumerate(data.gallery["id"].to_pylist())}

    def search(question: Question) -> list[Shown]:
        image = data.queries["image"][question.query].as_py()
        settings = {
            name: datetime.fromtimestamp(value, UTC) if isinstance(value, float) else value
            for name, value in question.settings.items()
        }
        replies = [site.client.search(SearchRequest(image=image, budget=data.budget, **settings))]
        while len(replies) < rounds and not replies[-1].exhausted:
            replies.append(site.client.next_round(replies[-1]))
        site.client.close_search(replies[0].search_id)
        advance(1)
        for reply in replies:
            if reply.missing or reply.why_no_probability:
                raise RuntimeError(reply.why_no_probability or f"{reply.missing} did not answer")
        return [
            Shown(
                np.array([row_of[result.id] for result in reply.results], np.int64),
                np.array([result.probability for result in reply.results], np.float32),
                reply.remaining_probability,
                reply.likely_match_remains,
            )
            for reply in replies
        ]

    with ThreadPoolExecutor(CLIENTS) as pool, progress(str(way), len(questions)) as advance:
        return list(pool.map(search, questions))


def live(site: FittedSite, data: Dataset) -> None:
    """Print mTN, rank-1 and mAP. All rounds but the first run here, on the site's own vectors."""
    way = Way(placed=True, narrowed=False)
    questions = [each for each in open_world.questions(data, way) if len(each.matches)]
    began = time.perf_counter()
    searches = ask(site, data, way, questions, rounds=1)
    rate = len(questions) / (time.perf_counter() - began)

    photos = embed_table(validate(data.queries), load_backbone(site.folder.load().backbone))
    model = SiteModel.load(site.folder.model_file)
    testbed = Testbed(site.embedded(data.gallery), photos.strict(), model)
    asked, gallery = data.query_labels, data.gallery_labels
    outcomes, agreed = [], 0
    for question, (first,) in zip(questions, searches, strict=True):
        rest = testbed.advance(testbed.start(question.query, budget=data.budget)).rows
        agreed += np.array_equal(first.rows, rest[: data.budget])
        rows = np.concatenate([first.rows, rest[~np.isin(rest, first.rows)]])
        same = gallery.identity[rows] == asked.identity[question.query]
        elsewhere = gallery.camera[rows] != asked.camera[question.query]
        rounds = np.flatnonzero(same & elsewhere) // data.budget + 1
        outcomes.append(Outcome(rounds, match_ranks(same, elsewhere)))
    metrics = summarise(outcomes, data.budget)
    figures = (f"{figure:.2f}" for figure in (metrics.mTN, metrics.rank[1], metrics.mAP))
    print("\nThe live protocol")
    print_table(
        ["queries", "mTN", "rank-1", "mAP", "same first round in-process", "photos a second"],
        [[metrics.queries, *figures, agreed, f"{rate:.0f}"]],
    )


def open_protocol(site: FittedSite, data: Dataset) -> None:
    """Print how true the site's yes and no are, for each way of asking. All of it is over HTTP."""
    judged = []
    for way in open_world.WAYS:
        questions = open_world.questions(data, way)
        searches = ask(site, data, way, questions, open_world.ROUNDS)
        judged.append(open_world.judge(data, way, list(zip(questions, searches, strict=True))))
    print_open(judged)


def _earliest(data: Dataset, sightings: int) -> Dataset:
    gallery = data.gallery.sort_by("time").slice(0, sightings)
    queries = data.queries.filter(pc.field("time") <= gallery["time"][-1])
    return replace(data, gallery=gallery, queries=queries)


def main(
    market: Path,
    backbone: Annotated[str, typer.Option(help=BACKBONE_HELP)] = "0277",
    models: ModelsOption = None,
    queries: Annotated[
        int | None, typer.Option(min=0, help="Ask only so many, at random, in the live protocol.")
    ] = None,
    open_queries: Annotated[
        int | None, typer.Option(min=0, help="The same for the open one. 0 skips a protocol.")
    ] = None,
    sightings: Annotated[
        int | None, typer.Option(min=1, help="For a short trial: only the earliest so many.")
    ] = None,
) -> None:
    """Print the figures of the live and the open protocol."""
    settings, data = (
        BackboneConfig.parse(backbone, models),
        Dataset.of(read_table(market, images=True)),
    )
    data = _earliest(data, sightings) if sightings else data
    protocols = (live, data, queries), (open_protocol, open_world.half_absent(data), open_queries)
    for measure, whole, most in protocols:
        if most != 0:
            with fitted_site(whole.gallery, settings) as site:
                measure(site, whole.with_queries(most) if most else whole)


if __name__ == "__main__":
    typer.run(main)
