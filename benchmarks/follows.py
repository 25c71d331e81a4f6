"""What follows cost a running site: its rate of ingest, its bytes, and how late an alert is.

Two sites take the same simulated hour in turns, and one of them follows some of the walkers.
"""

import statistics
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import Annotated

import numpy as np
import pyarrow as pa
import typer
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.ingest_site import scratch_site
from benchmarks.report import Row, print_rows
from benchmarks.stock import LIMITS, Stock
from cluster.commands._output import note
from cluster.placement import machine_size, packing_for
from crosscam.backbones import BackboneConfig
from crosscam.client.client import Client
from crosscam.client.models import SearchRequest
from crosscam.ingest.sending import IN_FLIGHT
from crosscam.records.schema import rows_by_camera, seconds
from crosscam.simulation.scenario import Scenario

#: The sightings have no crops, which would only slow both sites. Each alert is charged for one.
CROP_BYTES = 3000
_TURNS = 10
#: Lets a site finish what it does in the background before the other is timed.
_PAUSE_S = 0.5
_PATIENCE_S = 5.0

Batches = Sequence[tuple[str, pa.Table]]


def by_camera(rows: pa.Table) -> Batches:
    sent = rows.select(["id", "time", "embedding"])
    return [(camera, sent.take(own)) for camera, own in rows_by_camera(rows).items()]


def one_by_one(rows: pa.Table) -> Batches:
    return [batch for row in range(len(rows)) for batch in by_camera(rows.take([row]))]


def send(client: Client, batches: Batches) -> float:
    """Return the seconds until all are stored."""
    began = time.perf_counter()
    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        stored = sum(pool.map(lambda batch: client.add_sightings(*batch).stored, batches))
    if stored != sum(len(rows) for _, rows in batches):
        raise RuntimeError("some sightings were not stored")
    return time.perf_counter() - began


def follow_bytes(client: Client) -> float:
    families = text_string_to_metric_families(client.request("GET", "/metrics").text)
    (family,) = (each for each in families if each.name == "crosscam_follow_bytes")
    return sum(sample.value for sample in family.samples)


def latencies_s(client: Client, targets: Sequence[dict], after: int) -> Iterator[float]:
    """Store each target's photo again, and yield the time from sending it until its alert came."""
    heard: SimpleQueue[str] = SimpleQueue()

    def listen() -> None:
        with suppress(RuntimeError):  # The client is closed in the end.
            for alert in client.listen(after=after, images=False):
                heard.put(alert.result.id)

    threading.Thread(target=listen, daemon=True).start()
    for target in targets:
        time.sleep(_PAUSE_S)
        row = {"id": "again " + target["id"], "embedding": target["embedding"]}
        rows = pa.Table.from_pylist([row | {"time": target["time"].timestamp() + 7200}])
        began = time.perf_counter()
        client.add_sightings(target["camera"], rows)
        with suppress(Empty):
            while heard.get(timeout=_PATIENCE_S) != row["id"]:
                continue
            yield time.perf_counter() - began


def main(
    cameras: int = 512,
    sightings: Annotated[int, typer.Option(help="In the hour.")] = 200_000,
    follows: int = 50,
    cameras_per_actor: Annotated[int, typer.Option(help="By default, to suit the machine.")] = 0,
) -> None:
    """Ingest an hour of a site with follows and without."""
    scenario = Scenario(cameras, sightings, 1, train_sightings=sightings // 4, queries=20 * follows)
    stock, backbone = Stock(scenario), BackboneConfig.parse(f"precomputed:{scenario.dimension}")
    gallery, queries = stock.dataset.gallery.sort_by("time"), stock.dataset.queries.sort_by("time")
    earlier = len(gallery) // (_TURNS + 1)
    targets = queries.filter(seconds(queries) <= seconds(gallery)[earlier]).to_pylist()[-follows:]
    packing = cameras_per_actor or packing_for(cameras, *machine_size())
    settings = {"cameras_per_actor": packing, "limits": LIMITS, "follow": {"most": follows}}
    model, names = stock.model.to_bytes(), {name: {} for name in stock.model.cameras}
    with ExitStack() as stack:
        sites = [stack.enter_context(scratch_site(backbone, names, **settings)) for _ in range(2)]
        watched, plain = clients = [stack.enter_context(site.client()) for site in sites]
        for client in clients:
            client.load_model(model)
            send(client, by_camera(gallery.slice(0, earlier)))
        note("Both sites are up")
        searches = []
        for target in targets:
            request = SearchRequest(**{key: target[key] for key in ("embedding", "camera", "time")})
            searches.append(watched.follow(watched.search(request).search_id, "bench").search_id)
        spent_s, counts = np.zeros((2, 2)), np.zeros(2)
        for turn in np.array_split(np.arange(earlier, len(gallery)), _TURNS):
            single, rest = (gallery.take(part) for part in np.split(turn, [cameras // 4]))
            for way, batches in enumerate((one_by_one(single), by_camera(rest))):
                counts[way] += sum(len(rows) for _, rows in batches)
                for side, client in enumerate((watched, plain)):
                    time.sleep(_PAUSE_S * (side or not way))
                    spent_s[way, side] += send(client, batches)
        alerts, so_far = watched.alerts(images=False), follow_bytes(watched)
        late_s = list(latencies_s(watched, targets[:10], alerts[-1].number if alerts else 0))
        so_far -= follow_bytes(watched)
        for search_id in searches:
            watched.end_follow(search_id)
        time.sleep(2 * _PAUSE_S)
        moved = so_far + follow_bytes(watched) + CROP_BYTES * len(alerts)

    rates, embedding_bytes = counts[:, None] / spent_s, 4 * scenario.dimension
    print_rows(
        f"{len(targets)} follows on {cameras} cameras in {-(-cameras // packing)} actors",
        [
            Row("Sightings a second, singly", rates[0, 0], "No follows", rates[0, 1], (">=", 0.9)),
            Row("In batches", rates[1, 0], "No follows", rates[1, 1], (">=", 0.9)),
            Row(
                "MB",
                moved / 1e6,
                "Each embedding",
                counts.sum() * embedding_bytes / 1e6,
                ("<=", 0.05),
            ),
        ],
    )
    identity_of = dict(zip(gallery["id"].to_pylist(), gallery["identity"].to_pylist(), strict=True))
    wanted = dict(zip(searches, (target["identity"] for target in targets), strict=True))
    true = sum(identity_of[alert.result.id] == wanted[alert.search_id] for alert in alerts)
    print(f"{len(alerts)} alerts, {true} of them true, among {counts.sum():,.0f} sightings.")
    print(f"Those bytes are a twentieth of {20 * moved / embedding_bytes:,.0f} embeddings.")
    print(
        f"From sending a sighting to its alert at a listener: {statistics.median(late_s):.3f} s at"
        f" the median, {max(late_s):.3f} s at most; {len(late_s)} of {len(targets[:10])} came."
    )


if __name__ == "__main__":
    typer.run(main)
