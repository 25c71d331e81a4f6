"""Search without pause for a long time, and watch the memory of the site's processes."""

import time
from contextlib import suppress

import numpy as np
import psutil
import typer

from benchmarks.site_under_load import DIMENSION, empty_site, plain_cameras, processes
from cluster.commands._output import print_table
from cluster.launch import LaunchedSite
from crosscam.monitoring.load import Load, LoadRun

JOBS = ("replica", "cloud", "camera", "other")
SAMPLES, ROWS = 120, 10


def measure(site: LaunchedSite) -> list[float]:
    """Return the resident MiB of each job, and the MiB of the cloud's files."""
    found, sizes = processes(site), dict.fromkeys((*JOBS, "files"), 0)
    for job in JOBS:
        for process in found[job]:
            with suppress(psutil.NoSuchProcess):
                sizes[job] += process.memory_info().rss
    for path in site.folder.cloud_dir.rglob("*"):
        with suppress(FileNotFoundError):
            sizes["files"] += path.stat().st_size
    return [size / 2**20 for size in sizes.values()]


def main(minutes: float = 20, think_s: float = 0.2, seed: int = 0) -> None:
    """Run on 8 cameras in 2 actors behind 2 replicas. One search in three is left to expire.

    Ingest ends after 3,000 sightings, so that any later growth is the searches'.
    """
    load = Load(
        2,
        sightings_per_s=50,
        waves=10,
        think_s=think_s,
        abandon=1 / 3,
        dimension=DIMENSION,
        seed=seed,
    )
    samples: list[list[float]] = []
    with (
        empty_site(plain_cameras(8), actors=2, search={"idle_expiry_s": 60}) as site,
        site.client() as client,
    ):
        work, started = LoadRun(client, load), time.monotonic()

        def sample() -> bool:
            minute = (time.monotonic() - started) / 60
            if minute >= (len(samples) + 1) * minutes / SAMPLES:
                samples.append([minute, work.report.totals["searches"], *measure(site)])
            return len(samples) == SAMPLES

        report = work.run(minutes * 60 + 60, done=sample)
    table = np.array(samples)
    late = table[len(table) // 2 :]
    slopes = 1000 * np.polyfit(late[:, 1], late[:, 2:], 1)[0]
    step = SAMPLES // ROWS
    rows = [[f"{value:.0f}" for value in row] for row in table[step - 1 :: step]]
    rows.append(["second half", "per 1,000", *(f"{slope:+.1f}" for slope in slopes)])
    print_table(["minute", "searches", *(f"{job} MiB" for job in JOBS), "cloud files MiB"], rows)
    print(f"{dict(report.totals)}; {report.repeated.total()} requests repeated")


if __name__ == "__main__":
    typer.run(main)
