"""What the search routes ask of the cloud's state. Each function is one atomic call."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from crosscam.access.roles import Role, User
from crosscam.client.models import SearchInfo, Verdict
from crosscam.cloud.searches import QUERY, Copy, Saved
from crosscam.errors import (
    ForbiddenError,
    NotFoundError,
    StorageFullError,
    TooManyRequestsError,
)
from crosscam.monitoring.events import Event, MatchEvent
from serve_app.state import CloudState

Verdicts = Mapping[tuple[str, str], Verdict | None]


class Change(NamedTuple):
    """A search's next revision, made by a replica that started on it at `began`."""

    saved: Saved
    began: float
    copies: Sequence[Copy] = ()
    events: Sequence[Event] = ()

    @property
    def size_bytes(self) -> int:
        """About what it takes on disk, where a copy has two pages besides its crop."""
        return len(self.saved.state) + sum(len(copy.image or b"") + 8192 for copy in self.copies)


def create(state: CloudState, change: Change, most_open: int) -> bool:
    """Store a new search. Return False if a retry of its request got there first."""
    info = change.saved.info
    if state.searches.get(info.search_id):
        return False
    if state.searches.count(info.owner) >= most_open:
        raise TooManyRequestsError(f"a user has at most {most_open} open searches; close some")
    state.erasures.refuse_erased(change.began, change.copies)
    state.reserve.require_room(change.size_bytes)
    query = info.query.model_dump(mode="json", exclude_none=True)
    state.audit.record(info.owner, "search", search=info.search_id, reason=info.reason, query=query)
    state.searches.put(change.saved, change.copies)
    state.metrics.record(change.events)
    return True


def load(state: CloudState, user: User, search_id: str) -> Saved:
    """Return a search that the user may open."""
    saved = state.searches.get(search_id)
    if saved is None or not _may_open(user, saved.info):
        raise NotFoundError(f"there is no open search {search_id!r}")
    return saved


def swap(state: CloudState, user: User, change: Change, verdicts: Verdicts) -> bool:
    """Store a change. Return False, and store nothing, if another replica's came first."""
    saved, search_id = change.saved, change.saved.info.search_id
    current = load(state, user, search_id)
    if current.revision != saved.revision - 1:
        return False
    state.erasures.refuse_erased(change.began, change.copies)
    state.reserve.require_room(change.size_bytes)
    events = list(change.events)
    held = state.searches.copies(search_id, images=False) if verdicts else []
    by_rank = _by_rank(verdicts, held)
    held = [copy._replace(verdict=by_rank.get(copy.rank, copy.verdict)) for copy in held]
    confirmed = [copy for copy in held if copy.verdict == "confirmed"]
    if confirmed and not current.matched:
        saved = saved._replace(matched=True)
        events.append(MatchEvent(confirmed[0].round, time.time() - saved.info.created.timestamp()))
    if verdicts:
        _record_answers(state, user, search_id, verdicts)
    if change.copies:
        _record_viewing(state, user, saved.info, round=saved.info.last_round.round)
    state.searches.put(saved, change.copies, by_rank)
    state.metrics.record(events)
    if verdicts:
        query = [copy for copy in held if copy.rank == QUERY]
        with suppress(StorageFullError):  # They only help a later fit; the search goes on.
            state.confirmations.replace(search_id, query + confirmed)
    return True


def read(
    state: CloudState, user: User, search_id: str, *, images: bool
) -> tuple[SearchInfo, list[Copy]]:
    """Return a search and all that it holds."""
    info = load(state, user, search_id).info
    if images:
        _record_viewing(state, user, info)
    return info, state.searches.copies(search_id, images=images)


def latest_round(state: CloudState, user: User, search_id: str) -> tuple[SearchInfo, list[Copy]]:
    """Return a search and the results of its latest round."""
    info = load(state, user, search_id).info
    _record_viewing(state, user, info, round=info.last_round.round)
    return info, state.searches.copies(search_id, first_round=info.last_round.round, images=True)


def visible(state: CloudState, user: User) -> list[SearchInfo]:
    """Return the searches that a user may open, newest first."""
    return [info for info in state.searches.infos() if _may_open(user, info)]


def share(state: CloudState, user: User, search_id: str, names: Sequence[str]) -> SearchInfo:
    """Set who, besides its owner, may open a search."""
    saved = _load_own(state, user, search_id)
    state.users.require(names)
    saved.info.shared_with = sorted(set(names))
    state.audit.record(user.name, "share search", search=search_id, users=saved.info.shared_with)
    state.searches.put(saved._replace(revision=saved.revision + 1))
    return saved.info


def close(state: CloudState, user: User, search_id: str) -> None:
    """Delete a search and its copies."""
    _load_own(state, user, search_id)
    state.searches.delete(search_id)


def _record_viewing(state: CloudState, user: User, info: SearchInfo, **details: int) -> None:
    """The search's own entry covers what its owner sees."""
    if user.name != info.owner:
        state.audit.record(user.name, "read search", search=info.search_id, **details)


def _record_answers(state: CloudState, user: User, search_id: str, verdicts: Verdicts) -> None:
    answers: dict[str, list[dict[str, str]]] = {}
    for (camera, name), verdict in verdicts.items():
        answers.setdefault(verdict or "undone", []).append({"camera": camera, "id": name})
    state.audit.record(user.name, "answer", search=search_id, **answers)


def _may_open(user: User, info: SearchInfo) -> bool:
    return user.may_open(info.owner, info.shared_with, info.query.evidence)


def _load_own(state: CloudState, user: User, search_id: str) -> Saved:
    saved = load(state, user, search_id)
    if user.name != saved.info.owner and user.role is not Role.ADMIN:
        raise ForbiddenError(f"only {saved.info.owner} or an admin may share or close this search")
    return saved


def _by_rank(verdicts: Verdicts, held: Sequence[Copy]) -> dict[int, Verdict | None]:
    """A result that was erased or has expired since it was shown has no copy, and is skipped."""
    ranks = {(copy.camera, copy.id): copy.rank for copy in held if copy.rank != QUERY}
    return {ranks[pair]: verdict for pair, verdict in verdicts.items() if pair in ranks}
