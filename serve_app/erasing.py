"""Taking sightings out of the cloud's state, and passing erasures on to the cameras."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import ParamSpec, TypeVar

from crosscam.access.roles import User
from crosscam.camera.messages import Erased, Erasure
from crosscam.cloud.erasures import Order
from crosscam.cloud.searches import QUERY, Saved
from crosscam.cloud.selection import Expired, Named, Selection, Span
from crosscam.errors import DamagedError, NotFoundError, StorageFullError, UnavailableError
from crosscam.notes import LAST_ERASURE
from crosscam.search.state import SearchState
from crosscam.sightings import Ref
from serve_app.context import SiteContext
from serve_app.state import CloudState

Erasures = Mapping[str, Erasure]
Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def despite_damage(step: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Repeat a step if the searches, the confirmations or both prove damaged and start empty."""

    @functools.wraps(step)
    def repeated(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        for _ in ("searches", "confirmations"):
            with suppress(DamagedError):
                return step(*args, **kwargs)
        return step(*args, **kwargs)

    return repeated


@despite_damage
def survey(state: CloudState, erasures: Erasures) -> tuple[int, list[str]]:
    """Return how many copies of these sightings open searches hold, and the cases that hold any."""
    copies, cases = 0, set()
    for camera, erasure in erasures.items():
        copies += sum(map(len, state.searches.holding(_selection(camera, erasure)).values()))
        cases.update(state.cases.holding(camera, erasure.ids, erasure.start, erasure.end))
    return copies, sorted(cases)


def order(state: CloudState, user: User, erasures: Erasures, reason: str) -> list[Order]:
    """Record erasures for good, and drop the cloud's copies."""
    what = {
        camera: list(erasure.ids) if erasure.ids else {"start": erasure.start, "end": erasure.end}
        for camera, erasure in erasures.items()
    }
    state.audit.record(user.name, "erase", reason=reason, sightings=what)
    orders = state.erasures.add(erasures)
    catch_up(state)
    return orders


@despite_damage
def catch_up(state: CloudState) -> None:
    """Leave no trace in the cloud, but for saved cases, of what was erased since the last call."""
    notes = state.confirmations.notes
    if orders := state.erasures.after(notes.get(LAST_ERASURE)):
        _drop_leads(state, {camera for camera, _ in orders})
        for camera, erasure in orders:
            drop(state, _selection(camera, erasure))
        state.searches.scrub()
        notes[LAST_ERASURE] = orders[-1].erasure.mark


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


def deliver(site: SiteContext, cameras: Iterable[str]) -> tuple[dict[int, int], list[str]]:
    """Have cameras carry out the orders that they lack.

    Return how many sightings each order erased, by its number, and the cameras that did not finish.
    """
    counts: dict[int, int] = {}
    away: list[str] = []
    for camera in cameras:
        try:
            for each in site.cloud.run(_resume, camera, site.network.last_erasure(camera)):
                erased = site.network.erase(*each)
                counts[each.erasure.number] = len(erased.ids)
                site.cloud.run(_acknowledge, each, erased)
        except (UnavailableError, NotFoundError, StorageFullError):
            away.append(camera)
    return counts, away


def _resume(state: CloudState, camera: str, mark: str | None) -> list[Order]:
    if orders := state.erasures.resume(camera, mark):
        state.reserve.make_room()  # The camera's gallery may be on the head's disk.
    return orders


@despite_damage
def _acknowledge(state: CloudState, done: Order, erased: Erased) -> None:
    if erased.ids:
        # A copy keeps the time that it was given, which another clock offset may have corrected.
        drop(state, Named([(done.camera, name) for name in erased.ids]))
        state.searches.scrub()
    state.erasures.acknowledge(done, erased)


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
