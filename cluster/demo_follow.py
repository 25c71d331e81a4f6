"""The demo's live walkers, and a follow of one that is marked against what the simulator knows."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

import numpy as np

from crosscam.client.client import Client
from crosscam.client.follow_models import Alert
from crosscam.client.models import Answers, SearchRequest
from crosscam.client.wire import SightingRef
from crosscam.errors import CrosscamError
from crosscam.simulation.live import LiveWalkers

#: A check follows its walker for so many visits. They are in the past, so that it need not wait.
VISITS = 6
CHECK_AGO_S = 1800.0
#: A follow works if this share of those visits raise an alert.
ENOUGH = 0.5
_ALERT_WAIT_S = 5.0
_STEP_S = 0.5


def first_sighting(walkers: LiveWalkers, walker: int) -> SightingRef:
    row = next(walkers.visits_of(walker))[0]
    return SightingRef(camera=walkers.names[walkers.traffic.camera[row]], id=walkers.id_of(row))


def feed(client: Client, walkers: LiveWalkers, until: float) -> None:
    for camera, table in walkers.until(until):
        client.add_sightings(camera, table)


def follow_first(client: Client, walkers: LiveWalkers) -> str:
    """Follow the first sample's walker from their first visit, and return the search's id."""
    feed(client, walkers, walkers.traffic.time[next(walkers.visits_of(0))[-1]])
    request = SearchRequest(sighting=first_sighting(walkers, 0), reason="The demo's follow")
    return client.follow(client.search(request).search_id).search_id


@contextmanager
def walking(client: Client, walkers: LiveWalkers) -> Iterator[None]:
    """Follow a walker, and give the cameras each crop as its time comes."""

    def walk() -> None:
        while not stopping.wait(_STEP_S):
            with suppress(CrosscamError):  # A camera that is away misses whoever passes it.
                feed(client, walkers, time.time())

    stopping = threading.Event()
    follow_first(client, walkers)
    feed(client, walkers, time.time())
    threading.Thread(target=walk, name="walkers", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def run(client: Client, walkers: LiveWalkers, say: Callable[[str], None]) -> bool:
    """Follow the first sample's walker, answering truthfully. Return whether alerts came."""
    first, *later = islice(walkers.visits_of(0), VISITS + 1)
    times, origin = walkers.traffic.time, first_sighting(walkers, 0)
    theirs = set(map(walkers.id_of, np.concatenate([first, *later])))
    search_id = follow_first(client, walkers)
    say(f"Following a walker from {origin.camera}, with the clock run fast.")
    alerts: list[Alert] = []
    for rows in later:
        feed(client, walkers, times[rows[-1]])
        ids, deadline = set(map(walkers.id_of, rows)), time.monotonic() + _ALERT_WAIT_S
        while not any(each.result.id in ids for each in alerts) and time.monotonic() < deadline:
            time.sleep(0.1)
            for alert in client.alerts(search_id, after=alerts[-1].number if alerts else 0):
                alerts.append(alert)
                result, true = alert.result, alert.result.id in theirs
                refs = [result.ref]
                client.answer(search_id, Answers(confirm=refs) if true else Answers(reject=refs))
                who = "the target" if true else "someone else"
                say(f"  Alert from {result.camera} at {result.time:%H:%M:%S} UTC: {who}")
    client.close_search(search_id)
    alerted = {each.result.id for each in alerts}
    found = sum(not alerted.isdisjoint(map(walkers.id_of, rows)) for rows in later)
    false = len(alerted - theirs)
    say(f"  {found} of their next {len(later)} visits raised an alert. False alerts: {false}.")
    return found >= ENOUGH * len(later) and false < found
