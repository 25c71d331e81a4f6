"""Simulated cameras and operators at work on a running site, and a count of all that they did."""

import random
import secrets
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from typing import NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from crosscam.client.client import Client
from crosscam.client.models import RoundReply, SearchRequest
from crosscam.errors import CrosscamError, InputError, NotFoundError, UnavailableError
from crosscam.simulation.network import Content, Simulation
from crosscam.simulation.scenario import Scenario

Value = TypeVar("Value")

WAVE_SIGHTINGS, WAVE_QUERIES, WAVE_HOURS = 300, 10, 0.25
MOST_ROUNDS = 6
#: How long a request is repeated while the site is busy or away.
PATIENCE_S = 90.0


@dataclass(frozen=True)
class Load:
    """How hard to work the site.

    Attributes:
        think_s: An operator's pause before each request.
        waves: Stop ingesting after this many crowds of `WAVE_SIGHTINGS`. None never stops.
        abandon: The share of searches that are left open, to expire.
        dimension: Send synthetic embeddings of this length. None sends drawn crops.
    """

    operators: int = 2
    sightings_per_s: float = 20.0
    think_s: float = 0.5
    waves: int | None = None
    abandon: float = 0.0
    dimension: int | None = None
    seed: int = field(default_factory=lambda: secrets.randbits(32))


@dataclass
class Report:
    """What the site acknowledged. `totals` has the figures that the metrics also hold."""

    totals: Counter[str] = field(default_factory=Counter)
    sightings: Counter[str] = field(default_factory=Counter)
    uploads: Counter[str] = field(default_factory=Counter)
    #: Requests that were refused or lost and then repeated, by status.
    repeated: Counter[int] = field(default_factory=Counter)
    #: The longest that one request took, its repeats included.
    longest_wait_s: float = 0.0


class _Target(NamedTuple):
    request: SearchRequest
    matches: set[str]


class LoadRun:
    """One run. `on_stored(camera, table)` hears of each batch once it is acknowledged."""

    def __init__(
        self,
        client: Client,
        load: Load,
        on_stored: Callable[[str, pa.Table], None] = lambda camera, table: None,
    ) -> None:
        self.report = Report()
        self._client, self._load, self._on_stored = client, load, on_stored
        self._cameras = [camera.name for camera in client.cameras()]
        if len(self._cameras) < 2:
            raise InputError("simulated walkers need a site with two cameras or more")
        self._targets: deque[_Target] = deque(maxlen=10 * WAVE_QUERIES)
        self._stopping = threading.Event()
        self._lock = threading.Lock()

    def run(self, seconds: float, done: Callable[[], bool] = lambda: False) -> Report:
        """Work for `seconds`, or until `done()`, which is asked four times a second."""
        deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(1 + self._load.operators) as pool:
            futures = [pool.submit(self._operate, n) for n in range(self._load.operators)]
            futures.append(pool.submit(self._ingest))
            for future in futures:
                future.add_done_callback(lambda _: self._stopping.set())
            try:
                while not (self._stopping.wait(0.25) or done() or time.monotonic() > deadline):
                    pass
            finally:
                self._stopping.set()
        for future in futures:
            future.result()
        return self.report

    def _ingest(self) -> None:
        due = time.monotonic()
        for wave in islice(count(), self._load.waves):
            queries, matches = [], dict[str, set[str]]()
            for camera, table in self._wave(wave):
                is_query = pc.equal(table["split"], "query")
                queries += [{**row, "camera": camera} for row in table.filter(is_query).to_pylist()]
                batch = table.filter(pc.invert(is_query))
                if self.report.sightings and self._stopping.wait(due - time.monotonic()):
                    return
                due = max(due, time.monotonic() - 1) + len(batch) / self._load.sightings_per_s
                self._store(camera, batch.drop_columns(["identity", "split"]))
                for row in batch.select(["id", "identity"]).to_pylist():
                    matches.setdefault(row["identity"], set()).add(row["id"])
            self._targets.extend(self._target(row, matches[row["identity"]]) for row in queries)
        self._stopping.wait()

    def _wave(self, wave: int) -> Iterator[tuple[str, pa.Table]]:
        """Yield the sightings of a new crowd, which walked in the last hour, camera by camera."""
        scenario = Scenario(
            cameras=len(self._cameras),
            sightings=WAVE_SIGHTINGS,
            hours=WAVE_HOURS,
            train_sightings=0,
            queries=WAVE_QUERIES,
            seed=self._load.seed * 2**20 + wave,
            start=time.time() - 3600,
            dimension=self._load.dimension or 2,
        )
        content = Content.POOLED if self._load.dimension else Content.CROPS
        tables = Simulation(scenario).camera_tables(content)
        for camera, table in zip(self._cameras, tables, strict=True):
            if len(table):
                ids = [f"load-{scenario.seed:x}-{name}" for name in table["id"].to_pylist()]
                yield camera, table.drop_columns(["id", "camera"]).append_column("id", [ids])

    def _store(self, camera: str, batch: pa.Table) -> None:
        if len(batch):
            reply = self._insist(partial(self._client.add_sightings, camera, batch))
            if reply.refused:
                raise InputError(f"the site refused a sighting: {reply.refused[0].reason}")
            with self._lock:
                self.report.sightings[camera] += len(batch)
                self.report.totals["sightings"] += len(batch)
            self._on_stored(camera, batch)

    def _target(self, row: dict, matches: set[str]) -> _Target:
        source = "embedding" if self._load.dimension else "image"
        known = {name: row[name] for name in (source, "camera", "time")}
        return _Target(SearchRequest(**known, reason="crosscam load"), matches)

    def _operate(self, operator: int) -> None:
        rng = random.Random(f"{self._load.seed} {operator}")
        while not self._stopping.wait(self._load.think_s if self._targets else 0.1):
            if self._targets:
                search_id = self._search(rng.choice(self._targets))
                if rng.random() >= self._load.abandon:
                    with suppress(NotFoundError):  # A repeat of a close that did get through.
                        self._insist(partial(self._client.close_search, search_id))

    def _search(self, target: _Target) -> str:
        """Answer each round truthfully, up to the round that follows the first match."""
        reply = self._insist(partial(self._client.search, target.request))
        seen: set[tuple[str, str]] = set()
        self._count_round(reply, seen)
        found = False
        while not (found or reply.exhausted or reply.round >= MOST_ROUNDS):
            if self._stopping.wait(self._load.think_s):
                break
            confirm = [result for result in reply.results if result.id in target.matches]
            reject = [result for result in reply.results if result.id not in target.matches]
            answer = partial(self._client.next_round, reply, confirm=confirm, reject=reject)
            reply = self._insist(answer)
            self._count_round(reply, seen)
            found = bool(confirm)
        with self._lock:
            self.report.totals.update(
                searches=1,
                bytes_up=reply.cost.bytes_up,
                bytes_down=reply.cost.bytes_down,
                found=int(found),
                rounds_to_find=found * (reply.round - 1),
            )
        return reply.search_id

    def _count_round(self, reply: RoundReply, seen: set[tuple[str, str]]) -> None:
        expected = len(seen) + len(reply.results)
        seen.update((result.camera, result.id) for result in reply.results)
        with self._lock:
            self.report.uploads.update(result.camera for result in reply.results)
            self.report.totals.update(
                rounds=1,
                crops=len(reply.results),
                crops_twice=expected - len(seen),
                incomplete_rounds=int(bool(reply.missing)),
            )

    def _insist(self, request: Callable[[], Value]) -> Value:
        started = time.monotonic()
        while True:
            try:
                return request()
            except CrosscamError as error:
                passing = isinstance(error, UnavailableError) or error.status == 429
                if not passing or time.monotonic() - started > PATIENCE_S:
                    raise
                with self._lock:
                    self.report.repeated[error.status] += 1
                time.sleep(0.25)
            finally:
                with self._lock:
                    waited_s = time.monotonic() - started
                    self.report.longest_wait_s = max(self.report.longest_wait_s, waited_s)
