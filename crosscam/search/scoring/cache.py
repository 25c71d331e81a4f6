"""What a host remembers of its searches, so that a round scores only what is new."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from crosscam.gallery.snapshot import Snapshot
from crosscam.search.messages import Ask
from crosscam.search.scoring.batch import Batch, Piece

_MOST_SEARCHES = 256
_MOST_SCORES = 16_000_000
#: Rows scored together: enough to spread numpy's overhead, few enough to stay in the CPU's cache.
_BATCH = 32_768
#: From these log-odds, a score is renewed with each probe even outside the focus.
_CONTENDING = -5.0
_SIZE = attrgetter("size")

#: A camera's number in the site model, and its gallery.
View = tuple[int, Snapshot]
Range = tuple[int, int]


@dataclass(slots=True)
class CameraScores:
    """The scores of a range of one camera's rows. Rows that arrived too late score -inf."""

    start: int
    stop: int
    scores: NDArray[np.float32]
    #: The identities of the probes that the camera's focus, and its contenders, were scored with.
    probe: int
    renewed: int
    #: The gallery's epoch and the range's last key: any change up to there alters one of them.
    seal: tuple[object, int]
    #: Some uploaded keys as bytes, and the highest score of any other row.
    best_unsent: tuple[bytes, float] | None = None
    _best: float | None = None

    def holds(self, gallery: Snapshot) -> bool:
        keys = gallery.keys
        return self.stop <= len(keys) and self.seal == (gallery.epoch, keys.item(self.stop - 1))

    def best(self) -> float:
        """Return the highest score. Ask only once the scores are filled in."""
        if self._best is None:
            self._best = self.scores.item(self.scores.argmax())
        return self._best

    def contends(self) -> bool:
        """Whether a new probe has some of the scores renewed, even outside the focus."""
        return self.best() > _CONTENDING


#: Rows to score and how many they are, and the array and places that their scores go to.
_Task = tuple[Piece, int, NDArray[np.float32], slice | NDArray[np.intp]]


@dataclass
class SearchScores:
    """One search's scores on one host."""

    began: float = np.inf
    by_camera: dict[str, CameraScores] = field(default_factory=dict)
    size: int = 0

    def update(
        self, ask: Ask, cameras: Mapping[str, View], score: Callable[[Batch], np.ndarray]
    ) -> tuple[dict[str, CameraScores], int, bool]:
        """Return the scores that `ask` needs, how many rows that scored, and if they cover all."""
        self.began = min(self.began, time.monotonic() - ask.age_s)
        probe, complete = ask.probe.identity(), True
        needed: dict[str, CameraScores] = {}
        work: list[_Task] = []
        for name, (number, gallery) in cameras.items():
            wanted, focus = _ranges(ask, name, gallery)
            if complete and name not in ask.witnesses:
                low, high = gallery.between(*ask.shown)
                complete = low >= high or (wanted[0] <= low and high <= wanted[1])
            if wanted[0] >= wanted[1]:
                continue
            old = self.by_camera.get(name)
            old = old if old and old.holds(gallery) else None
            new, gaps = _resize(old, gallery, wanted, focus, probe)
            needed[name] = new
            if new is old:
                continue
            if old and old.renewed != probe and len(places := _contenders(old, new, gallery, gaps)):
                piece = (number, gallery, places + new.start)
                work.append((piece, len(places), new.scores, places))
            for a, b in gaps:
                if a < b:
                    span = slice(a - new.start, b - new.start)
                    work.append(((number, gallery, slice(a, b)), b - a, new.scores, span))
        scored = self._score(work, score)
        self.by_camera.update(needed)
        self.size = sum([each.stop - each.start for each in list(self.by_camera.values())])
        return needed, scored, complete

    def _score(self, work: Sequence[_Task], score: Callable[[Batch], np.ndarray]) -> int:
        first = waiting = total = 0
        for last, task in enumerate(work, 1):
            waiting += task[1]
            if waiting < _BATCH and last < len(work):
                continue
            scores, done = score(Batch([task[0] for task in work[first:last]])), 0
            for (_, gallery, rows), size, out, places in work[first:last]:
                own = scores[done : done + size]
                if gallery.last_arrival > self.began:
                    own[gallery.arrivals[rows] > self.began] = -np.inf
                out[places], done = own, done + size
            first, waiting, total = last, 0, total + waiting
        return total


def _ranges(ask: Ask, name: str, gallery: Snapshot) -> tuple[Range, Range]:
    """Return the rows to score now, and those of the focus."""
    first, last = ask.span
    focus = (0, 0)
    if len(gallery.keys) <= ask.small:
        allowed = gallery.between(first, last)
        return allowed, allowed if name in ask.focus else focus
    start, end = ask.reach or (np.inf, -np.inf)
    if window := ask.focus.get(name):
        focus = gallery.between(max(window[0], first), min(window[1], last))
        if not ask.reach:
            return focus, focus
        start, end = min(start, window[0]), max(end, window[1])
    return gallery.between(max(start, first), min(end, last)), focus


def _resize(
    old: CameraScores | None, gallery: Snapshot, wanted: Range, focus: Range, probe: int
) -> tuple[CameraScores, list[Range]]:
    """Return scores for the wanted rows with what `old` knows, and the ranges left to score."""
    start, stop = wanted
    if old and (old.start, old.stop) == wanted and (old.probe == probe or focus[0] >= focus[1]):
        if old.renewed == probe:
            return old, []
        if not old.contends():
            old.renewed = probe
            return old, []
        return CameraScores(start, stop, old.scores, old.probe, probe, old.seal), []
    seal = (gallery.epoch, gallery.keys.item(stop - 1))
    new = CameraScores(start, stop, np.empty(stop - start, np.float32), probe, probe, seal)
    if not old or old.stop <= start or stop <= old.start:
        return new, [wanted]
    low, high = max(start, old.start), min(stop, old.stop)
    if old.probe != probe and focus[0] <= low and high <= focus[1]:
        return new, [wanted]
    new.scores[low - start : high - start] = old.scores[low - old.start : high - old.start]
    if old.probe == probe:
        return new, [(start, low), (high, stop)]
    return new, [(start, low), (max(focus[0], low), min(focus[1], high)), (high, stop)]


_NO_PLACES = np.empty(0, np.intp)


def _contenders(
    old: CameraScores, new: CameraScores, gallery: Snapshot, gaps: Sequence[Range]
) -> NDArray[np.intp]:
    """Return the visits that an earlier probe rated highly, and that no gap will score again.

    Left as they are, strangers among them would outbid matches that the new probe has scored.
    The result holds places in `new`.
    """
    if gaps == [(new.start, new.stop)] or not old.contends():
        return _NO_PLACES
    high = new.scores > _CONTENDING
    for a, b in gaps:
        high[a - new.start : b - new.start] = False
    (places,) = high.nonzero()
    if not len(places):
        return _NO_PLACES
    firsts = gallery.firsts[new.start : new.stop]
    visits = set(firsts.take(places).tolist())
    if len(visits) == 1:
        return (firsts == visits.pop()).nonzero()[0]
    chosen = np.zeros(new.stop, bool)
    chosen[list(visits)] = True
    return chosen.take(firsts).nonzero()[0]


class ScoreCache:
    """The scores of recent searches. Losing them costs only time."""

    def __init__(self) -> None:
        self._searches: OrderedDict[str, SearchScores] = OrderedDict()
        self._lock = threading.Lock()

    def scores(self, search: str) -> SearchScores:
        with self._lock:
            scores = self._searches.pop(search, None) or SearchScores()
            held = sum(map(_SIZE, self._searches.values()))
            while held > _MOST_SCORES or len(self._searches) >= _MOST_SEARCHES:
                held -= self._searches.popitem(last=False)[1].size
            self._searches[search] = scores
            return scores
