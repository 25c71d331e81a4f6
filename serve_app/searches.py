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
from crosscam.client.models import (
    Answers,
    RoundReply,
    RoundRequest,
    RoundSummary,
    SearchDetail,
    SearchInfo,
    SearchRequest,
)
from crosscam.cloud.patience import one_round
from crosscam.cloud.searches import QUERY, Copy, Saved
from crosscam.cloud.visits import group_visits
from crosscam.errors import ConflictError, UnavailableError
from crosscam.monitoring.events import BrowseEvent, Event
from crosscam.search.loop import Search
from crosscam.search.state import SearchState
from crosscam.sightings import Ref
from crosscam.site_model import SiteModel
from serve_app import queries, search_state
from serve_app.context import SiteContext
from serve_app.rounds import Played, reply_of, run_round
from serve_app.search_state import Change

_ATTEMPTS = 8


@one_round()
def start_search(site: SiteContext, user: User, request: SearchRequest) -> RoundReply:
    """Start a search and run its first round."""
    began = time.time()
    prepared = queries.prepare(site, user, request)

    def start(model: SiteModel | None) -> Search:
        search = Search.start(prepared.query, site.network, model)
        search.state.cost.bytes_down += prepared.bytes_down
        search.state.cost.bytes_up += prepared.bytes_up
        return search

    search, played = _play(site, start, began, previous=None)
    source = prepared.source
    info = SearchInfo(
        search_id=_digest(f"{user.name} {request.request_id or secrets.token_hex()}"),
        owner=user.name,
        reason=request.reason,
        query=queries.describe(request, prepared),
        created=datetime.fromtimestamp(began, UTC),
        fingerprint=site.backbone.fingerprint,
        model_version=search.state.version,
        last_round=played.summary,
    )
    events: list[Event] = [played.event]
    if source:
        place = (source.camera, source.id, source.time, source.arrival or began)
        own = Copy(QUERY, QUERY, *place, None, "", source.image)
        events.append(BrowseEvent(crops=1, bytes_up=0))  # Its bytes are in the round's.
    else:
        query = prepared.query
        own = Copy(QUERY, QUERY, query.camera, None, query.time, began, None, "", prepared.image)
    saved = Saved(0, "", info, b"").revised(search.state)
    change = Change(saved, began, [own, *played.copies], events)
    if site.cloud.run(search_state.create, change, site.config.limits.open_searches):
        return reply_of(info, played.results)
    return _stored_round(site, user, info.search_id)


@one_round()
def next_round(site: SiteContext, user: User, search_id: str, request: RoundRequest) -> RoundReply:
    """Apply the answers and run the round after `request.after`, unless it has been run."""
    verdicts, digest = request.verdicts(), _digest(request.model_dump_json())
    for _ in range(_ATTEMPTS):
        began = time.time()
        saved = site.cloud.run(search_state.load, user, search_id)
        last = saved.info.last_round
        if request.after != last.round:
            repeated = digest == saved.request or not (verdicts or request.refresh)
            if repeated and request.after + 1 == last.round:
                return _stored_round(site, user, search_id)
            raise ConflictError(
                f"the search is at round {last.round}, not {request.after}: read it again"
            )
        search, played = _play(site, partial(_resume, site, saved, request), began, previous=last)
        saved.info.last_round = played.summary
        saved.info.model_version = search.state.version
        saved = saved.revised(search.state)._replace(request=digest)
        change = Change(saved, began, played.copies, [played.event])
        if site.cloud.run(search_state.swap, user, change, verdicts):
            return reply_of(saved.info, played.results)
    raise UnavailableError("others keep changing this search; try again")


def answer(site: SiteContext, user: User, search_id: str, answers: Answers) -> SearchInfo:
    """Record verdicts without running a round."""
    verdicts = answers.verdicts()
    for _ in range(_ATTEMPTS):
        saved = site.cloud.run(search_state.load, user, search_id)
        search = _resume(site, saved, answers, site.model())
        change = Change(saved.revised(search.state), time.time())
        if site.cloud.run(search_state.swap, user, change, verdicts):
            return saved.info
    raise UnavailableError("others keep changing this search; try again")


def read_search(
    site: SiteContext, user: User, search_id: str, *, images: bool = True
) -> SearchDetail:
    """Return a search that the user may open, with all of its results so far."""
    info, copies = site.cloud.run(search_state.read, user, search_id, images=images)
    results = [copy.to_result() for copy in copies if copy.rank != QUERY]
    image = next((copy.image for copy in copies if copy.rank == QUERY), None)
    return SearchDetail(
        **dict(info), query_image=image, results=results, visits=group_visits(results)
    )


def _stored_round(site: SiteContext, user: User, search_id: str) -> RoundReply:
    info, copies = site.cloud.run(search_state.latest_round, user, search_id)
    return reply_of(info, [copy.to_result() for copy in copies])


def _play(
    site: SiteContext,
    open_search: Callable[[SiteModel | None], Search],
    began: float,
    previous: RoundSummary | None,
) -> tuple[Search, Played]:
    """Run a round, and run it again if it lost cameras because they moved to a newer model."""
    while True:
        model = site.model()
        try:
            search = open_search(model)
            played = run_round(site, search, model, began, previous)
        except UnavailableError:
            if site.model() is model:
                raise
        else:
            if not played.summary.missing or site.model() is model:
                return search, played


def _resume(site: SiteContext, saved: Saved, answers: Answers, model: SiteModel | None) -> Search:
    state, evidence = SearchState.from_bytes(saved.state), saved.info.query.evidence
    if evidence is not None:  # The record that says who may open it also says what it may ask.
        state.query = state.query.model_copy(update={"evidence": tuple(evidence)})
    search = Search(state, site.network, model)
    groups = (answers.confirm, answers.reject, answers.undo)
    search.answer(*([Ref.of(ref.camera, ref.id) for ref in group] for group in groups))
    if isinstance(answers, RoundRequest) and answers.refresh:
        search.refresh()
    return search


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
