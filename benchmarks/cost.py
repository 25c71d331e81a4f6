"""What a search costs at 512 cameras and 2,000,000 sightings, counted rather than timed.

It runs the round loop in this process, beside asking all cameras and a Spatula-style policy.
"""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray

from benchmarks.report import Row, print_rows
from benchmarks.scenario import BUDGET, CITY
from benchmarks.spatula import Policy, Spatula
from benchmarks.stock import Stock
from benchmarks.timing import Questions
from cluster.commands._output import note
from crosscam.arrays import unit
from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import Outcome, match_ranks, summarise
from crosscam.evaluation.runner import Runner
from crosscam.evaluation.trials import Trial
from crosscam.records.schema import embeddings
from crosscam.records.tables import read_table
from crosscam.search.strategy import Strategy

WAVES = Trial(label="waves", budget=BUDGET)
ALL = Trial(label="asking all cameras", budget=BUDGET, strategy=Strategy(without={"waves"}))
DELIVERED = 0.95
#: An operator gives up here. Such a search counts with what it has scored by then.
MOST_ROUNDS = 100
POLICIES = [
    Policy(*settings)
    for settings in product((0.01, 0.03, 0.1, 0.2, 0.4), (1, 2, 3), (600, 7200, math.inf))
]


class Effort(NamedTuple):
    """One search, run until 95% of its true matches have come."""

    scored: int
    rounds: int
    done: bool


def main(
    queries: Annotated[int, typer.Option(help="Queries to run.")] = 200,
    market: Annotated[
        list[Path] | None,
        typer.Option(help="Market-1501 tables; by default, those in $CROSSCAM_TEST_DATA/data."),
    ] = None,
) -> None:
    city = Stock(CITY)
    questions = Questions(city.dataset, queries)
    runner = Runner(city.dataset, city.model)
    rows = [*waves(runner, questions.numbers), *scoring(runner, questions)]
    held = sum(gallery.index.nbytes for gallery in runner.testbed.cameras.galleries.values())
    rows.append(Row("Index: bytes a sighting", held / CITY.sightings, "the limit", 350, ("<=", 1)))
    if not market and (shared := os.environ.get("CROSSCAM_TEST_DATA")):
        market = sorted(Path(shared).glob("data/market1501-*.parquet"))
    rows += map(rounding, market or ())
    print_rows(f"{CITY.cameras} cameras, {CITY.sightings:,} sightings, {queries} queries", rows)
    if not market:
        print("The cost of int8 vectors in mAP was not measured: it needs --market.")


def waves(runner: Runner, queries: Sequence[int]) -> list[Row]:
    note("Waves, and asking all cameras")
    asked = [len(runner.start(WAVES, query).next_round().asked) for query in queries]
    ours, theirs = (
        summarise([runner.outcome(trial, query) for query in queries], BUDGET)
        for trial in (WAVES, ALL)
    )
    return [
        Row("Cameras asked in round 1: mean", np.mean(asked), "all", CITY.cameras, ("<=", 1 / 8)),
        Row("  the most", max(asked), "all", CITY.cameras),
        Row("mTN", ours.mTN, ALL.label, theirs.mTN, ("<=", 1.1)),
        Row("  true matches by round 2, %", ours.recall[1], ALL.label, theirs.recall[1]),
        Row("  true matches by round 10, %", ours.recall[9], ALL.label, theirs.recall[9]),
        Row("  mAP", ours.mAP, ALL.label, theirs.mAP),
    ]


def scoring(runner: Runner, questions: Questions) -> list[Row]:
    """Compare the sightings scored. Both sides have a truthful operator.

    The peer is tuned on these very queries, for the fewest sightings scored.
    """
    note("Sightings scored, and the Spatula-style policy")
    dataset, peer = runner.dataset, Spatula(runner.dataset)
    ours, theirs = [], {policy: [] for policy in POLICIES}
    for query, cosines in zip(
        questions.numbers, all_cosines(dataset, questions.vectors), strict=True
    ):
        matches = dataset.true_matches(query)
        ours.append(effort(our_rounds(runner, query), matches))
        for policy, efforts in theirs.items():
            efforts.append(
                effort(peer.rounds(query, cosines, policy, BUDGET, MOST_ROUNDS), matches)
            )

    def best(policies: Iterable[Policy]) -> Policy:
        return min(policies, key=lambda policy: sum(one.scored for one in theirs[policy]))

    rows = []
    for name, policy in (
        ("Spatula-style", best(policy for policy in POLICIES if policy.replay_s == math.inf)),
        ("the same, replaying outwards", best(POLICIES)),
    ):
        print(f"{name}: {policy}")
        a, b = (Effort(*np.transpose(efforts)) for efforts in (ours, theirs[policy]))
        rows += [
            Row("Scored until 95% came: mean", a.scored.mean(), name, b.scored.mean(), ("<=", 0.5)),
            Row("  median", np.median(a.scored), name, np.median(b.scored)),
            Row("  rounds", a.rounds.mean(), name, b.rounds.mean()),
            Row(
                f"  done in {MOST_ROUNDS} rounds, %", 100 * a.done.mean(), name, 100 * b.done.mean()
            ),
        ]
    return rows


def effort(rounds: Iterable[tuple[NDArray[np.int64], int]], matches: NDArray[np.int64]) -> Effort:
    delivered = 0
    for number, (rows, scored) in enumerate(rounds, 1):
        delivered += np.isin(rows, matches).sum()
        if (done := delivered >= DELIVERED * len(matches)) or number == MOST_ROUNDS:
            return Effort(scored, number, done)
    raise RuntimeError("the search ended with true matches undelivered")


def our_rounds(runner: Runner, query: int) -> Iterator[tuple[NDArray[np.int64], int]]:
    search = runner.start(WAVES, query)
    while len(rows := runner.testbed.advance(search, 1).rows):
        yield rows, search.state.cost.scored
        runner.answer(search, query, rows)


def all_cosines(dataset: Dataset, vectors: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    """Yield each of some unit vectors' exact cosines with the whole gallery."""
    parts = [dataset.gallery.slice(at, 50_000) for at in range(0, len(dataset.gallery), 50_000)]
    for at in range(0, len(vectors), 100):
        yield from np.hstack([vectors[at : at + 100] @ unit(embeddings(part)).T for part in parts])


def rounding(path: Path) -> Row:
    """Compare appearance's mAP on the cameras' int8 vectors with that on the table's own."""
    note(f"mAP on {path.name}")
    dataset = Dataset.of(read_table(path))
    runner, trial = Runner(dataset), Trial(label="", strategy=Strategy(name="appearance"))
    asked, gallery = dataset.query_labels, dataset.gallery_labels
    rounded, exact = [], []
    for query, cosines in enumerate(all_cosines(dataset, unit(embeddings(dataset.queries)))):
        if len(dataset.true_matches(query)):
            order = np.argsort(-cosines)
            same = gallery.identity[order] == asked.identity[query]
            ranks = match_ranks(same, gallery.camera[order] != asked.camera[query])
            exact.append(Outcome(ranks, ranks))
            rounded.append(runner.outcome(trial, query))
    ours, theirs = (summarise(outcomes, BUDGET).mAP for outcomes in (rounded, exact))
    return Row(f"mAP, int8, {path.stem}", ours, "float32", theirs, (">=", 1 - 0.2 / theirs))


if __name__ == "__main__":
    typer.run(main)
