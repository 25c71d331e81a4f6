"""Taking erased and expired sightings out of the cloud's stores. Call these in a turn."""

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import ParamSpec, TypeVar

from crosscam.camera.messages import Erased, Erasure
from crosscam.cloud.stores.erasures import Order
from crosscam.cloud.stores.searches import QUERY, Saved
from crosscam.cloud.stores.selection import Expired, Named, Photos, Selection, Span
from crosscam.cloud.stores.stores import Stores
from crosscam.errors import DamagedError
from crosscam.notes import LAST_ERASURE
from crosscam.search.state import SearchState
from crosscam.sightings import Ref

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
def survey(stores: Stores, erasures: Erasures) -> tuple[int, list[str]]:
    """Return how many copies of these sightings open searches hold, and the cases that hold any."""
    copies, cases = 0, set()
    for camera, erasure in erasures.items():
        copies += sum(map(len, stores.searches.holding(_selection(camera, erasure)).values()))
        cases.update(stores.cases.holding(camera, erasure.ids, erasure.start, erasure.end))
    return copies, sorted(cases)


@despite_damage
def catch_up(stores: Stores) -> None:
    """Leave no trace in the cloud, but for saved cases, of what was erased since the last call."""
    notes = stores.confirmations.notes
    if orders := stores.erasures.after(notes.get(LAST_ERASURE)):
        _drop_leads(stores, {camera for camera, _ in orders})
        for camera, erasure in orders:
            _drop(stores, _selection(camera, erasure))
        stores.searches.scrub()
        notes[LAST_ERASURE] = orders[-1].erasure.mark


def _drop(stores: Stores, selection: Selection) -> None:
    """Delete the selected crops and vectors. A search whose query is one of them is closed."""
    for search_id, copies in stores.searches.holding(selection).items():
        saved = stores.searches.get(search_id)
        if saved is None or any(copy.rank == QUERY for copy in copies):
            stores.searches.delete(search_id)
            continue
        refs = [Ref.of(copy.camera, copy.id) for copy in copies if copy.camera and copy.id]
        _forget(stores, saved, refs, [copy.rank for copy in copies])
    stores.confirmations.forget(selection)
    stores.searches.follows.forget(selection)


def expire(stores: Stores, arrived_before: float) -> None:
    """Delete the crops and vectors of the sightings that are past retention."""
    _drop(stores, Expired(arrived_before))
    for search_id in stores.searches.following(arrived_before):
        if saved := stores.searches.get(search_id):
            loop = SearchState.from_bytes(saved.state)
            loop.restart()
            stores.searches.drop_copies(saved.revised(loop), [])


@despite_damage
def acknowledge(stores: Stores, done: Order, erased: Erased) -> None:
    """Note that a camera has carried out an order."""
    if erased.ids:
        # A copy keeps the time that it was given, which another clock offset may have corrected.
        drop_deleted(stores, done.camera, erased.ids)
    if erased.video.spans:
        _close_searches_from_frames(stores, done.camera, erased.video.spans)
    stores.erasures.acknowledge(done, erased)


@despite_damage
def drop_deleted(stores: Stores, camera: str, ids: Iterable[str]) -> None:
    """Delete the copies of sightings that their camera no longer has."""
    _drop(stores, Named([(camera, name) for name in ids]))
    stores.searches.scrub()


def _close_searches_from_frames(
    stores: Stores, camera: str, spans: Sequence[tuple[float, float]]
) -> None:
    """A search's photo may be cut from a clip. The console rounds its time down to a second."""
    for search_id, (query,) in stores.searches.holding(Photos(camera)).items():
        if any(start - 1 < (query.time or 0) <= end for start, end in spans):
            saved = stores.searches.get(search_id)
            if saved and saved.info.query.kind == "image":
                stores.searches.delete(search_id)
    stores.searches.scrub()


def _drop_leads(stores: Stores, cameras: Iterable[str]) -> None:
    """A search also holds vectors of visits that it follows but has not uploaded."""
    anywhere = [Ref(camera, 0) for camera in cameras]
    for search_id in stores.searches.idle(math.inf):
        if saved := stores.searches.get(search_id):
            _forget(stores, saved, anywhere, [])


def _forget(stores: Stores, saved: Saved, refs: list[Ref], ranks: list[int]) -> None:
    loop = SearchState.from_bytes(saved.state)
    token = loop.token
    loop.forget(refs)
    if ranks or loop.token != token:
        stores.searches.drop_copies(saved.revised(loop), ranks)


def _selection(camera: str, erasure: Erasure) -> Selection:
    if erasure.ids is not None:
        return Named([(camera, name) for name in erasure.ids])
    return Span(camera, erasure.start, erasure.end, erasure.issued_at)
