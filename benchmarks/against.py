"""First rounds over HTTP beside FAISS flat and, if one is named, beside another checkout.

A shared machine's speed drifts, so they take turns, and the medians are compared.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated, NamedTuple

import faiss
import numpy as np
import typer

from benchmarks.report import Row, print_rows
from benchmarks.scenario import CITY
from benchmarks.stock import CACHE, Stock
from benchmarks.timing import Questions, Timing, fill

CLIENTS = 8
#: Each checkout runs this with its own code, so it may use only what both have.
_TURN = """
import dataclasses, json, sys, time
from benchmarks.scenario import CITY, one_day
from benchmarks.site_under_load import processes
from benchmarks.stock import Stock
from benchmarks.timing import Questions
actors, queries, clients = map(int, sys.argv[1:])
stock = Stock(one_day(actors) if actors else CITY)
questions = Questions(stock.dataset, queries)
with stock.site(**({"cameras_per_actor": 1} if actors else {})) as site:
    start_s = time.time() - processes(site)["other"][0].create_time()
    timings = [questions.over_http(site), questions.over_http(site, placed=False)]
    timings.append(timings[0] if actors else questions.over_http(site, clients=clients))
print(json.dumps([start_s, *map(dataclasses.astuple, timings)]))
"""


class Turn(NamedTuple):
    start_s: float
    placed: Timing
    photo: Timing
    busy: Timing

    @classmethod
    def of(cls, checkout: Path, cache: Path, queries: int, actors: int = 0) -> "Turn":
        """Time the city, or a day of so many cameras with an actor each."""
        environment = os.environ | {"PYTHONPATH": str(checkout), "CROSSCAM_BENCH_CACHE": str(cache)}
        command = [sys.executable, "-c", _TURN, *map(str, (actors, queries, CLIENTS))]
        printed = subprocess.check_output(command, cwd=checkout, env=environment, text=True)
        start_s, *timings = json.loads(printed.splitlines()[-1])
        return cls(start_s, *(Timing(*each) for each in timings))

    @classmethod
    def median(cls, turns: list["Turn"]) -> "Turn":
        starts, *timings = zip(*turns, strict=True)
        return cls(float(np.median(starts)), *map(Timing.median, timings))


def main(
    other: Annotated[
        Path | None, typer.Argument(exists=True, file_okay=False, resolve_path=True)
    ] = None,
    queries: int = 150,
    turns: Annotated[int, typer.Option(help="Turns on the city; 0 for none.")] = 3,
    actors: Annotated[int, typer.Option(help="Cameras with an actor each; 0 for none.")] = 200,
) -> None:
    """Each checkout fits its own model and keeps its own galleries."""
    sides = [(Path(__file__).parents[1], CACHE), *([(other, CACHE / "other")] if other else [])]
    if turns:
        flats, runs = [], [list[Turn]() for _ in sides]
        for _ in range(turns):
            flats.append(flat_scan(queries))
            for side, own in zip(sides, runs, strict=True):
                own.append(Turn.of(*side, queries))
        ours, *theirs = map(Turn.median, runs)
        rows = beside_faiss(ours, Timing.median(flats))
        for each in theirs:
            rows += beside_other(ours, each)
            rows.append(Row("Searches a second", ours.busy.per_s, "the other", each.busy.per_s))
        print_rows(f"{CITY.cameras} packed cameras, {CITY.sightings:,} sightings", rows)
    if actors and other:
        ours, each = (Turn.of(*side, queries // 8, actors) for side in sides)
        print_rows(f"{actors} cameras with an actor each", beside_other(ours, each))


def flat_scan(queries: int) -> Timing:
    dataset = Stock(CITY).dataset
    index = fill(faiss.IndexFlatIP(CITY.dimension), dataset.gallery)
    return Questions(dataset, queries).from_index(index)


def beside_faiss(ours: Turn, flat: Timing) -> list[Row]:
    peer = "FAISS flat"
    return [
        Row("First round: median ms", ours.placed.median_ms, peer, flat.median_ms),
        Row("  p95 ms", ours.placed.p95_ms, f"{peer}, median", flat.median_ms),
        Row("  true matches", ours.placed.matches, peer, flat.matches),
        Row("Photo alone: median ms", ours.photo.median_ms, peer, flat.median_ms),
        Row(f"Searches a second, {CLIENTS} clients", ours.busy.per_s, peer, flat.per_s),
    ]


def beside_other(ours: Turn, theirs: Turn) -> list[Row]:
    peer = "the other"
    rows = [Row("Seconds to start", ours.start_s, peer, theirs.start_s)]
    for measure, our, their in (
        ("First round", ours.placed, theirs.placed),
        ("Photo alone", ours.photo, theirs.photo),
    ):
        rows.append(Row(f"{measure}: median ms", our.median_ms, peer, their.median_ms))
        rows.append(Row("  p95 ms", our.p95_ms, peer, their.p95_ms))
        rows.append(Row("  true matches", our.matches, peer, their.matches))
    return rows


if __name__ == "__main__":
    typer.run(main)
