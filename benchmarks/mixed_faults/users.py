"""A camera, an operator and an admin who erases, and a record of all that the site acknowledged."""

import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pyarrow as pa

from benchmarks.mixed_faults.machine import CAMERAS, DIMENSION, Machine
from crosscam.client.models import RoundReply, SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.client.wire import SightingRef
from crosscam.errors import CrosscamError, NotFoundError
from crosscam.records.schema import embedding_column, time_column

#: Sighting `n` of a camera has the id `n`, and is `n` seconds after this.
_START = 1_500_000_000
_BATCH, _OPEN_SEARCHES, _PAUSE_S = 5, 4, 0.15

Name = tuple[str, str]


@dataclass
class Acknowledged:
    """What must still be there, or gone. `condemned` also has the erasures that got no reply."""

    sightings: set[Name] = field(default_factory=set)
    erased: list[Name] = field(default_factory=list)
    condemned: set[Name] = field(default_factory=set)
    #: The verdicts of each search that is open.
    answers: dict[str, dict[Name, str]] = field(default_factory=dict)
    cases: set[str] = field(default_factory=set)
    #: Each entry's action, and the detail that tells it from others.
    audit: set[tuple[str, str]] = field(default_factory=set)
    totals: Counter[str] = field(default_factory=Counter)


class Users(ExitStack):
    """Each job runs on a thread. A request is tried once, and only its success counts."""

    def __init__(self, machine: Machine, seed: int) -> None:
        super().__init__()
        self.acknowledged = Acknowledged()
        self.harm: list[str] = []
        #: When each round began and ended, whether or not it failed.
        self.rounds: list[tuple[float, float]] = []
        self._machine = machine
        self._sent: Counter[str] = Counter()
        self._stopping = threading.Event()
        jobs = {"ingest": self._ingest, "search": self._search, "erase": self._erase}
        self._turns = {name: threading.Lock() for name in jobs}
        self._done_since: dict[str, float] = defaultdict(float)
        for name, job in jobs.items():
            step = partial(job, random.Random(f"{seed} {name}"))
            thread = threading.Thread(target=self._work, args=(name, step))
            thread.start()
            self.callback(thread.join)
        self.callback(self._stopping.set)

    def served_since(self, moment: float) -> bool:
        """Whether each job has done all of a step that began after `moment`."""
        return all(self._done_since[name] > moment for name in self._turns)

    @contextmanager
    def paused(self, *jobs: str) -> Iterator[None]:
        with ExitStack() as stack:
            for name in jobs or self._turns:
                stack.enter_context(self._turns[name])
            yield

    def _work(self, name: str, step: Callable[[], None]) -> None:
        while not self._stopping.wait(_PAUSE_S):
            with self._turns[name]:
                began = time.monotonic()
                try:
                    step()
                    self._done_since[name] = began
                except CrosscamError as error:
                    self.acknowledged.totals[f"refusals with {error.status}"] += 1
                except Exception as error:
                    self.harm.append(f"the {name} job failed: {error!r}")

    def _ingest(self, rng: random.Random) -> None:
        camera = rng.choice(CAMERAS)
        numbers = range(self._sent[camera], self._sent[camera] + _BATCH)
        self._sent[camera] += _BATCH
        if not self._machine.client.add_sightings(camera, _rows(numbers)).refused:
            self.acknowledged.sightings.update((camera, str(number)) for number in numbers)
            self.acknowledged.totals["sightings"] += _BATCH

    def _search(self, rng: random.Random) -> None:
        """Look for a sighting that was lately erased, and answer what comes."""
        client, known = self._machine.client, self.acknowledged
        while len(known.answers) > _OPEN_SEARCHES:
            del known.answers[search_id := next(iter(known.answers))]
            client.close_search(search_id)
        target = int(rng.choice(known.erased[-20:])[1]) if known.erased else 0
        request = SearchRequest(embedding=_vector(target).tolist())
        reply = self._round(partial(client.search, request))
        known.audit.add(("search", reply.search_id))
        known.answers[reply.search_id] = {}
        if not reply.results:
            return
        yes, no = reply.results[:1], reply.results[1:3]
        self._round(partial(client.next_round, reply, confirm=yes, reject=no))
        known.audit.add(("answer", reply.search_id))
        known.answers[reply.search_id] = {
            (each.camera, each.id): "confirmed" if each in yes else "rejected" for each in yes + no
        }
        known.totals["answers"] += len(yes + no)
        if rng.random() < 0.2:
            case_id = client.save_case(reply.search_id, "a case").case_id
            known.cases.add(case_id)
            known.audit.add(("save case", case_id))

    def _round(self, request: Callable[[], RoundReply]) -> RoundReply:
        erased, began = set(self.acknowledged.erased), time.monotonic()
        try:
            reply = request()
        finally:
            self.rounds.append((began, time.monotonic()))
        for name in erased.intersection((each.camera, each.id) for each in reply.results):
            self.harm.append(f"a round showed {name}, which was erased")
        self.acknowledged.totals["rounds"] += 1
        return reply

    def _erase(self, rng: random.Random) -> None:
        """Erase by id or by time, or else send an erased sighting again and ask for it."""
        client, known = self._machine.client, self.acknowledged
        if known.erased and rng.random() < 0.7:
            camera, name = rng.choice(known.erased[-20:])
            client.add_sightings(camera, _rows([int(name)]))
            with suppress(NotFoundError):
                client.sighting(camera, name)
                self.harm.append(f"the site showed {camera, name}, which was erased")
            return
        camera, reason = rng.choice(CAMERAS), f"{rng.getrandbits(64):x}"
        first = rng.randrange(self._sent[camera] + 1)
        names = [(camera, str(number)) for number in (first, first + 1)]
        if rng.random() < 0.5:
            refs = [SightingRef(camera=camera, id=name) for _, name in names]
            request = EraseRequest(sightings=refs, reason=reason)
        else:
            start, end = (datetime.fromtimestamp(_START + int(n), UTC) for _, n in names)
            request = EraseRequest(camera=camera, start=start, end=end, reason=reason)
        known.condemned.update(names)
        client.erase(request)
        known.erased += names
        known.audit.add(("erase", reason))
        known.totals["erasures"] += 1


def _vector(number: int) -> np.ndarray:
    return np.random.default_rng(number).normal(size=DIMENSION)


def _rows(numbers: Sequence[int]) -> pa.Table:
    return pa.table(
        {
            "id": [str(number) for number in numbers],
            "time": time_column(_START + np.array(numbers, float)),
            "embedding": embedding_column(np.array([_vector(number) for number in numbers])),
        }
    )
