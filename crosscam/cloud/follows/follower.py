"""Keeping the follows at the cameras, and turning their offers into alerts.

Hosts call when they have an offer, so no camera is polled. Nothing here is stored: a follower that
starts sends each follow to every host, and they offer what has raised no alert yet.
"""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import NamedTuple

from crosscam.cloud.attempts import attempt
from crosscam.cloud.cloud import Cloud
from crosscam.cloud.follows import terms
from crosscam.cloud.follows.postings import Posting, Postings
from crosscam.cloud.follows.raising import Raiser
from crosscam.cloud.follows.webhook import Webhook
from crosscam.cloud.stores.follows import Follow, Standing
from crosscam.cloud.stores.searches import Saved
from crosscam.errors import NotFoundError, UnavailableError
from crosscam.following.aim import take_aim
from crosscam.following.messages import Heard, Offer
from crosscam.monitoring.events import FollowEvent
from crosscam.notes import LAST_ERASURE
from crosscam.search.state import SearchState
from crosscam.sightings import Ref
from crosscam.site_model import SiteModel

_TICK_S = 0.2
#: How long offers rest that must wait, and a follow whose trail lacks a camera.
_REST_S, _AIM_AGAIN_S = 0.5, 5.0
#: A probe is made anew this often, so that it outlasts no expired sighting by more.
_AIM_LASTS_S = 600.0


class _Aimed(NamedTuple):
    """What a follow's posting was made from, and until when that will do."""

    basis: object
    paused: str | None
    until: float


class Follower:
    """One process of a site has it. Each of its three jobs is for one thread."""

    def __init__(self, cloud: Cloud, calls: "SimpleQueue[Heard]") -> None:
        self._stores, self._network, self._models = cloud.stores, cloud.network, cloud.models
        self._calls, self._store = calls, cloud.stores.searches.follows
        self._postings = Postings()
        self._raiser = Raiser(cloud.stores, cloud.network, cloud.searches)
        self._webhook = Webhook(cloud.stores, cloud.network)
        self._examined: dict[str, object] = {}
        self._aimed: dict[str, _Aimed] = {}
        self._erased: object = None
        self._reported: dict[str, object] = {}
        #: By follow, the offers that had to wait when they were last tried, and when that was.
        self._held_back: dict[str, tuple[list[Offer], float]] = {}

    def start(self, over: threading.Event) -> list[threading.Thread]:
        """Do the jobs on threads, which end after `over` is set."""

        def repeat(job: Callable[[], object], pause_s: float) -> None:
            while not over.is_set():
                over.wait(pause_s if attempt(lambda: job() or True) else _AIM_AGAIN_S)

        jobs = [(self.post_follows, _TICK_S), (self._webhook.send_due, _TICK_S)]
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
        self._webhook.send_due()

    def post_follows(self) -> None:
        """End the follows that are due, and tell the hosts whatever has changed."""
        with self._stores.turn():
            watched = [e for e in self._store.standings() if e.running or e.revision is None]
            erasures = watched and self._erasures()
        if erasures != self._erased:  # A probe may pool sightings that are now gone.
            self._erased, self._aimed, self._examined = erasures, {}, dict.fromkeys(self._examined)
        for search_id in self._examined.keys() - {each.search for each in watched}:
            self._drop(search_id)
        self._postings.use(self._network.hosts.roster)
        owners = {name: self._stores.users.named(name) for name in {s.owner for s in watched}}
        model = self._models.stamp()
        for each in watched:
            aimed = self._aimed.get(each.search)
            if aimed and aimed.until < time.monotonic():
                del self._aimed[each.search], self._examined[each.search]
            seen = (each, owners[each.owner], model, each.ends <= time.time())
            if self._examined.get(each.search) != seen:
                self._examined[each.search] = None
                if attempt(lambda each=each: self._examine(each)):  # type: ignore[misc]
                    self._examined[each.search] = seen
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

    def _erasures(self) -> object:
        """Return a value that changes when an erasure is ordered, and when it is carried out."""
        return self._stores.confirmations.notes.get(LAST_ERASURE), self._stores.erasures.behind()

    def _spend(self, search_id: str, offers: list[Offer]) -> None:
        raised, gone = attempt(lambda: self._raiser.raise_alerts(search_id, offers)) or ((), ())
        for offer in (*raised, *gone):
            host = self._network.hosts.roster.host_of.get(offer.camera, "")
            self._postings.settle(search_id, host, offer, raised=offer in raised)
        left = [offer for offer in offers if offer not in raised and offer not in gone]
        self._held_back = self._held_back | {search_id: (left, time.monotonic())}

    def _examine(self, standing: Standing) -> bool:
        search_id = standing.search
        with self._stores.turn():
            saved = self._stores.searches.get(search_id)
            follow = terms.settled(self._stores, search_id, saved.info if saved else None)
        if not (saved and follow) or follow.info.ended:
            self._drop(search_id)
            return False
        state, model = SearchState.from_bytes(saved.state), self._models.current()
        info, version = follow.info, model and model.version
        answers = (state.token, frozenset(state.confirmed), frozenset(state.rejected))
        basis = (info.ends, follow.since, version, answers)
        if search_id not in self._aimed or self._aimed[search_id].basis != basis:
            self._aimed[search_id] = self._aim(follow, saved, state, model)._replace(basis=basis)
        return True

    def _aim(
        self, follow: Follow, saved: Saved, state: SearchState, model: SiteModel | None
    ) -> _Aimed:
        info, again = follow.info, time.monotonic() + _AIM_AGAIN_S
        if (problem := terms.why_not(state, model)) or not model:
            self._postings.withdraw(info.search_id)
            return _Aimed(None, problem, math.inf)
        if (evidence := saved.info.query.evidence) is not None:
            state.query = state.query.model_copy(update={"evidence": tuple(evidence)})
        spent = state.cost.model_copy()
        try:
            aim = take_aim(state, self._network, model)
        except (UnavailableError, NotFoundError) as error:
            self._postings.withdraw(info.search_id)
            return _Aimed(None, f"The query's own sighting cannot be had: {error}.", again)
        finally:
            down, up = state.cost.bytes_down, state.cost.bytes_up
            self._stores.count(FollowEvent(down - spent.bytes_down, up - spent.bytes_up))
        with self._stores.turn():
            raised = {Ref(e.camera, e.key): e.time for e in self._store.raised(info.search_id)}
        cameras = None if info.cameras is None else frozenset(info.cameras)
        posting = Posting(aim, follow.since, info.ends.timestamp(), cameras, raised)
        self._postings.post(info.search_id, posting)
        return _Aimed(None, None, time.monotonic() + _AIM_LASTS_S if aim.whole else again)

    def _drop(self, search_id: str) -> None:
        self._postings.withdraw(search_id)
        for notes in (self._examined, self._aimed, self._reported):
            notes.pop(search_id, None)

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
        roster = self._network.hosts.roster
        away = roster.config.cameras.keys() - roster.host_of.keys() if self._aimed else set()
        for search_id, aimed in self._aimed.items():
            untold = (roster.hosts.get(host, ()) for host in self._postings.untold(search_id))
            missing = away.union(*untold)
            status = (len(self._held_back.get(search_id, ((),))[0]), missing, aimed.paused)
            if self._reported.get(search_id) == status:
                continue
            with self._stores.turn():
                if (follow := self._store.get(search_id)) and not (info := follow.info).ended:
                    info.waiting, _, info.paused = status
                    info.missing = sorted(missing.intersection(info.cameras or missing))
                    self._store.put(follow)
            self._reported[search_id] = status
