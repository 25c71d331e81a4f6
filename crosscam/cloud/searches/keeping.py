"""Open searches between rounds: who may open them, and their audited, atomic changes."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from crosscam.access.roles import Role, User
from crosscam.client.models import RoundReply, Verdict
from crosscam.client.open_search_models import SearchDetail, SearchInfo
from crosscam.cloud.searches.rounds import reply_of
from crosscam.cloud.searches.visits import group_visits
from crosscam.cloud.stores.searches import QUERY, Copy, Saved
from crosscam.cloud.stores.stores import Stores
from crosscam.config import MB, Limits
from crosscam.errors import ForbiddenError, NotFoundError, StorageFullError, TooManyRequestsError
from crosscam.monitoring.events import Event, MatchEvent

Verdicts = Mapping[tuple[str, str], Verdict | None]


class Change(NamedTuple):
    """A search's next revision, made by a replica that started on it at `began`."""

    saved: Saved
    began: float
    copies: Sequence[Copy] = ()
    events: Sequence[Event] = ()
    #: Copies from a case, which may hold what has been erased.
    kept: Sequence[Copy] = ()


class OpenSearches:
    """Each public method is one turn with the stores, unless it says otherwise."""

    def __init__(self, stores: Stores, limits: Limits) -> None:
        self._stores, self._store, self._limits = stores, stores.searches, limits

    def visible(self, user: User) -> list[SearchInfo]:
        """Return the searches that a user may open, newest first."""
        with self._stores.turn():
            return self._stores.users.without_removed(
                [info for info in self._store.infos() if _may_open(user, info)]
            )

    def read(self, user: User, search_id: str, *, images: bool = True) -> SearchDetail:
        """Return a search with all of its results so far. No camera is asked."""
        with self._stores.turn():
            info = self.load_in_turn(user, search_id).info
            if images:
                self._record_viewing(user, info)
            copies = self._store.copies(search_id, images=images)
        results = [copy.to_result() for copy in copies if copy.rank != QUERY]
        image = next((copy.image for copy in copies if copy.rank == QUERY), None)
        visits = group_visits(results)
        return SearchDetail(**dict(info), query_image=image, results=results, visits=visits)

    def latest_round(self, user: User, search_id: str) -> RoundReply:
        """Return the reply of a search's latest round again."""
        with self._stores.turn():
            info = self.load_in_turn(user, search_id).info
            self._record_viewing(user, info, round=info.last_round.round)
            copies = self._store.copies(search_id, first_round=info.last_round.round, images=True)
        results = (copy.to_result() for copy in copies)
        return reply_of(info, [result for result in results if not result.alert])

    def share(self, user: User, search_id: str, names: Sequence[str]) -> SearchInfo:
        """Set who, besides its owner, may open a search."""
        with self._stores.turn():
            saved = self._load_own(user, search_id).next()
            self._stores.users.require_able(names, saved.info.query.evidence)
            users = saved.info.shared_with = sorted(set(names))
            self._stores.audit.record(user.name, "share search", search=search_id, users=users)
            self._store.put(saved)
        return saved.info

    def close(self, user: User, search_id: str) -> None:
        """Delete a search and its copies."""
        with self._stores.turn():
            self._load_own(user, search_id)
            self._store.delete(search_id)

    def load(self, user: User, search_id: str) -> Saved:
        """Return a search that the user may open."""
        with self._stores.turn():
            return self.load_in_turn(user, search_id)

    def create(self, change: Change) -> bool:
        """Store a new search. Return False if a retry of its request got there first."""
        info, most = change.saved.info, self._limits.open_searches
        query = info.query.model_dump(mode="json", exclude_none=True)
        details = {"search": info.search_id, "reason": info.reason, "query": query}
        with self._stores.turn():
            if self._store.get(info.search_id):
                return False
            if self._store.count(info.owner) >= most:
                raise TooManyRequestsError(f"a user has at most {most} open searches; close some")
            self.admit(change)
            self._stores.audit.record(info.owner, "search", **details)
            self._store.put(change.saved, [*change.copies, *change.kept], events=change.events)
        return True

    def swap(self, user: User, change: Change, verdicts: Verdicts) -> bool:
        """Store a change. Return False, and store nothing, if another replica's came first."""
        saved, search_id, events = change.saved, change.saved.info.search_id, list(change.events)
        with self._stores.turn():
            current = self.load_in_turn(user, search_id)
            if current.revision != saved.revision - 1:
                return False
            self.admit(change)
            held = self._store.copies(search_id, images=False) if verdicts else []
            by_rank = _by_rank(verdicts, held)
            confirmed = [c for c in held if by_rank.get(c.rank, c.verdict) == "confirmed"]
            if confirmed and not current.matched:
                saved = saved._replace(matched=True)
                age_s = time.time() - saved.info.created.timestamp()
                events.append(MatchEvent(confirmed[0].round, age_s))
            if verdicts:
                self._record_answers(user, search_id, verdicts)
            if change.copies:
                self._record_viewing(user, saved.info, round=saved.info.last_round.round)
            self._store.put(saved, change.copies, by_rank, events)
            if verdicts and not saved.info.case_id:  # A case's may be expired or erased ones.
                query = [copy for copy in held if copy.rank == QUERY]
                with suppress(StorageFullError):  # They only help a later fit; the search goes on.
                    self._stores.confirmations.replace(search_id, query + confirmed)
        return True

    def admit(self, change: Change) -> None:
        """Refuse a change with erased copies, or for which there is no room. Call it in a turn."""
        self._stores.erasures.refuse_erased(change.began, change.copies)
        # A copy takes two pages besides its crop.
        size = len(change.saved.state) + sum(
            len(copy.image or b"") + 8192 for copy in (*change.copies, *change.kept)
        )
        self._stores.reserve.require_room(size, self._limits.reserve_mb * MB)
        self._stores.wrote(size)

    def load_in_turn(self, user: User, search_id: str) -> Saved:
        """Do as `load`, for a caller that has the turn."""
        saved = self._store.get(search_id)
        if saved is None or not _may_open(user, saved.info):
            raise NotFoundError(f"there is no open search {search_id!r}")
        self._stores.users.without_removed([saved.info])
        return saved

    def _load_own(self, user: User, search_id: str) -> Saved:
        saved = self.load_in_turn(user, search_id)
        if user.name != (owner := saved.info.owner) and user.role is not Role.ADMIN:
            raise ForbiddenError(f"only {owner} or an admin may share or close this search")
        return saved

    def _record_viewing(self, user: User, info: SearchInfo, **details: int) -> None:
        """The search's own entry covers what its owner sees."""
        if user.name != info.owner:
            self._stores.audit.record(user.name, "read search", search=info.search_id, **details)

    def _record_answers(self, user: User, search_id: str, verdicts: Verdicts) -> None:
        answers: dict[str, list[dict[str, str]]] = {}
        for (camera, name), verdict in verdicts.items():
            answers.setdefault(verdict or "undone", []).append({"camera": camera, "id": name})
        self._stores.audit.record(user.name, "answer", search=search_id, **answers)


def _may_open(user: User, info: SearchInfo) -> bool:
    return user.may_open(info.owner, info.shared_with, info.query.evidence)


def _by_rank(verdicts: Verdicts, held: Sequence[Copy]) -> dict[int, Verdict | None]:
    """A result that was erased or has expired since it was shown has no copy, and is skipped."""
    ranks = {(copy.camera, copy.id): copy.rank for copy in held if copy.rank != QUERY}
    return {ranks[pair]: verdict for pair, verdict in verdicts.items() if pair in ranks}
