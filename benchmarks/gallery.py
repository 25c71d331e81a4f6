"""Galleries: writing, opening, memory, rounds during changes, long searches and cold pages.

With no part named, it runs them all.
"""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pyarrow as pa
import typer
from threadpoolctl import threadpool_limits

from benchmarks import gallery_changes, gallery_rounds
from benchmarks.report import Row, print_rows
from benchmarks.scenario import CITY, one_day
from benchmarks.stock import CACHE, Stock
from crosscam.backbones import load_backbone
from crosscam.camera.camera import Camera
from crosscam.config import SiteConfig
from crosscam.records.schema import embedding_column, embeddings, seconds, time_column
from crosscam.site_folder import SiteFolder

BATCH = 1000
MOST_RESIDENT_BYTES = 100
#: Each checkout runs this with its own code, so it may use only what both have.
_OPEN = """
import ctypes, json, resource, sys, time
import psutil
from benchmarks.scenario import CITY, one_day
from benchmarks.stock import Stock
from crosscam.backbones import load_backbone
from crosscam.camera.camera import Camera
from crosscam.config import SiteConfig
from crosscam.search.local import LocalCameras
from crosscam.site_folder import SiteFolder

def resident():
    ctypes.CDLL(None).malloc_trim(0)
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared

resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
stock = Stock(one_day(int(sys.argv[1])) if int(sys.argv[1]) else CITY)
folder, model = SiteFolder(stock._kept("galleries-all", stock._write_galleries)), stock.model
settings = {"retention": "forever", "backbone": stock._backbone}
config = SiteConfig.model_validate(settings | {"cameras": dict.fromkeys(model.cameras)})
backbone = load_backbone(config.backbone)
before, began = resident(), time.perf_counter()
cameras = [Camera(name, folder, config, backbone) for name in config.cameras]
opened = time.perf_counter()
searchable = LocalCameras({camera.name: camera.gallery for camera in cameras}, model)
ready, count = time.perf_counter(), sum(len(camera.gallery.index) for camera in cameras)
print(json.dumps([opened - began, ready - began, (resident() - before) / count]))
for camera in cameras:
    camera.close()
"""


class Part(StrEnum):
    WRITE = "write"
    OPEN = "open"
    CHANGES = "changes"
    LONG = "long"
    COLD = "cold"


def main(
    parts: Annotated[list[Part] | None, typer.Argument()] = None,
    against: Annotated[
        Path | None,
        typer.Option(exists=True, resolve_path=True, help="A checkout to compare opening with."),
    ] = None,
    cameras: Annotated[int, typer.Option(help="Use one day of so many cameras, for a trial.")] = 0,
    cgroup: Annotated[
        Path | None,
        typer.Option(exists=True, help="An empty memory cgroup, in which to cap the memory."),
    ] = None,
) -> None:
    stock, parts = Stock(one_day(cameras) if cameras else CITY), parts or list(Part)
    threadpool_limits(1)  # As in an actor.
    if Part.WRITE in parts:
        writing(min(stock.scenario.cameras, 64), stock.scenario.sightings // stock.scenario.cameras)
    if Part.OPEN in parts:
        opening(stock, cameras, against)
    if Part.CHANGES in parts:
        gallery_changes.report(stock)
    if Part.LONG in parts:
        gallery_rounds.long_searches(stock)
    if Part.COLD in parts:
        gallery_rounds.cold_pages(stock, cgroup)


def writing(cameras: int, each: int) -> None:
    """Write the same batches to galleries, and to a plain SQLite table for each camera."""
    settings = {"retention": "forever", "backbone": f"precomputed:{CITY.dimension}"}
    names = [f"cam{number}" for number in range(cameras)]
    config = SiteConfig.model_validate(settings | {"cameras": dict.fromkeys(names)})
    rng, backbone = np.random.default_rng(0), load_backbone(config.backbone)
    vectors = embedding_column(rng.standard_normal((each, CITY.dimension), np.float32))
    ours = theirs = 0.0
    for name in names:
        ids = [f"{name}-{number}" for number in range(each)]
        times = time_column(1.7e9 + np.sort(rng.uniform(0, 604_800, each)))
        table = pa.table({"id": ids, "time": times, "embedding": vectors})
        with (
            TemporaryDirectory() as directory,
            closing(Camera(name, SiteFolder(Path(directory)), config, backbone)) as camera,
            closing(sqlite3.connect(Path(directory, name))) as db,
        ):
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "CREATE TABLE rows (id TEXT PRIMARY KEY, time REAL, vector BLOB)"
            )
            for start in range(0, each, BATCH):
                batch = table.slice(start, BATCH)
                columns = ids[start : start + BATCH], seconds(batch).tolist(), embeddings(batch)
                rows = list(zip(*columns, strict=True))
                began = time.perf_counter()
                camera.add(batch)
                between = time.perf_counter()
                with db:
                    db.executemany("INSERT INTO rows VALUES (?, ?, ?)", rows)
                ours, theirs = ours + between - began, theirs + time.perf_counter() - between
    total, peer = cameras * each, "SQLite, a row each"
    row = Row("Durable and searchable, a second", total / ours, peer, total / theirs)
    print_rows(f"Writing {total:,} sightings to {cameras} cameras", [row])


def opening(stock: Stock, cameras: int, against: Path | None) -> None:
    """Open every camera in one new process. A first turn, not counted, warms the page cache."""
    sides = [(Path(__file__).parents[1], CACHE), *([(against, CACHE / "other")] if against else [])]
    turns = [[_open_in(*side, cameras) for side in sides] for _ in range(3)]
    (opened, ready, resident), *others = np.mean(turns[1:], axis=0)
    measure = "Memory that must stay resident, bytes a sighting"
    rows = [Row(measure, resident, "the limit", MOST_RESIDENT_BYTES, ("<=", 1))]
    for other in others:
        rows += [
            Row("  bytes a sighting", resident, "the other checkout", other[2]),
            Row("Seconds to open", opened, "the other checkout", other[0], ("<=", 1 / 4)),
            Row("  and to take the model", ready, "the other checkout", other[1], ("<=", 1 / 4)),
        ]
    if not against:
        rows += [Row("Seconds to open", opened, "with the model", ready)]
    scenario = stock.scenario
    print_rows(f"Opening {scenario.sightings:,} sightings on {scenario.cameras} cameras", rows)


def _open_in(checkout: Path, cache: Path, cameras: int) -> list[float]:
    environment = os.environ | {"PYTHONPATH": str(checkout), "CROSSCAM_BENCH_CACHE": str(cache)}
    environment["OPENBLAS_NUM_THREADS"] = "1"
    command = [sys.executable, "-c", _OPEN, str(cameras)]
    printed = subprocess.check_output(command, cwd=checkout, env=environment, text=True)
    return json.loads(printed.splitlines()[-1])


if __name__ == "__main__":
    typer.run(main)
