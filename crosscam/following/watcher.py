"""The cameras' side of follows. It has no thread, and works only when sightings arrive."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from crosscam.following.messages import Call, Keep, Offer, Watch
from crosscam.following.news import news, whole_visits
from crosscam.following.score import scores_of
from crosscam.following.screen import Screen, Terms
from crosscam.gallery.snapshot import Snapshot
from crosscam.search.messages import Mark
from crosscam.search.protocol import Gallery, StaleModelError
from crosscam.search.scoring.batch import Batch
from crosscam.search.scoring.bidder import Bidder
from crosscam.site_model import SiteModel

#: Sends a call to the cloud, and does not wait.
CallCloud = Callable[[Call], object]
_Piece = tuple[int, Snapshot, NDArray[np.intp]]
#: A time may have been rounded on its way into the index.
_ROUNDING_S = 0.001

log = logging.getLogger(__name__)


@dataclass
class _Held:
    watch: Watch
    #: On this process's monotonic clock.
    since: float
    until: float
    #: The watch's own, and the visits that have been offered for it.
    known: dict[str, list[Mark]]
    terms: Terms | None = None

    def covers(self, camera: str) -> bool:
        return self.watch.cameras is None or camera in self.watch.cameras


class Watcher:
    """One host's watches over the galleries in a mapping, which may change. Safe from threads."""

    def __init__(
        self, host: str, galleries: Mapping[str, Gallery], bidder: Bidder, call: CallCloud
    ) -> None:
        self._host, self._galleries, self._bidder, self._call = host, galleries, bidder, call
        self._held: dict[str, _Held] = {}
        self._screens: dict[str, tuple[list[_Held], Screen]] = {}
        self._first_end, self._lock = math.inf, threading.Lock()
        call(Call(host, ()))

    def keep(self, request: Keep) -> bool:
        """Take up and drop watches. Raises `StaleModelError` if the host lacks their model."""
        offers: list[Offer] = []
        # Waiting for the lock must not make a follow seem younger than it is.
        taken = {
            search: _hold(watch, request.late_s)
            for search, watch in request.watches.items()
            if watch
        }
        with self._lock:
            try:
                for search in list(self._held if request.whole else request.watches):
                    if search not in taken:
                        self._held.pop(search, None)
                for search, held in taken.items():
                    offers += self._take_up(search, held)
            finally:
                self._changed()
                self._offer(offers)
        return True

    def opened(self, camera: str) -> None:
        """Score what a gallery that has just been opened took in while it was not watched."""
        with self._lock, suppress(StaleModelError):  # New watches are on their way.
            for held in self._held.values():
                self._offer(self._catch_up(held, [camera]))

    def added(self, camera: str, start: float, end: float, began: float) -> None:
        """Score the sightings from `start` to `end` that a camera has just stored.

        They have arrived since `began`, on the monotonic clock.
        """
        if not self._held or camera not in self._galleries:  # If it is opening, see `opened`.
            return
        with self._lock:
            try:
                if (now := time.monotonic()) > self._first_end:
                    self._held = {k: held for k, held in self._held.items() if held.until >= now}
                    self._changed()
                if self._held:
                    self._offer(self._score_new(camera, start, end, began))
            except Exception:  # The sightings are stored, and fresh watches will find them.
                log.exception("camera %s failed to score for its follows", camera)
                self._call(Call(self._host, ()))

    def _take_up(self, search: str, held: _Held) -> list[Offer]:
        old = self._held.get(search)
        if old and old.watch.ticket == held.watch.ticket:
            if old.since < held.since + 0.1:  # Or else the first was held up on its way.
                old.watch, old.terms = held.watch, None
                return []
            held.known = old.known
        # Sightings that are stored from now on wait for the lock, and then find it.
        self._held[search] = held
        try:
            return self._catch_up(held, list(self._galleries))
        except Exception:
            del self._held[search]
            raise

    def _catch_up(self, held: _Held, cameras: Sequence[str]) -> list[Offer]:
        pieces: dict[str, _Piece] = {}
        names = [name for name in cameras if held.covers(name)]
        with self._bidder.reading(names, held.watch.version) as (model, views):
            for name, (number, gallery) in views.items():
                if gallery.last_arrival <= held.since:
                    continue
                if len(fresh := np.flatnonzero(gallery.arrivals > held.since)):
                    pieces[name] = number, gallery, whole_visits(gallery, fresh)
            return list(_offers(model, held, pieces)) if model and pieces else []

    def _score_new(self, camera: str, start: float, end: float, began: float) -> list[Offer]:
        offers: list[Offer] = []
        for version in {held.watch.version for held in self._held.values()}:
            with (
                suppress(StaleModelError),  # New watches are on their way, and will catch up.
                self._bidder.reading([camera], version) as (model, views),
            ):
                number, gallery = views[camera]
                low, high = gallery.between(start - _ROUNDING_S, end + _ROUNDING_S)
                fresh = low + np.flatnonzero(gallery.arrivals[low:high] >= began)
                if model and len(fresh):
                    rows, (helds, screen) = whole_visits(gallery, fresh), self._screen(model)
                    for place in screen.passing(number, gallery, rows):
                        if helds[place].covers(camera):
                            offers += _offers(
                                model, helds[place], {camera: (number, gallery, rows)}
                            )
        return offers

    def _screen(self, model: SiteModel) -> tuple[list[_Held], Screen]:
        if model.version not in self._screens:
            helds = [held for held in self._held.values() if held.watch.version == model.version]
            for held in helds:
                held.terms = held.terms or Terms.of(model, held.watch.probe, held.watch.bar)
            self._screens[model.version] = helds, Screen(model, [e.terms for e in helds if e.terms])
        return self._screens[model.version]

    def _changed(self) -> None:
        self._screens = {}
        self._first_end = min((held.until for held in self._held.values()), default=math.inf)

    def _offer(self, offers: list[Offer]) -> None:
        if offers:
            self._call(Call(self._host, offers))


def _hold(watch: Watch, late_s: float) -> _Held:
    """The wall clock tells how long the watch took to come, and is believed no further."""
    age_s = min(max(time.time() - watch.since, watch.age_s), watch.age_s + late_s)
    known, now = {name: list(marks) for name, marks in watch.known.items()}, time.monotonic()
    return _Held(watch, now - age_s, now + watch.left_s, known)


def _offers(model: SiteModel, held: _Held, pieces: Mapping[str, _Piece]) -> Iterator[Offer]:
    """Score cameras' rows of whole visits, and offer each new visit that is likely enough."""
    watch, batch = held.watch, Batch(list(pieces.values()))
    score_of = partial(scores_of, model, watch.probe)
    scores = score_of(batch)
    if scores.max() < watch.bar:
        return
    scores[batch.column("arrivals") <= held.since] = -np.inf
    parts = np.split(scores, batch.lengths.cumsum()[:-1])
    for (camera, (number, gallery, rows)), own in zip(pieces.items(), parts, strict=True):
        if (likely := own >= watch.bar).any():
            known = held.known.setdefault(camera, [])
            best = partial(_best_score, score_of, number, gallery)
            for row, score in news(gallery, rows[likely], own[likely], known, best):
                key, seen = gallery.keys.item(row), gallery.times.item(row)
                known.append(Mark(seen, key))
                visit = gallery.keys.item(gallery.firsts[row])
                yield Offer(watch.ticket, camera, key, visit, seen, score)


def _best_score(
    score_of: Callable[[Batch], np.ndarray], camera: int, gallery: Snapshot, rows: NDArray[np.intp]
) -> float:
    return float(score_of(Batch([(camera, gallery, rows)])).max())
