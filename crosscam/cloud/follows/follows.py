"""What users do with follows: start, renew and end them, and read their alerts."""

import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from crosscam.access.roles import Role, User
from crosscam.client.follow_models import Alert, FollowInfo, FollowRequest, WhereNext
from crosscam.client.open_search_models import SearchInfo
from crosscam.cloud.follows import terms
from crosscam.cloud.follows.outlook import outlook
from crosscam.cloud.models.store import ModelStore
from crosscam.cloud.network import Network
from crosscam.cloud.playback import Playback
from crosscam.cloud.searches.keeping import OpenSearches
from crosscam.cloud.stores.follows import Follow, Raised
from crosscam.cloud.stores.searches import Saved
from crosscam.cloud.stores.stores import Stores
from crosscam.errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    TooManyRequestsError,
)
from crosscam.monitoring.follows import FollowsState
from crosscam.search.state import SearchState

#: Alerts in one reply.
PAGE = 200


class News(NamedTuple):
    """Some alerts, and all the follows that they were looked for in."""

    alerts: list[Alert]
    follows: list[FollowInfo]


class Follows:
    """No method asks a camera: the site's one `Follower` sees each change, and acts on it."""

    def __init__(
        self, stores: Stores, network: Network, models: ModelStore, searches: OpenSearches
    ) -> None:
        self._stores, self._network, self._models = stores, network, models
        self._searches, self._store = searches, stores.searches.follows

    def start(self, user: User, search_id: str, request: FollowRequest) -> FollowInfo:
        """Follow a search's target, or renew the follow that it has."""
        settings, model = self._network.config.follow, self._models.current()
        duration_s = request.duration_s or min(settings.default_s, settings.longest_s)
        if duration_s > settings.longest_s:
            raise InputError(f"a follow lasts at most {settings.longest_s:,.0f} s on this site")
        with self._stores.turn():
            saved, old = self._load(user, search_id)
            state, now = SearchState.from_bytes(saved.state), _now()
            renewed = old if old and not old.info.ended else None
            if renewed:
                _require_say(user, renewed.info, saved.info)
            elif problem := terms.why_not(state, model):
                raise ConflictError(f"this search cannot be followed. {problem}")
            elif len(self._store.running()) >= settings.most:
                raise TooManyRequestsError(f"the site runs at most {settings.most} follows at once")
            reason = request.reason.strip() or (old.info if old else saved.info).reason.strip()
            if not reason:
                raise InputError("a follow needs a reason")
            started = old.info.started if old else now
            limit = started + timedelta(seconds=settings.longest_s)
            if now >= limit:
                raise ConflictError(
                    f"this search was first followed over {settings.longest_s:,.0f} s ago, which"
                    " is the site's limit"
                )
            ends = min(now + timedelta(seconds=duration_s), limit)
            if renewed:
                changes = {"reason": reason, "ends": ends, "limit": limit}
                follow = renewed._replace(info=renewed.info.model_copy(update=changes))
            else:
                query = saved.info.query
                info = FollowInfo(
                    search_id=search_id,
                    owner=user.name,
                    reason=reason,
                    started=started,
                    ends=ends,
                    limit=limit,
                    cameras=query.cameras or query.evidence,
                    budget=query.budget,
                    alerts=old.info.alerts if old else 0,
                )
                follow = Follow(info, max(state.began, old.info.ends.timestamp() if old else 0))
            action = "renew follow" if renewed else "follow"
            self._stores.audit.record(user.name, action, search=search_id, reason=reason, ends=ends)
            self._store.put(follow)
            self._stores.searches.flush()
        return follow.info

    def stop(self, user: User, search_id: str) -> FollowInfo:
        """End a search's follow. The search stays open."""
        with self._stores.turn():
            saved, follow = self._load(user, search_id)
            follow = _required(follow, search_id)
            _require_say(user, follow.info, saved.info)
            if not follow.info.ended:
                follow = terms.end(self._stores, follow, "stopped", user.name)
                self._stores.searches.flush()
        return follow.info

    def read(self, user: User, search_id: str) -> FollowInfo:
        """Return a search's follow, running or ended."""
        with self._stores.turn():
            return _required(self._load(user, search_id)[1], search_id).info

    def visible(self, user: User) -> list[FollowInfo]:
        """Return the follows of the searches that a user may open, the latest to end first."""
        with self._stores.turn():
            found = [follow for _, follow in self._open_to(user)]
        return sorted(found, key=lambda info: info.ends, reverse=True)

    def news(
        self, user: User, after: int = 0, search_id: str | None = None, *, images: bool = True
    ) -> News:
        """Return the first `PAGE` alerts above a number, in order.

        They are those of one search, or else of all that are the user's or shared with them.
        """
        with self._stores.turn():
            if search_id is None:
                pairs = [pair for pair in self._open_to(user) if _concerns(user, *pair)]
            else:
                saved, follow = self._load(user, search_id)
                pairs = [(saved.info, follow.info)] if follow else []
            owners = {search.search_id: search.owner for search, _ in pairs}
            raised = self._store.after(after, owners, PAGE)
            for other in sorted(
                {each.search for each in raised if owners[each.search] != user.name}
            ):
                ids = [each.id for each in raised if each.search == other]
                self._stores.audit.record(user.name, "read search", search=other, alerts=ids)
            return News([self._alert(each, images) for each in raised], [f for _, f in pairs])

    def stamp(self) -> object:
        """Return a value that changes with any follow, its search or its alerts."""
        with self._stores.turn():
            return self._store.standings()

    def state(self) -> FollowsState:
        """Return what the metrics and the conditions tell of follows."""
        with self._stores.turn():
            running = [self._store.get(search_id) for search_id in self._store.running()]
            backlog = self._store.backlog() if self._network.config.follow.webhook else (0, 0, None)
        return FollowsState([follow.info for follow in running if follow], *backlog)

    def where_next(self, user: User, search_id: str) -> WhereNext:
        """Return where a search's target was last seen, and where it is likeliest to be next."""
        search = self._searches.read(user, search_id, images=False)
        with self._stores.turn():
            live = search_id in self._store.running()
        return outlook(search, self._models.current(), self._network.names(), live)

    def _load(self, user: User, search_id: str) -> tuple[Saved, Follow | None]:
        saved = self._searches.load_in_turn(user, search_id)
        return saved, terms.settled(self._stores, search_id, saved.info)

    def _open_to(self, user: User) -> list[tuple[SearchInfo, FollowInfo]]:
        pairs = []
        for standing in self._store.standings():
            saved = self._stores.searches.get(standing.search)
            if not (saved and terms.may_hear(user, saved.info)):
                continue
            if follow := terms.settled(self._stores, standing.search, saved.info):
                pairs.append((saved.info, follow.info))
        return pairs

    def _alert(self, raised: Raised, images: bool) -> Alert:
        (copy,) = self._stores.searches.copies(raised.search, rank=raised.rank, images=images)
        result = copy.to_result().model_copy(update={"alert": raised.id})
        Playback(self._network).link([result])
        return Alert(
            id=raised.id,
            number=raised.number,
            search_id=raised.search,
            raised=datetime.fromtimestamp(raised.raised, UTC),
            result=result,
        )


def _now() -> datetime:
    return datetime.fromtimestamp(time.time(), UTC)


def _required(follow: Follow | None, search_id: str) -> Follow:
    if follow is None:
        raise NotFoundError(f"search {search_id!r} has not been followed")
    return follow


def _concerns(user: User, search: SearchInfo, follow: FollowInfo) -> bool:
    return user.name in (search.owner, follow.owner, *search.shared_with)


def _require_say(user: User, follow: FollowInfo, search: SearchInfo) -> None:
    if user.name not in (follow.owner, search.owner) and user.role is not Role.ADMIN:
        owners = " or ".join(sorted({follow.owner, search.owner}))
        raise ForbiddenError(f"only {owners} or an admin may renew or end this follow")
