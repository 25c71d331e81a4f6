"""Which searches can be followed, and when a follow must end. Use the stores in a turn."""

import time
from datetime import UTC, datetime

from crosscam.access.roles import Role, User
from crosscam.client.follow_models import FollowEnd
from crosscam.client.open_search_models import SearchInfo
from crosscam.cloud.models.store import SITE
from crosscam.cloud.searches.rounds import why_no_probability
from crosscam.cloud.stores.follows import Follow
from crosscam.cloud.stores.stores import Stores
from crosscam.search.state import SearchState
from crosscam.site_model import SiteModel


def why_not(state: SearchState, model: SiteModel | None) -> str | None:
    """Return a sentence, if nothing can say how likely a new sighting is to show the target."""
    has_target = state.confirmed or not state.query.description
    if model and model.calibrated and state.query.strategy.calibrated and has_target:
        return None
    return f"It has no probabilities. {why_no_probability(state, model)}"


def may_hear(user: User | None, search: SearchInfo) -> bool:
    """Say whether a user may open a search, and so have its alerts."""
    if user is None or user.role not in (Role.OPERATOR, Role.ADMIN):
        return False
    return user.may_open(search.owner, search.shared_with, search.query.evidence)


def settled(stores: Stores, search_id: str, search: SearchInfo | None) -> Follow | None:
    """Return a search's follow, after ending it if that is due. `search` is None once closed."""
    follow = stores.searches.follows.get(search_id)
    if follow and not follow.info.ended:
        if follow.info.ends.timestamp() <= time.time():
            follow = end(stores, follow, "expired")
        elif search is None:
            follow = end(stores, follow, "closed")
        elif not may_hear(stores.users.named(follow.info.owner), search):
            follow = end(stores, follow, "access")
    if follow and search is None:
        stores.searches.follows.delete(search_id)
        return None
    return follow


def end(stores: Stores, follow: Follow, why: FollowEnd, by: str = SITE) -> Follow:
    """End a running follow, and audit that."""
    info = follow.info
    stores.audit.record(
        by, "end follow", search=info.search_id, owner=info.owner, why=why, alerts=info.alerts
    )
    ends = min(info.ends, datetime.fromtimestamp(time.time(), UTC))
    changes = dict[str, object](ended=why, ends=ends, waiting=0, missing=[], paused=None)
    follow = follow._replace(info=info.model_copy(update=changes))
    stores.searches.follows.put(follow)
    return follow
