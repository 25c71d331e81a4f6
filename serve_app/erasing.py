"""Taking sightings out of the cloud's state, and passing erasures on to the cameras."""

import math
from collections.abc import Iterable, Mapping, Sequence

from crosscam.access.roles import User
from crosscam.camera.messages import Erasure
from crosscam.cloud.erasures import Order
from crosscam.cloud.searches import QUERY, Saved
from crosscam.cloud.selection import Expired, Named, Selection, Span
from crosscam.errors import NotFoundError, StorageFullError, UnavailableError
from crosscam.search.query import Ref
from crosscam.search.state import SearchState
from serve_app.context import SiteContext
from serve_app.state import CloudState

Erasures = Mapping[str, Erasure]


def survey(state: CloudState, erasures: Erasures) -> tuple[int, list[str]]:
    """Return how many copies of these sightings open searches hold, and the cases that hold any."""
    copies, cases = 0, set()
    for camera, erasure in erasures.items():
        copies += sum(map(len, state.searches.holding(_selection(camera, erasure)).values()))
        cases.update(state.cases.holding(camera, erasure.ids, erasure.start, erasure.end))
    return copies, sorted(cases)


def order(state: CloudState, user: User, erasures: Erasures, reason: str) -> list[Order]:
    """Record erasures for good, and drop the cloud's copies."""
    orders = state.erasures.add(erasures)
    what = {
        camera: list(erasure.ids) if erasure.ids else {"start": erasure.start, "end": erasure.end}
        for camera, erasure in erasures.items()
    }
    state.audit.record(user.name, "erase", reason=reason, sightings=what)
    _drop_leads(state, erasures)
    drop_ordered(state, orders)
    return orders


def drop_ordered(state: CloudState, orders: Sequence[Order]) -> None:
    """Leave no trace of what these orders erase, but for saved cases."""
    for each in orders:
        drop(state, _selection(each.camera, each.erasure))
    state.searches.scrub()


def drop(state: CloudState, selection: Selection) -> None:
    """Delete the selected crops and vectors. A search whose query is one of them is closed."""
    for search_id, copies in state.searches.holding(selection).items():
        saved = state.searches.get(search_id)
        if saved is None or any(copy.rank == QUERY for copy in copies):
            state.searches.delete(search_id)
            continue
        refs = [Ref.of(copy.camera, copy.id) for copy in copies if copy.camera and copy.id]
        _forget(state, saved, refs, [copy.rank for copy in copies])
    state.confirmations.forget(selection)


def expire(state: CloudState, arrived_before: float) -> None:
    """Delete the crops and vectors of the sightings that are past retention."""
    drop(state, Expired(arrived_before))
    for search_id in state.searches.following(arrived_before):
        if saved := state.searches.get(search_id):
            loop = SearchState.from_bytes(saved.state)
            loop.restart()
            state.searches.drop_copies(saved.revised(loop), [])


def deliver(site: SiteContext, orders: Iterable[Order]) -> tuple[dict[str, int], list[str]]:
    """Have cameras carry out orders. Return the counts erased, and the cameras that did not."""
    erased: dict[str, int] = {}
    away: list[str] = []
    done = []
    for each in orders:
        _, camera, erasure = each
        if camera in away:
            continue
        try:
            erased[camera] = erased.get(camera, 0) + len(site.network.erase(camera, erasure))
            done.append(each)
        except (UnavailableError, NotFoundError, StorageFullError):
            away.append(camera)
    if done:
        site.cloud.run(_acknowledge, done)
    return erased, away


def _acknowledge(state: CloudState, orders: list[Order]) -> None:
    drop_ordered(state, orders)  # A full disk may have cut the first attempt short.
    state.erasures.acknowledge(each.number for each in orders)


def _drop_leads(state: CloudState, cameras: Iterable[str]) -> None:
    """A search also holds vectors of visits that it follows but has not uploaded."""
    anywhere = [Ref(camera, 0) for camera in cameras]
    for search_id in state.searches.idle(math.inf):
        if saved := state.searches.get(search_id):
            _forget(state, saved, anywhere, [])


def _forget(state: CloudState, saved: Saved, refs: list[Ref], ranks: list[int]) -> None:
    loop = SearchState.from_bytes(saved.state)
    token = loop.token
    loop.forget(refs)
    if ranks or loop.token != token:
        state.searches.drop_copies(saved.revised(loop), ranks)


def _selection(camera: str, erasure: Erasure) -> Selection:
    if erasure.ids is not None:
        return Named([(camera, name) for name in erasure.ids])
    return Span(camera, erasure.start, erasure.end, erasure.issued_at)
