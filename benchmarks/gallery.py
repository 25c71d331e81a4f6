"""Writing and reopening 2,000,000 sightings, against a plain SQLite table for each camera."""

import sqlite3
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import pyarrow as pa
import typer

from benchmarks.report import Row, print_rows
from crosscam.backbones import load_backbone
from crosscam.camera.camera import Camera
from crosscam.camera.host import CameraHost
from crosscam.camera.roster import Roster
from crosscam.config import SiteConfig
from crosscam.records.schema import embedding_column, embeddings, seconds, time_column
from crosscam.site_folder import SiteFolder

DIMENSION = 256
BATCH = 1000


def main(cameras: int = 512, sightings: int = 2_000_000) -> None:
    names = [f"cam{number}" for number in range(cameras)]
    config = SiteConfig.model_validate(
        {
            "retention": "forever",
            "backbone": f"precomputed:{DIMENSION}",
            "cameras": dict.fromkeys(names),
        }
    )
    each = sightings // cameras
    total = each * cameras
    with TemporaryDirectory() as directory:
        folder = SiteFolder(Path(directory))
        written, bare_written = write(folder, config, each)
        # A new process for each, so that neither reuses memory that the other has freed.
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
            opened, memory = apart.submit(reopen, folder, config).result()
            bare_opened, bare_memory = apart.submit(reopen_bare, folder, config).result()
    peer = "a row each, float32"
    print_rows(
        f"{total:,} sightings of {DIMENSION} numbers on {cameras} cameras, in one process",
        [
            Row("Durable and searchable, a second", total / written, peer, total / bare_written),
            Row("Seconds to reopen", opened, peer, bare_opened),
            Row("Bytes of memory a sighting", memory / total, peer, bare_memory / total),
        ],
    )


def write(folder: SiteFolder, config: SiteConfig, each: int) -> tuple[float, float]:
    """Return the seconds that the galleries and the plain tables took, for the same batches."""
    rng, backbone = np.random.default_rng(0), load_backbone(config.backbone)
    vectors = embedding_column(rng.standard_normal((each, DIMENSION), np.float32))
    ours = theirs = 0.0
    for name in config.cameras:
        ids = [f"{name}-{number}" for number in range(each)]
        times = time_column(1.7e9 + np.sort(rng.uniform(0, 604_800, each)))
        table = pa.table({"id": ids, "time": times, "embedding": vectors})
        with (
            closing(Camera(name, folder, config, backbone)) as camera,
            closing(sqlite3.connect(folder.path / name)) as db,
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
    return ours, theirs


def reopen(folder: SiteFolder, config: SiteConfig) -> tuple[float, int]:
    began, before = time.perf_counter(), psutil.Process().memory_info().rss
    host = CameraHost("all", fetch_model=bytes)
    host.configure(Roster(folder, config, {"all": tuple(config.cameras)}))
    assert all(camera.sightings for camera in host.status(list(config.cameras)))
    return time.perf_counter() - began, psutil.Process().memory_info().rss - before


def reopen_bare(folder: SiteFolder, config: SiteConfig) -> tuple[float, int]:
    began, before = time.perf_counter(), psutil.Process().memory_info().rss
    held = []
    for name in config.cameras:
        with closing(sqlite3.connect(folder.path / name)) as db:
            times, vectors = zip(*db.execute("SELECT time, vector FROM rows"), strict=True)
        held.append((np.array(times), np.frombuffer(b"".join(vectors), np.float32)))
    return time.perf_counter() - began, psutil.Process().memory_info().rss - before


if __name__ == "__main__":
    typer.run(main)
