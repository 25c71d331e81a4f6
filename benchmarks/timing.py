"""First rounds, timed: over HTTP, and from a central FAISS index."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.scenario import BUDGET
from cluster.commands._output import note
from cluster.launch import LaunchedSite
from crosscam.client.models import RoundReply, SearchRequest
from crosscam.evaluation.dataset import Dataset
from crosscam.records.schema import embeddings

WARM_UP = 10


@dataclass(frozen=True)
class Timing:
    """The times of some first rounds, and the mean count of true matches in one."""

    median_ms: float
    p95_ms: float
    per_s: float
    matches: float

    @classmethod
    def median(cls, runs: Sequence["Timing"]) -> "Timing":
        return cls(*np.median([astuple(run) for run in runs], axis=0))


class Questions:
    """The first `count` of a data set's queries, in a fixed random order, and their answers."""

    def __init__(self, dataset: Dataset, count: int):
        self.numbers = np.random.default_rng(0).permutation(dataset.answerable())[:count].tolist()
        queries = dataset.queries.take(self.numbers)
        self.vectors = embeddings(queries)
        self._rows = queries.to_pylist()
        self._match_rows = [dataset.true_matches(number) for number in self.numbers]
        ids = dataset.gallery["id"].combine_chunks()
        self.match_ids = [set(ids.take(rows).to_pylist()) for rows in self._match_rows]
        #: The true matches, and the target's sightings on the query's own camera.
        self.target_ids = [set(ids.take(dataset.sightings_of(n)).to_pylist()) for n in self.numbers]

    def __len__(self) -> int:
        return len(self.numbers)

    def request(self, question: int, placed: bool = True) -> SearchRequest:
        row = self._rows[question]
        place = {"camera": row["camera"], "time": row["time"]} if placed else {}
        return SearchRequest(embedding=row["embedding"], budget=BUDGET, **place)

    def matches_in(self, question: int, reply: RoundReply) -> int:
        return len(self.match_ids[question].intersection(result.id for result in reply.results))

    def over_http(self, site: LaunchedSite, placed: bool = True, clients: int = 1) -> Timing:
        """Time first rounds, from sending the request to holding the decoded crops."""
        requests = [self.request(question, placed) for question in range(len(self))]
        with site.client() as client:

            def ask(question: int) -> int:
                reply = client.search(requests[question])
                if reply.missing or not all(result.image for result in reply.results):
                    raise RuntimeError(f"an incomplete round; missing cameras: {reply.missing}")
                return self.matches_in(question, reply)

            return _timed(ask, len(self), clients)

    def from_index(self, index: Any) -> Timing:
        """Time a FAISS index's bare search for one round's worth, one query at a time."""

        def ask(question: int) -> int:
            rows = index.search(self.vectors[question : question + 1], BUDGET)[1]
            return int(np.isin(rows, self._match_rows[question]).sum())

        return _timed(ask, len(self), 1)


def fill(index: Any, gallery: pa.Table) -> Any:
    """Add a gallery's vectors to a FAISS index, in the order of its rows."""
    for start in range(0, len(gallery), 100_000):
        index.add(embeddings(gallery.slice(start, 100_000)))
    return index


def _timed(ask: Callable[[int], int], count: int, clients: int) -> Timing:
    def clocked(question: int) -> Sequence[float]:
        began = time.perf_counter()
        matches = ask(question)
        return 1000 * (time.perf_counter() - began), matches

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(ask, range(count)[-WARM_UP:]))
        began = time.perf_counter()
        times, matches = np.transpose(list(pool.map(clocked, range(count))))
        elapsed = time.perf_counter() - began
    timing = Timing(np.median(times), np.percentile(times, 95), count / elapsed, matches.mean())
    note("  median {:.1f} ms, p95 {:.1f} ms, {:.1f} a second, {:.2f} true".format(*astuple(timing)))
    return timing
