"""Kill actors and replicas during ingest and search, then look for what was lost or doubled."""

import random
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field

import psutil
import pyarrow as pa
import typer

from benchmarks.site_under_load import DIMENSION, empty_site, plain_cameras, processes
from cluster.commands._output import print_table
from cluster.launch import LaunchedSite
from crosscam.client.client import Client
from crosscam.monitoring.load import Load, LoadRun, Report

#: Victims are drawn from this deck, shuffled anew when it runs out.
DECK = ("camera", "camera", "camera", "replica", "cloud")
#: A request that takes this long, its repeats included, counts as hung.
HUNG_S = 60.0


@dataclass
class Killer:
    """Strikes at a random moment once a batch and a round have gone through since the last kill."""

    site: LaunchedSite
    report: Report
    rng: random.Random
    wanted: int
    kills: Counter[str] = field(default_factory=Counter)
    _deck: list[str] = field(default_factory=list)
    _at_kill: tuple[int, int] = (0, 0)

    def step(self) -> bool:
        """Perhaps kill one process. Return whether the site has got over the last kill of all."""
        if not all(now > then for now, then in zip(self._work(), self._at_kill, strict=True)):
            return False
        if self.kills.total() == self.wanted:
            return True
        self._deck = self._deck or self.rng.sample(DECK, len(DECK))
        victims = processes(self.site)[self._deck[-1]]
        if victims and self.rng.random() < 0.5:
            with suppress(psutil.NoSuchProcess):
                self.rng.choice(victims).kill()
                self.kills[self._deck.pop()] += 1
                self._at_kill = self._work()
        return False

    def _work(self) -> tuple[int, int]:
        return self.report.totals["sightings"], self.report.totals["rounds"]


@dataclass(frozen=True)
class Damage:
    """What a run did, and what was wrong afterwards."""

    kills: Counter[str]
    report: Report
    lost: int
    stored_twice: int
    #: How far the galleries in memory are from the acknowledged counts.
    miscounted: int

    @property
    def harmless(self) -> bool:
        faults = self.lost, self.stored_twice, self.miscounted, self.report.totals["crops_twice"]
        return not any(faults) and self.report.longest_wait_s < HUNG_S


def run(site: LaunchedSite, kills: int, seed: int) -> Damage:
    """Kill with SIGKILL while simulated cameras and operators work. The site may hold data."""
    acknowledged: set[tuple[str, str]] = set()

    def note(camera: str, batch: pa.Table) -> None:
        acknowledged.update((camera, name) for name in batch["id"].to_pylist())

    load = Load(operators=3, sightings_per_s=200, think_s=0.05, dimension=DIMENSION, seed=seed)
    with Client(site.url, site.token, timeout_s=HUNG_S, retries=0) as client:
        before = _sizes(site)
        work = LoadRun(client, load, note)
        killer = Killer(site, work.report, random.Random(seed), kills)
        report = work.run(HUNG_S * (kills + 1), done=killer.step)
    grown = _sizes(site)
    grown.subtract(before + report.sightings)
    on_disk = Counter[tuple[str, str]]()
    for camera in before:
        with closing(sqlite3.connect(site.folder.gallery_file(camera))) as gallery:
            on_disk.update(
                (camera, name) for (name,) in gallery.execute("SELECT id FROM sightings")
            )
    return Damage(
        killer.kills,
        report,
        lost=len(acknowledged - on_disk.keys()),
        stored_twice=on_disk.total() - len(on_disk),
        miscounted=sum(map(abs, grown.values())),
    )


def _sizes(site: LaunchedSite) -> Counter[str]:
    """Return the size of each gallery, once every camera is up."""
    deadline = time.monotonic() + HUNG_S
    with Client(site.url, site.token, retries=12) as client:
        while time.monotonic() < deadline:
            cameras = client.cameras()
            if all(camera.healthy for camera in cameras):
                return Counter({camera.name: camera.sightings or 0 for camera in cameras})
            time.sleep(0.25)
    raise TimeoutError("a camera has not come back")


def main(kills: int = 100, seed: int = 0) -> None:
    """Run on 8 cameras in 4 actors behind 2 replicas, and exit 1 if any harm was done."""
    with empty_site(plain_cameras(8), actors=4) as site:
        damage = run(site, kills, seed)
    report = damage.report
    figures = {
        **{f"kills: {job}": count for job, count in sorted(damage.kills.items())},
        "sightings acknowledged": report.sightings.total(),
        "sightings lost": damage.lost,
        "sightings stored twice": damage.stored_twice,
        "sightings miscounted in memory": damage.miscounted,
        "searches": report.totals["searches"],
        "rounds": report.totals["rounds"],
        "rounds that a camera missed": report.totals["incomplete_rounds"],
        "crops sent twice in a search": report.totals["crops_twice"],
        "requests repeated": report.repeated.total(),
        "longest wait for a request, s": round(report.longest_wait_s, 1),
    }
    print_table(["Figure", "Value"], figures.items())
    raise typer.Exit(0 if damage.harmless and damage.kills.total() == kills else 1)
