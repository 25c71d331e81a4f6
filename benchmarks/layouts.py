"""Searches over HTTP with one actor for each camera, and at 1,000 packed cameras that ingest."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated

import typer

from benchmarks.report import Row, print_rows
from benchmarks.scenario import one_day
from benchmarks.site_under_load import processes
from benchmarks.stock import Stock
from benchmarks.timing import Questions, Timing
from cluster.launch import LaunchedSite
from crosscam.evaluation.dataset import split_of
from crosscam.simulation.network import Content, Simulation
from crosscam.simulation.scenario import Scenario

QUERIES = 100
PACKED = 1000
#: About 60 times the mean traffic of the simulated cameras.
INGEST_PER_S = 400
BATCH = 20


def main(
    actors: Annotated[
        list[int], typer.Option(help="Sizes to run with one actor for each camera; 0 for none.")
    ] = [128],  # noqa: B006
    packed: Annotated[bool, typer.Option(help="Run 1,000 packed cameras too.")] = True,
) -> None:
    for cameras in filter(None, actors):
        one_actor_each(cameras)
    if packed:
        while_ingesting()


def one_actor_each(cameras: int) -> None:
    stock = Stock(one_day(cameras))
    questions = Questions(stock.dataset, QUERIES)

    def run(**settings: object) -> tuple[Timing, Timing, float, float]:
        with stock.site(**settings) as site:
            start_s = time.time() - processes(site)["other"][0].create_time()
            placed, photo = questions.over_http(site), questions.over_http(site, placed=False)
            return placed, photo, start_s, gibibytes(site)

    *packed, packed_start_s, packed_memory = run()
    placed, photo, start_s, memory = run(cameras_per_actor=1)
    rows = [
        *compare("First round", placed, "packed", packed[0]),
        Row("  median ms", placed.median_ms, "a photo, which asks all", photo.median_ms),
        *compare("Photo alone", photo, "packed", packed[1]),
        Row("Seconds to start", start_s, "packed", packed_start_s),
        Row("GiB in all", memory, "packed", packed_memory),
    ]
    print_rows(
        f"{cameras} cameras with one actor each, {len(stock.dataset.gallery):,} sightings", rows
    )


def while_ingesting() -> None:
    stock = Stock(one_day(PACKED))
    questions = Questions(stock.dataset, QUERIES)
    try:
        with stock.site() as site:
            quiet = questions.over_http(site)
            with ingesting(site, stock.scenario) as stored:
                began = time.perf_counter()
                busy = questions.over_http(site)
                photo = questions.over_http(site, placed=False)
                rate = sum(stored) / (time.perf_counter() - began)
            memory = gibibytes(site)
    finally:
        stock.drop_galleries()
    rows = [
        *compare("First round", busy, "no ingest", quiet),
        Row("Photo alone: median ms", photo.median_ms, "camera and time known", busy.median_ms),
        Row("Sightings stored a second", rate, "offered", INGEST_PER_S),
    ]
    sightings = len(stock.dataset.gallery)
    print_rows(
        f"{PACKED:,} packed cameras that ingest, {sightings:,} sightings, {memory:.1f} GiB", rows
    )


@contextmanager
def ingesting(site: LaunchedSite, scenario: Scenario) -> Iterator[list[int]]:
    """Send the next hours' sightings, camera after camera, and list each batch's stored rows."""
    start, rows = scenario.start + 3600 * scenario.hours, 3 * BATCH * scenario.cameras
    later = replace(scenario, start=start, hours=3, sightings=rows, train_sightings=0, queries=0)
    batches = []
    for table in Simulation(later).camera_tables(Content.POOLED):
        new = split_of(table, "gallery").drop_columns(["id", "identity", "split"])
        batches += [new.slice(row, BATCH) for row in range(0, len(new), BATCH)]
    batches.sort(key=lambda batch: batch["time"][0].value)
    stored: list[int] = []
    done = threading.Event()

    def send() -> None:
        began = time.perf_counter()
        with site.client() as client:
            for batch in batches:
                if done.wait(began + sum(stored) / INGEST_PER_S - time.perf_counter()):
                    return
                stored.append(client.add_sightings(batch["camera"][0].as_py(), batch).stored)

    with ThreadPoolExecutor(1) as pool:
        sender = pool.submit(send)
        try:
            yield stored
        finally:
            done.set()
        sender.result()


def compare(measure: str, ours: Timing, peer: str, theirs: Timing) -> list[Row]:
    return [
        Row(f"{measure}: median ms", ours.median_ms, peer, theirs.median_ms),
        Row("  p95 ms", ours.p95_ms, peer, theirs.p95_ms),
        Row("  true matches", ours.matches, peer, theirs.matches),
    ]


def gibibytes(site: LaunchedSite) -> float:
    """Return the site's memory, with pages that processes share counted once."""
    every = [process for group in processes(site).values() for process in group]
    return sum(process.memory_full_info().pss for process in every) / 2**30


if __name__ == "__main__":
    typer.run(main)
