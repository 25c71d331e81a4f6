"""Which host holds which follow, and which of its offers wait. All of it can be lost."""

import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from crosscam.camera.roster import Roster
from crosscam.following.aim import Aim
from crosscam.following.messages import Call, Keep, Offer, Watch
from crosscam.search.messages import Mark
from crosscam.sightings import Ref

_RETRY_S = 1.0


@dataclass
class Posting:
    """A follow as the hosts are to hold it. Times are UTC seconds."""

    aim: Aim
    bar: float
    since: float
    ends: float
    cameras: frozenset[str] | None
    #: The time of each sighting that has raised an alert.
    raised: dict[Ref, float]
    #: Each host's latest ticket, and the offers that have it.
    tickets: dict[str, int] = field(default_factory=dict)
    offers: dict[str, list[Offer]] = field(default_factory=dict)
    #: Whether some hosts hold an earlier aim, and whether the query's own visit was offered.
    uneven: bool = False
    glimpsed: bool = False

    @property
    def terms(self) -> object:
        return self.bar, self.since, self.ends, self.cameras

    def among(self, cameras: Iterable[str]) -> frozenset[str]:
        return frozenset(cameras) if self.cameras is None else self.cameras.intersection(cameras)

    def watch(self, host: str, cameras: Sequence[str]) -> Watch:
        own, now = self.among(cameras), time.time()
        known = {name: list(marks) for name, marks in self.aim.known.items() if name in own}
        for ref, seen in self.raised.items():
            if ref.camera in own:
                marks = known.setdefault(ref.camera, [])
                if all(mark.key != ref.key for mark in marks):  # An answer says more.
                    marks.append(Mark(seen, ref.key))
        return Watch(
            *(self.tickets[host], self.aim.version, self.aim.probe, self.bar),
            *(now - self.since, self.since, self.ends - now),
            cameras=None if self.cameras is None else own,
            known=known,
        )


class Postings:
    """Safe from threads.

    A host that gets a watch with a new ticket offers again every visit that the watch does not
    know. So whenever it is in doubt what a host has offered, it gets a new ticket.
    """

    def __init__(self) -> None:
        self._lock, self._tickets = threading.Lock(), count(secrets.randbits(60))
        self._postings: dict[str, Posting] = {}
        self._hosts: Mapping[str, tuple[str, ...]] = {}
        #: By host, the follows that it must be told of, and when it last failed to answer.
        self._untold: defaultdict[str, set[str]] = defaultdict(set)
        self._failed: dict[str, float] = {}
        #: The hosts that hold no watch from before this process started.
        self._cleared: set[str] = set()

    def post(self, search: str, posting: Posting, everywhere: bool) -> None:
        """Have the hosts hold a follow, unless they hold the same.

        A trail that has grown goes only to the hosts of the cameras near its end, or `everywhere`.
        """
        with self._lock:
            if old := self._postings.get(search):
                aim, unchanged = posting.aim, old.terms == posting.terms
                if unchanged and aim.same_as(old.aim) and not (everywhere and old.uneven):
                    return
                if unchanged and aim.goes_on_from(old.aim) and not everywhere:
                    old.aim, old.uneven = aim, True
                    for host in old.tickets:
                        if not aim.near.isdisjoint(self._hosts[host]):
                            self._untold[host].add(search)
                    return
                posting.raised |= old.raised
            self._withdraw(search)
            self._postings[search] = posting
            for host in self._hosts:
                self._renew(search, host)

    def withdraw(self, search: str) -> None:
        with self._lock:
            self._withdraw(search)

    def use(self, roster: Roster) -> None:
        """Take up the hosts that have come, gone or changed their cameras."""
        with self._lock:
            before, self._hosts = self._hosts, roster.hosts
            if before is self._hosts:
                return
            for host in before.keys() | self._hosts.keys():
                if before.get(host) != self._hosts.get(host):
                    self._renew_all(host)

    def hear(self, call: Call) -> None:
        """Take a host's offers or, if it has none, its word that it has no watches."""
        with self._lock:
            if not call.offers:
                self._renew_all(call.host)
            by_ticket = {each.tickets.get(call.host): each for each in self._postings.values()}
            for offer in call.offers:
                posting = by_ticket.get(offer.ticket)
                if posting and posting.aim.is_own_visit(offer):
                    posting.glimpsed = True
                elif posting:
                    posting.offers.setdefault(call.host, []).append(offer)

    def glimpsed(self) -> set[str]:
        """Return the follows whose photo's own visit seems to have been stored at last."""
        with self._lock:
            return {search for search, posting in self._postings.items() if posting.glimpsed}

    def waiting(self) -> dict[str, list[Offer]]:
        """Return the offers of each follow that has any, best first."""
        with self._lock:
            return {
                search: sorted(offers, key=lambda offer: -offer.score)
                for search, posting in self._postings.items()
                if (offers := [offer for own in posting.offers.values() for offer in own])
            }

    def settle(self, search: str, host: str, offer: Offer, raised: bool) -> None:
        """Drop an offer that has raised an alert, or whose sighting is gone."""
        with self._lock:
            if posting := self._postings.get(search):
                if raised:
                    posting.raised[Ref(offer.camera, offer.key)] = offer.time
                if raised and offer in posting.offers.get(host, ()):
                    posting.offers[host].remove(offer)
                else:
                    self._renew(search, host)

    def requests(self, late_s: float) -> dict[str, Keep]:
        """Return what each host is to be told now. Pass each outcome to `answered`."""
        with self._lock:
            requests, retry = {}, time.monotonic() - _RETRY_S
            for host in [host for host in self._untold if self._failed.get(host, retry) <= retry]:
                cameras, watches = self._hosts[host], dict[str, Watch | None]()
                for search in self._untold.pop(host):
                    posting = self._postings.get(search)
                    held = posting and host in posting.tickets
                    watches[search] = posting.watch(host, cameras) if posting and held else None
                # The request names one camera, since all of their names would outweigh it.
                requests[host] = Keep(cameras[:1], watches, host not in self._cleared, late_s)
            return requests

    def answered(self, host: str, request: Keep, taken: bool) -> None:
        with self._lock:
            if taken:
                self._cleared.add(host)
                self._failed.pop(host, None)
            elif host in self._hosts:
                self._untold[host].update(request.watches)
                self._failed[host] = time.monotonic()

    def untold(self, search: str) -> list[str]:
        """Return the hosts that have failed to take up a follow."""
        with self._lock:
            return [host for host in self._failed if search in self._untold.get(host, ())]

    def _withdraw(self, search: str) -> None:
        if posting := self._postings.pop(search, None):
            for host in posting.tickets:
                self._untold[host].add(search)

    def _renew_all(self, host: str) -> None:
        self._failed.pop(host, None)
        for search in self._postings:
            self._renew(search, host)
        if not self._hosts.get(host):
            self._untold.pop(host, None)

    def _renew(self, search: str, host: str) -> None:
        posting = self._postings[search]
        posting.offers.pop(host, None)
        if posting.tickets.pop(host, None) is not None and host in self._hosts:
            self._untold[host].add(search)
        if posting.among(self._hosts.get(host, ())):
            posting.tickets[host] = next(self._tickets)
            self._untold[host].add(search)
