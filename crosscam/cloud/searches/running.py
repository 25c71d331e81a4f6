"""A search on a replica: read its state, run the round loop, and compare-and-swap the result.

Any replica can run any round. If two run the same one, the first to store it wins, and the other
replies with what was stored.
"""

import hashlib
import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from crosscam.access.roles import User
from crosscam.camera.arrivals import CountArrivals
from crosscam.client.models import Answers, RoundReply, RoundRequest, RoundSummary, SearchRequest
from crosscam.client.open_search_models import Arrivals, SearchDetail, SearchInfo
from crosscam.cloud.colours import Colours
from crosscam.cloud.gaps import RecordingGaps
from crosscam.cloud.models.store import ModelStore
from crosscam.cloud.network import Network
from crosscam.cloud.patience import one_round
from crosscam.cloud.places import removed_cameras
from crosscam.cloud.searches import queries
from crosscam.cloud.searches.earlier import Earlier
from crosscam.cloud.searches.keeping import Change, OpenSearches
from crosscam.cloud.searches.rounds import RoundRun, reply_of, run_round
from crosscam.cloud.stores.searches import QUERY, Copy, Saved
from crosscam.cloud.stores.stores import Stores
from crosscam.errors import ConflictError, UnavailableError
from crosscam.monitoring.events import BrowseEvent, Event
from crosscam.search.loop import Search
from crosscam.search.state import SearchState
from crosscam.sightings import Ref
from crosscam.site_model import SiteModel

_ATTEMPTS = 8


class Searches(OpenSearches):
    """The open searches, and the rounds that start and change them."""

    def __init__(self, stores: Stores, network: Network, models: ModelStore) -> None:
        super().__init__(stores, network.config.limits)
        self._network, self._models, self._gaps = network, models, RecordingGaps(network)
        self.colours = Colours(stores, network, models.backbone.fingerprint)

    def read(self, user: User, search_id: str, *, images: bool = True) -> SearchDetail:
        search = super().read(user, search_id, images=images)
        search.removed_cameras = removed_cameras(self._network, search.cameras_named)
        return search

    @one_round()
    def start(
        self, user: User, request: SearchRequest, earlier: Earlier | None = None
    ) -> RoundReply:
        """Start a search and run its first round."""
        began = time.time()
        prepared = queries.prepare(
            self._network, self._models.backbone, self.colours, user, request
        )

        def begin(model: SiteModel | None) -> Search:
            search = Search.start(prepared.query, self._network, model)
            search.state.cost.bytes_down += prepared.bytes_down
            search.state.cost.bytes_up += prepared.bytes_up
            if earlier:
                earlier.seed(search.state)
            return search

        search, ran = self._run(begin, began, previous=earlier.summary if earlier else None)
        source = prepared.source
        info = SearchInfo(
            search_id=_digest(f"{user.name} {request.request_id or secrets.token_hex()}"),
            owner=user.name,
            reason=request.reason,
            query=queries.describe(request, prepared),
            created=datetime.fromtimestamp(began, UTC),
            fingerprint=self._models.backbone.fingerprint,
            model_version=search.state.version,
            last_round=ran.summary,
        )
        events: list[Event] = [ran.event]
        if source:
            place = (source.camera, source.id, source.time, source.arrival or began)
            own = Copy(QUERY, QUERY, *place, None, "", source.image)
            events.append(BrowseEvent(crops=1, bytes_up=0))  # Its bytes are in the round's.
        else:
            query = prepared.query
            own = Copy(
                QUERY, QUERY, query.camera, None, query.time, began, None, "", prepared.image
            )
        saved = Saved(0, "", info, b"").revised(search.state)
        change = Change(saved, began, [own, *ran.copies], events)
        if self.create(earlier.added_to(change) if earlier else change):
            return reply_of(saved.info, ran.results)
        return self.latest_round(user, info.search_id)

    @one_round()
    def next_round(self, user: User, search_id: str, request: RoundRequest) -> RoundReply:
        """Apply the answers and run the round after `request.after`, unless it has been run."""
        verdicts, digest = request.verdicts(), _digest(request.model_dump_json())
        for _ in range(_ATTEMPTS):
            began = time.time()
            saved = self.load(user, search_id)
            last = saved.info.last_round
            if request.after != last.round:
                repeated = digest == saved.request or not (verdicts or request.refresh)
                if repeated and request.after + 1 == last.round:
                    return self.latest_round(user, search_id)
                raise ConflictError(
                    f"the search is at round {last.round}, not {request.after}: read it again"
                )
            search, ran = self._run(partial(self._resume, saved, request), began, previous=last)
            saved.info.last_round = ran.summary
            saved.info.model_version = search.state.version
            saved = saved.revised(search.state)._replace(request=digest)
            change = Change(saved, began, ran.copies, [ran.event])
            if self.swap(user, change, verdicts):
                return reply_of(saved.info, ran.results)
        raise UnavailableError("others keep changing this search; try again")

    def answer(self, user: User, search_id: str, answers: Answers) -> SearchInfo:
        """Record verdicts without running a round."""
        verdicts = answers.verdicts()
        for _ in range(_ATTEMPTS):
            saved = self.load(user, search_id)
            search = self._resume(saved, answers, self._models.current())
            change = Change(saved.revised(search.state), time.time())
            if self.swap(user, change, verdicts):
                return change.saved.info
        raise UnavailableError("others keep changing this search; try again")

    def arrivals(self, user: User, search_id: str) -> Arrivals:
        """Count the sightings that pass a search's filters, and that a refresh would take in."""
        saved = self.load(user, search_id)
        state, shown = SearchState.from_bytes(saved.state), saved.info.query
        cameras = self._network.among(shown.cameras or shown.evidence)
        count = CountArrivals(cameras, time.time() - state.began, state.query.span)
        done = self._network.exchange(count)
        self._stores.count(BrowseEvent(0, done.bytes_up, done.bytes_down))
        return Arrivals(
            sightings=sum(sum(reply.values()) for reply in done.replies),
            since=datetime.fromtimestamp(state.began, UTC),
            missing=sorted(done.missing),
        )

    def _run(
        self,
        open_search: Callable[[SiteModel | None], Search],
        began: float,
        previous: RoundSummary | None,
    ) -> tuple[Search, RoundRun]:
        """Run a round, and run it again if it lost cameras because they moved to a newer model."""
        self._gaps.refresh()
        while True:
            model = self._models.current()
            try:
                search = open_search(model)
                ran = run_round(self._gaps, self.colours, search, model, began, previous)
            except UnavailableError:
                if self._models.current() is model:
                    raise
            else:
                if not ran.summary.missing or self._models.current() is model:
                    return search, ran

    def _resume(self, saved: Saved, answers: Answers, model: SiteModel | None) -> Search:
        if answers.revision not in (None, saved.revision):
            raise ConflictError(f"the search has moved on to revision {saved.revision}: read it")
        state, evidence = SearchState.from_bytes(saved.state), saved.info.query.evidence
        if evidence is not None:  # The record that says who may open it also says what it may ask.
            state.query = state.query.model_copy(update={"evidence": tuple(evidence)})
        refresh = isinstance(answers, RoundRequest) and answers.refresh
        if refresh:
            state.query, _, _, down, up = queries.with_colours(self.colours, state.query)
            state.cost.bytes_down += down
            state.cost.bytes_up += up
        search = Search(state, self._network, model)
        groups = (answers.confirm, answers.reject, answers.undo)
        search.answer(*([Ref.of(ref.camera, ref.id) for ref in group] for group in groups))
        if refresh:
            search.refresh()
        return search


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
