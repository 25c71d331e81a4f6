"""Rounds late in a long search, and rounds whose vectors are not in memory."""

import ctypes
import mmap
import os
import resource
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.report import Row, print_rows
from benchmarks.scenario import BUDGET
from benchmarks.stock import Stock
from benchmarks.timing import Questions
from crosscam.gallery.durable import DurableGallery
from crosscam.records.schema import embeddings, seconds
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.query import Query

_SEARCHES, _ROUNDS = 9, 50
#: First rounds to time in each state of the page cache, with a place and time and without.
_TIMED = {True: 15, False: 5}


def long_searches(stock: Stock) -> None:
    """Time each round over HTTP, for an operator who rejects everything."""
    questions = Questions(stock.dataset, _SEARCHES)
    times = np.zeros((len(questions), _ROUNDS + 1))
    with stock.site() as site, site.client() as client:
        for question in range(len(questions)):
            reply = client.search(questions.request(question))
            for number in range(2, _ROUNDS + 1):
                began = time.perf_counter()
                reply = client.next_round(reply, reject=reply.results)
                times[question, number] = 1000 * (time.perf_counter() - began)
                if reply.missing or len(reply.results) < BUDGET:
                    raise RuntimeError(f"an incomplete round; missing cameras: {reply.missing}")
    ms, last = np.median(times, axis=0), f"Round {_ROUNDS}: median ms"
    rows = [
        Row(last, ms[-1], "round 2", ms[2], ("<=", 1.5)),
        Row("  median ms", ms[-1], "round 10", ms[10]),
        Row("  median ms", ms[-1], "round 25", ms[25]),
    ]
    print_rows(f"{len(questions)} long searches over HTTP", rows)


def cold_pages(stock: Stock, cgroup: Path | None) -> None:
    """Time first rounds in a process of their own, since it may join `cgroup`."""
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        rows = apart.submit(_cold_rows, Stock(stock.scenario), cgroup).result()
    print_rows("First rounds in one process: median ms", rows)
    if not cgroup:
        print("No memory cap was set: give --cgroup. Under one, a scan may find every page cold.")


def _cold_rows(stock: Stock, cgroup: Path | None) -> list[Row]:
    threadpool_limits(1)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    model, folder = stock.model, stock.galleries
    galleries = [stock.open_gallery(name, folder.gallery_file(name)) for name in model.cameras]
    cameras = LocalCameras({gallery.camera: gallery for gallery in galleries}, model)
    rows = stock.dataset.queries.slice(0, max(_TIMED.values()))
    asked = list(zip(embeddings(rows), rows["camera"].to_pylist(), seconds(rows), strict=True))

    def median_ms(placed: bool, before: Callable[[], None] = lambda: None) -> float:
        times = []
        for vector, camera, seen in asked[: _TIMED[placed]]:
            place = {"camera": camera, "time": seen} if placed else {}
            before()
            began = time.perf_counter()
            query = Query(embedding=vector, budget=BUDGET, **place)
            Search.start(query, cameras, model).next_round()
            times.append(1000 * (time.perf_counter() - began))
        return float(np.median(times))

    def timed(before: Callable[[], None] = lambda: None) -> list[float]:
        return [median_ms(placed, before) for placed in _TIMED]

    timed()
    warm = timed()
    states = {
        "every gallery's files cold": timed(lambda: _evict(galleries)),
        "half of them cold": timed(lambda: _evict(galleries[::2])),
    }
    if cgroup:
        _evict(galleries)
        _cap(cgroup, stock.scenario.sightings * stock.scenario.dimension // 2)
        timed()
        states["capped at half the vectors"] = timed()
    return [
        Row(f"{kind}, {state}", times[place], "warm", warm[place])
        for place, kind in enumerate(["Camera and time", "A photo alone"])
        for state, times in states.items()
    ]


def _evict(galleries: Sequence[DurableGallery]) -> None:
    """The page cache keeps what is mapped, so the mapping lets go first."""
    for gallery in galleries:
        with gallery.index.reading() as snapshot:
            vectors = snapshot.slot_vectors
        if not vectors.flags.writeable:
            where = ctypes.c_void_p(vectors.ctypes.data), ctypes.c_size_t(vectors.nbytes)
            ctypes.CDLL(None).madvise(*where, mmap.MADV_DONTNEED)
        for path in (gallery.store.path, gallery.store.path.with_suffix(".vectors")):
            os.fdatasync(_descriptor(path))
            os.posix_fadvise(_descriptor(path), 0, 0, os.POSIX_FADV_DONTNEED)


@cache
def _descriptor(path: Path) -> int:
    """It stays open: closing any descriptor of a SQLite file drops the process's locks on it."""
    return os.open(path, os.O_RDONLY)


def _cap(cgroup: Path, size_bytes: int) -> None:
    """Join a cgroup. What the process holds already stays charged to the one it has left."""
    limit = next(p for n in ("memory.max", "memory.limit_in_bytes") if (p := cgroup / n).exists())
    limit.write_text(str(size_bytes))
    (cgroup / "cgroup.procs").write_text(str(os.getpid()))
