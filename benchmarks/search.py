"""First rounds at 512 packed cameras beside asking all, a shorter history and other indexes.

The peers run while no site is up, so that they have every core. `against` times FAISS flat.
"""

import time
from itertools import count
from typing import Annotated

import faiss
import numpy as np
import typer

from benchmarks.report import Row, print_rows
from benchmarks.scenario import BUDGET, CITY
from benchmarks.site_under_load import processes
from benchmarks.stock import Stock
from benchmarks.timing import Questions, Timing, fill
from cluster.commands._output import note
from cluster.launch import LaunchedSite
from cluster.placement import machine_size
from crosscam.evaluation.dataset import Dataset

SHORT_HISTORY = 200_000
CLIENTS = 8
MOST_ROUNDS = 500
ASKING_ALL = {"strategy": {"name": "default", "without": ["waves"]}}
ALL, FLAT = "asking all cameras", "FAISS flat"


def main(
    queries: Annotated[int, typer.Option(help="Queries in each timed row.")] = 150,
    searches: Annotated[int, typer.Option(help="Searches whose bytes are counted.")] = 1000,
    hnsw_on_all: Annotated[bool, typer.Option(help="Build HNSW on the whole history.")] = False,
) -> None:
    city, recent = Stock(CITY), Stock(CITY, SHORT_HISTORY)
    questions = Questions(city.dataset, queries)
    recent_questions = Questions(recent.dataset, queries)

    note("FAISS HNSW")
    hnsw = hnsw_indexes(
        *((city.dataset, questions) if hnsw_on_all else (recent.dataset, recent_questions))
    )

    flat, split_flat, placed, photo, busy = one_turn(city, questions)
    note("The site with the whole history")
    with city.site() as site:
        long = recent_questions.over_http(site)
        memory = camera_memory(site)
        sent = bytes_until_found(site, Questions(city.dataset, searches))
    note("The same, asking all cameras")
    with city.site(search=ASKING_ALL) as site:
        all_placed = questions.over_http(site)
        all_photo = questions.over_http(site, placed=False)
    note("The site with a tenth of the history")
    with recent.site() as site:
        short = recent_questions.over_http(site)
        memory -= camera_memory(site)
    with recent.site(search=ASKING_ALL) as site:
        all_short = recent_questions.over_http(site)
    short_flat = recent_questions.from_index(
        fill(faiss.IndexFlatIP(CITY.dimension), recent.dataset.gallery)
    )

    first, shards = "First round, camera and time known", "FAISS flat, a shard a core"
    rows = [
        Row(f"{first}: median ms", placed.median_ms, shards, split_flat.median_ms),
        Row("  median ms", placed.median_ms, ALL, all_placed.median_ms),
        *matches(placed, all_placed, flat),
        Row("Photo alone: median ms", photo.median_ms, shards, split_flat.median_ms),
        *matches(photo, all_photo, flat),
        Row(f"Searches a second, {CLIENTS} clients", busy.per_s, shards, split_flat.per_s),
        *matches(busy, all_placed, flat),
        Row(
            "Ten times the history: median ms",
            long.median_ms,
            "a tenth",
            short.median_ms,
            ("<=", 2),
        ),
        Row("  true matches", long.matches, "a tenth", short.matches),
        Row("A tenth of the history: median ms", short.median_ms, FLAT, short_flat.median_ms),
        *matches(short, all_short, short_flat),
        Row(
            "Camera memory: bytes a sighting",
            memory / (CITY.sightings - SHORT_HISTORY),
            "the limit",
            100,
            ("<=", 1),
        ),
        *traffic(sent),
    ]
    print_rows(f"{CITY.cameras} packed cameras, {CITY.sightings:,} sightings", rows)

    ours = placed if hnsw_on_all else short
    for title, timing in hnsw.items():
        rows = [
            Row("First round: median ms", ours.median_ms, "FAISS HNSW", timing.median_ms),
            Row("  true matches", ours.matches, "FAISS HNSW", timing.matches),
        ]
        print_rows(title, rows)


def one_turn(city: Stock, questions: Questions) -> list[Timing]:
    note("FAISS flat, and then the site")
    peers = flat_indexes(city.dataset, questions)
    with city.site() as site:
        return [
            *peers,
            questions.over_http(site),
            questions.over_http(site, placed=False),
            questions.over_http(site, clients=CLIENTS),
        ]


def matches(ours: Timing, asking_all: Timing, flat: Timing) -> list[Row]:
    return [
        Row("  true matches", ours.matches, ALL, asking_all.matches, (">=", 0.9)),
        Row("  true matches", ours.matches, FLAT, flat.matches, (">=", 1)),
    ]


def flat_indexes(dataset: Dataset, questions: Questions) -> tuple[Timing, Timing]:
    """Time `IndexFlatIP` as it comes, and split so that one query keeps every core busy."""
    whole = questions.from_index(fill(faiss.IndexFlatIP(CITY.dimension), dataset.gallery))
    shards = faiss.IndexShards(CITY.dimension, True)
    size = -(-len(dataset.gallery) // machine_size()[0])
    for start in range(0, len(dataset.gallery), size):
        part = dataset.gallery.slice(start, size)
        shards.add_shard(fill(faiss.IndexFlatIP(CITY.dimension), part))
    return whole, questions.from_index(shards)


def hnsw_indexes(dataset: Dataset, questions: Questions) -> dict[str, Timing]:
    """Time HNSW at two widths of search, each under a line on its recall, build and memory."""
    began = time.perf_counter()
    index = faiss.IndexHNSWFlat(CITY.dimension, 32, faiss.METRIC_INNER_PRODUCT)
    fill(index, dataset.gallery)
    build_s = time.perf_counter() - began
    size = 4 * CITY.dimension + 4 * index.hnsw.neighbors.size() / index.ntotal
    exact = index.storage.search(questions.vectors, BUDGET)[1]
    timings = {}
    for width in (32, 256):
        index.hnsw.efSearch = width
        found = index.search(questions.vectors, BUDGET)[1]
        recall = (found[:, :, None] == exact[:, None]).sum() / exact.size
        title = (
            f"HNSW on {index.ntotal:,} sightings, M 32, efSearch {width}: recall {recall:.3f}, "
            f"built in {build_s:.0f} s, {size:,.0f} bytes a sighting"
        )
        timings[title] = questions.from_index(index)
    return timings


def camera_memory(site: LaunchedSite) -> int:
    """Return the bytes that the camera actors must keep resident. Mapped files are left out."""
    held = (process.memory_info() for process in processes(site)["camera"])
    return sum(memory.rss - memory.shared for memory in held)


def bytes_until_found(site: LaunchedSite, questions: Questions) -> tuple[int, int, float]:
    """Return the searches run, their bytes between cameras and cloud, and a crop's mean size.

    Each search rejects what it is shown until a round holds a true match.
    """
    total, sizes, unfound = 0, [], 0
    with site.client() as client:
        for question in range(len(questions)):
            reply = client.search(questions.request(question))
            sizes += [len(result.image) for result in reply.results]
            for rounds in count(1):
                if questions.matches_in(question, reply) or rounds == MOST_ROUNDS:
                    break
                others = [r for r in reply.results if r.id not in questions.target_ids[question]]
                reply = client.next_round(reply, reject=others)
            unfound += not questions.matches_in(question, reply)
            total += reply.cost.bytes_up + reply.cost.bytes_down
            client.close_search(reply.search_id)
    print(f"{unfound} of {len(questions)} searches gave up after {MOST_ROUNDS} rounds")
    return len(questions), total, float(np.mean(sizes))


def traffic(sent: tuple[int, int, float]) -> list[Row]:
    searches, total, crop_bytes = sent
    measure, megabytes = f"MB for {searches:,} searches, until found", total / 1e6
    millions = CITY.sightings / 1e6
    return [
        Row(
            measure,
            megabytes,
            "uploading every crop",
            millions * crop_bytes,
            ("<=", searches / 20_000),
        ),
        Row("  MB", megabytes, "uploading float32 embeddings", millions * 4 * CITY.dimension),
        Row("  MB", megabytes, "uploading int8 embeddings", millions * CITY.dimension),
    ]


if __name__ == "__main__":
    typer.run(main)
