"""Keeping each running follow's posting in step with its search, its owner and the site model."""

import math
import time
from functools import partial
from typing import NamedTuple

from crosscam.cloud.attempts import attempt
from crosscam.cloud.follows import terms
from crosscam.cloud.follows.postings import Posting, Postings
from crosscam.cloud.models.store import ModelStore
from crosscam.cloud.network import Network
from crosscam.cloud.stores.follows import Follow
from crosscam.cloud.stores.stores import Stores
from crosscam.errors import NotFoundError, UnavailableError
from crosscam.following.aim import SURE, Aim, take_aim
from crosscam.following.chances import bar
from crosscam.monitoring.events import FollowEvent
from crosscam.notes import LAST_ERASURE
from crosscam.search.state import SearchState
from crosscam.sightings import Ref
from crosscam.site_model import SiteModel

#: How soon an aim that lacks a camera's part is tried again.
_RETRY_S = 5.0
#: An aim is made from nothing this often, so that it outlasts no expired sighting by more.
_LASTS_S = 600.0


class _Aimed(NamedTuple):
    """A follow's aim or why it has none, and until when that will do."""

    aim: Aim | None
    paused: str | None
    until: float
    #: What it was made from.
    basis: object = None


class Aims:
    """One thread uses it."""

    def __init__(
        self, stores: Stores, network: Network, models: ModelStore, postings: Postings
    ) -> None:
        self._stores, self._network, self._models = stores, network, models
        self._postings, self._store = postings, stores.searches.follows
        #: For each running follow, how things stood when it was last examined, if that worked.
        self._examined: dict[str, object] = {}
        self._aimed: dict[str, _Aimed] = {}
        self._erasures: object = None
        self._model: object = None

    def update(self) -> None:
        """Examine each follow about which anything has changed, and end those that are due."""
        stores, erasures = self._stores, None
        with stores.turn():
            if watched := [e for e in self._store.standings() if e.running or e.revision is None]:
                # It changes when an erasure is ordered, and again once that is carried out.
                erasures = stores.confirmations.notes.get(LAST_ERASURE), stores.erasures.behind()
        if erasures != self._erasures:
            self._erasures, self._aimed = erasures, {}
        # While the hosts had another model, however briefly, they scored nothing.
        before, self._model = self._model, self._models.stamp()
        kept = {each.search for each in watched if self._model == before}
        for search_id in self._examined.keys() - kept:
            self._drop(search_id)
        owners = {name: stores.users.named(name) for name in {each.owner for each in watched}}
        glimpsed, now = self._postings.glimpsed(), time.time()
        for each in watched:
            search_id, aimed = each.search, self._aimed.get(each.search)
            if aimed and aimed.until < time.monotonic():
                del self._aimed[search_id]
            seen = (each, owners[each.owner], each.ends <= now, search_id in glimpsed)
            if search_id not in self._aimed or self._examined[search_id] != seen:
                self._examined[search_id] = None
                if attempt(partial(self._examine, search_id, search_id in glimpsed)):
                    self._examined[search_id] = seen

    def pauses(self) -> dict[str, str | None]:
        """Return, for each running follow, why it is paused."""
        return {search_id: aimed.paused for search_id, aimed in self._aimed.items()}

    def _examine(self, search_id: str, glimpsed: bool) -> bool:
        with self._stores.turn():
            saved = self._stores.searches.get(search_id)
            follow = terms.settled(self._stores, search_id, saved.info if saved else None)
            copies = self._stores.searches.copies(search_id, first_round=1, images=False)
        if not (saved and follow) or follow.info.ended:
            self._drop(search_id)
            return False
        results = (copy.to_result() for copy in copies)
        sure = [Ref.of(e.camera, e.id) for e in results if (e.probability or 0) >= SURE]
        state, model = SearchState.from_bytes(saved.state), self._models.current()
        if (evidence := saved.info.query.evidence) is not None:
            state.query = state.query.model_copy(update={"evidence": tuple(evidence)})
        answers = (state.token, frozenset(state.confirmed), frozenset(state.rejected), sure)
        basis = (follow.info.ends, follow.since, model and model.version, answers, glimpsed)
        if (last := self._aimed.get(search_id)) is None or last.basis != basis:
            self._aimed[search_id] = self._aim(follow, state, sure, model)._replace(basis=basis)
        return True

    def _aim(
        self, follow: Follow, state: SearchState, sure: list[Ref], model: SiteModel | None
    ) -> _Aimed:
        info, now, spent = follow.info, time.monotonic(), state.cost.model_copy()
        if (problem := terms.why_not(state, model)) or not model:
            self._postings.withdraw(info.search_id)
            return _Aimed(None, problem, math.inf)
        last = self._aimed.get(info.search_id)
        last = last if last and last.aim else None
        try:
            aim = take_aim(state, sure, self._network, model, last.aim if last else None)
        except (UnavailableError, NotFoundError) as error:
            self._postings.withdraw(info.search_id)
            return _Aimed(None, f"The query's sighting cannot be had: {error}.", now + _RETRY_S)
        moved = state.cost.bytes_down - spent.bytes_down, state.cost.bytes_up - spent.bytes_up
        with self._stores.turn():
            self._stores.searches.totals.record([FollowEvent(*moved)])
            raised = {Ref(e.camera, e.key): e.time for e in self._store.raised(info.search_id)}
        least = bar(self._network.config.follow.probability)
        cameras = None if info.cameras is None else frozenset(info.cameras)
        posting = Posting(aim, least, follow.since, info.ends.timestamp(), cameras, raised)
        self._postings.post(info.search_id, posting, everywhere=last is None)
        until = now + (_LASTS_S if aim.whole else _RETRY_S)
        return _Aimed(aim, None, min(until, last.until if last else math.inf))

    def _drop(self, search_id: str) -> None:
        self._postings.withdraw(search_id)
        self._examined.pop(search_id, None)
        self._aimed.pop(search_id, None)
