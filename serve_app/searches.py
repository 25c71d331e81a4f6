"""A search on a replica: read its state, run the round loop, and compare-and-swap the result.

Any replica can run any round. If two run the same one, the first to store it wins, and the other
replies with what was stored.
"""

import hashlib
import secrets
import time
from datetime import UTC, datetime

from crosscam.access.roles import User
from crosscam.client.models import (
    Answers,
    RoundReply,
    RoundRequest,
    SearchDetail,
    SearchInfo,
    SearchRequest,
)
from crosscam.cloud.searches import QUERY, Copy, Saved
from crosscam.cloud.visits import group_visits
from crosscam.errors import ConflictError, UnavailableError
from crosscam.monitoring.events import BrowseEvent, Event
from crosscam.search.loop import Search
from crosscam.search.query import Ref
from crosscam.search.state import SearchState
from serve_app import queries, search_state
from serve_app.context import SiteContext
from serve_app.rounds import reply_of, run_round
from serve_app.search_state import Change

_ATTEMPTS = 8


def start_search(site: SiteContext, user: User, request: SearchRequest) -> RoundReply:
    """Start a search and run its first round."""
    began = time.time()
    prepared = queries.prepare(site, user, request)
    search = Search.start(prepared.query, site.network, site.model())
    search.state.cost.bytes_down += prepared.bytes_down
    search.state.cost.bytes_up += prepared.bytes_up
    played = run_round(site, search, began, previous=None)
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
        search = _resume(site, saved, request)
        if request.refresh:
            search.refresh()
        played = run_round(site, search, began, previous=last)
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
        change = Change(saved.revised(_resume(site, saved, answers).state), time.time())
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


def _resume(site: SiteContext, saved: Saved, answers: Answers) -> Search:
    search = Search(SearchState.from_bytes(saved.state), site.network, site.model())
    groups = (answers.confirm, answers.reject, answers.undo)
    search.answer(*([Ref.of(ref.camera, ref.id) for ref in group] for group in groups))
    return search


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
