"""Keeping the follows at the cameras, and turning their offers into alerts.

Hosts call when they have an offer, so no camera is polled. Nothing here is stored: a follower that
starts sends each follow to every host, and they offer what has raised no alert yet.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Protocol

from crosscam.cloud.attempts import attempt
from crosscam.cloud.follows.aims import Aims
from crosscam.cloud.follows.postings import Postings
from crosscam.cloud.follows.raising import Raiser
from crosscam.cloud.follows.webhook import Webhook
from crosscam.cloud.models.store import ModelStore
from crosscam.cloud.network import Network
from crosscam.cloud.searches.running import Searches
from crosscam.cloud.stores.stores import Stores
from crosscam.following.messages import Heard, Offer
from crosscam.monitoring.events import FollowEvent

_TICK_S = 0.2
#: How long offers rest that must wait, and a job that has failed.
_REST_S, _REST_AFTER_FAILURE_S = 0.5, 2.0


class CloudParts(Protocol):
    """What a follower needs of a `Cloud`."""

    stores: Stores
    network: Network
    models: ModelStore
    searches: Searches


class Follower:
    """One process of a site has it. Each of its three jobs is for one thread."""

    def __init__(self, cloud: CloudParts, calls: "SimpleQueue[Heard]") -> None:
        self._stores, self._network = cloud.stores, cloud.network
        self._calls, self._store = calls, cloud.stores.searches.follows
        self._postings = Postings()
        self._raiser = Raiser(cloud.stores, cloud.network, cloud.searches)
        self._webhook = Webhook(cloud.stores, cloud.network)
        self._aims = Aims(cloud.stores, cloud.network, cloud.models, self._postings)
        self._reported: dict[str, object] = {}
        #: By follow, the offers that had to wait when they were last tried, and when that was.
        self._held_back: dict[str, tuple[list[Offer], float]] = {}

    def start(self, over: threading.Event) -> list[threading.Thread]:
        """Do the jobs on threads, which end after `over` is set."""

        def repeat(job: Callable[[], object], pause_s: float) -> None:
            while not over.is_set():
                over.wait(pause_s if attempt(lambda: job() or True) else _REST_AFTER_FAILURE_S)

        jobs = [(self.post_follows, _TICK_S), (lambda: self._webhook.send_due(over), _TICK_S)]
        jobs.append((lambda: self.raise_alerts(wait_s=_TICK_S), 0))
        threads = [threading.Thread(target=repeat, args=job, daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        return threads

    def tick(self) -> None:
        """Do each job on this thread instead."""
        self.raise_alerts()
        self.post_follows()
        self.raise_alerts()
        self._webhook.send_due(threading.Event())

    def post_follows(self) -> None:
        """End the follows that are due, and tell the hosts whatever has changed."""
        self._postings.use(self._network.hosts.roster)
        self._aims.update()
        self._tell_hosts()
        self._report()

    def raise_alerts(self, wait_s: float = 0) -> None:
        """Take the hosts' calls, waiting so long for a first, and spend each follow's budget."""
        heard = []
        with suppress(Empty):
            heard.append(self._calls.get(timeout=wait_s))
            while True:
                heard.append(self._calls.get_nowait())
        for each in heard:
            self._postings.hear(each.call)
        waiting = self._postings.waiting()
        self._held_back = {key: held for key, held in self._held_back.items() if key in waiting}
        for search_id, offers in waiting.items():
            held, since = self._held_back.get(search_id, ([], 0.0))
            if offers != held or time.monotonic() - since > _REST_S:
                self._spend(search_id, offers)
        if offering := [each for each in heard if each.call.offers]:
            down, up = sum(e.bytes_down for e in offering), sum(e.bytes_up for e in offering)
            self._stores.count(FollowEvent(down, up))

    def _spend(self, search_id: str, offers: list[Offer]) -> None:
        raised, gone = attempt(lambda: self._raiser.raise_alerts(search_id, offers)) or ((), ())
        for offer in (*raised, *gone):
            host = self._network.hosts.roster.host_of.get(offer.camera, "")
            self._postings.settle(search_id, host, offer, raised=offer in raised)
        left = [offer for offer in offers if offer not in raised and offer not in gone]
        self._held_back = self._held_back | {search_id: (left, time.monotonic())}

    def _tell_hosts(self) -> None:
        deadline_s = self._network.config.search.deadline_s
        if not (requests := self._postings.requests(deadline_s)):
            return
        answers = attempt(lambda: self._network.hosts.ask(requests, deadline_s)) or []
        taken = {host for host, answer in zip(requests, answers, strict=False) if answer.reply}
        for host, request in requests.items():
            self._postings.answered(host, request, host in taken)
        down, up = sum(a.bytes_down for a in answers), sum(a.bytes_up for a in answers)
        self._stores.count(FollowEvent(down, up))

    def _report(self) -> None:
        """Store what each follow's users should know of it, where that has changed."""
        roster, pauses = self._network.hosts.roster, self._aims.pauses()
        away = roster.config.cameras.keys() - roster.host_of.keys() if pauses else set()
        self._reported = {key: self._reported.get(key) for key in pauses}
        for search_id, paused in pauses.items():
            untold = (roster.hosts.get(host, ()) for host in self._postings.untold(search_id))
            missing = away.union(*untold)
            status = (len(self._held_back.get(search_id, ((),))[0]), missing, paused)
            if self._reported.get(search_id) == status:
                continue
            with self._stores.turn():
                if (follow := self._store.get(search_id)) and not (info := follow.info).ended:
                    info.waiting, _, info.paused = status
                    info.missing = sorted(missing.intersection(info.cameras or missing))
                    self._store.put(follow)
            self._reported[search_id] = status
