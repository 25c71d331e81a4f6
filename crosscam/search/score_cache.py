"""What a host remembers of its searches, so that a round scores only what is new."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.gallery.index import Columns, GalleryIndex
from crosscam.search.messages import Ask
from crosscam.search.scoring import Piece

_MOST_SEARCHES = 256
_MOST_SCORES = 16_000_000
#: Rows scored together: enough to spread numpy's overhead, few enough to stay in the CPU's cache.
_BATCH = 32_768
#: From these log-odds, a score is renewed with each probe even outside the focus.
_CONTENDING = -5.0
_SIZE = attrgetter("size")


class Open(NamedTuple):
    """A camera whose gallery is locked for reading. `number` is its place in the site model."""

    number: int
    gallery: GalleryIndex
    columns: Columns


class Sheet(NamedTuple):
    """The scores of a range of one camera's rows. Rows that arrived too late score -inf."""

    start: int
    scores: NDArray[np.float32]
    #: The identities of the probes that the camera's focus, and its contenders, were scored with.
    probe: int
    renewed: int
    #: The gallery's epoch and the range's last key: any change up to there alters one of them.
    seal: tuple[object, int]

    @property
    def stop(self) -> int:
        return self.start + len(self.scores)

    def holds(self, camera: Open) -> bool:
        keys = camera.columns.keys
        return self.stop <= len(keys) and self.seal == (camera.gallery.epoch, keys[self.stop - 1])


class _Task(NamedTuple):
    """Rows to score, where their scores go, and whether some may have arrived too late."""

    piece: Piece
    out: NDArray[np.float32]
    places: slice | NDArray[np.intp]
    late: bool


@dataclass
class Sheets:
    """One search's scores on one host."""

    began: float = np.inf
    by_camera: dict[str, Sheet] = field(default_factory=dict)
    size: int = 0

    def update(
        self, ask: Ask, cameras: Mapping[str, Open], score: Callable[[Sequence[Piece]], np.ndarray]
    ) -> tuple[dict[str, Sheet], int, bool]:
        """Return the sheets that `ask` needs, how many rows that scored, and if they cover all."""
        self.began = min(self.began, time.monotonic() - ask.age_s)
        probe, complete = ask.probe.identity(), True
        sheets: dict[str, Sheet] = {}
        work: list[_Task] = []
        for name, camera in cameras.items():
            wanted, focus = _ranges(ask, name, camera.columns)
            if complete and name not in ask.witnesses:
                low, high = camera.columns.between(*ask.shown)
                complete = low >= high or (wanted[0] <= low and high <= wanted[1])
            if wanted[0] >= wanted[1]:
                continue
            old = self.by_camera.get(name)
            old = old if old and old.holds(camera) else None
            sheet, gaps = _resize(old, camera, wanted, focus, probe)
            sheets[name] = sheet
            late = camera.gallery.last_arrival > self.began
            if old and old.renewed != probe and (task := _contenders(camera, sheet, gaps, late)):
                work.append(task)
            for a, b in gaps:
                if a < b:
                    piece = Piece(camera.number, camera.columns, a, b)
                    span = np.s_[a - sheet.start : b - sheet.start]
                    work.append(_Task(piece, sheet.scores, span, late))
        lengths = np.array([task.piece.stop - task.piece.start for task in work], np.intp)
        batches = np.flatnonzero(np.diff(lengths.cumsum() // _BATCH, prepend=-1)).tolist()
        for first, last in zip(batches, [*batches[1:], len(work)], strict=False):
            scores = score([task.piece for task in work[first:last]])
            for (_, columns, start, stop), out, places, late in work[first:last]:
                own, scores = scores[: stop - start], scores[stop - start :]
                if late:
                    own[columns.arrivals[start:stop] > self.began] = -np.inf
                out[places] = own
        self.by_camera.update(sheets)
        self.size = sum(len(sheet.scores) for sheet in list(self.by_camera.values()))
        return sheets, int(lengths.sum()), complete


Range = tuple[int, int]


def _ranges(ask: Ask, name: str, columns: Columns) -> tuple[Range, Range]:
    """Return the rows to score now, and those of the focus."""
    first, last = ask.span
    focus = (0, 0)
    if len(columns.keys) <= ask.small:
        allowed = columns.between(first, last)
        return allowed, allowed if name in ask.focus else focus
    start, end = ask.reach or (np.inf, -np.inf)
    if window := ask.focus.get(name):
        focus = columns.between(max(window[0], first), min(window[1], last))
        if not ask.reach:
            return focus, focus
        start, end = min(start, window[0]), max(end, window[1])
    return columns.between(max(start, first), min(end, last)), focus


def _resize(
    old: Sheet | None, camera: Open, wanted: Range, focus: Range, probe: int
) -> tuple[Sheet, list[Range]]:
    """Return a sheet of the wanted rows with what `old` knows, and the ranges left to score."""
    start, stop = wanted
    if old and (old.start, old.stop) == wanted and (old.probe == probe or focus[0] >= focus[1]):
        return old._replace(renewed=probe), []
    seal = (camera.gallery.epoch, int(camera.columns.keys[stop - 1]))
    sheet = Sheet(start, np.full(stop - start, -np.inf, np.float32), probe, probe, seal)
    if not old or old.stop <= start or stop <= old.start:
        return sheet, [wanted]
    low, high = max(start, old.start), min(stop, old.stop)
    sheet.scores[low - start : high - start] = old.scores[low - old.start : high - old.start]
    if old.probe == probe:
        return sheet, [(start, low), (high, stop)]
    if focus[0] <= low and high <= focus[1]:
        return sheet, [wanted]
    return sheet, [(start, low), (max(focus[0], low), min(focus[1], high)), (high, stop)]


def _contenders(camera: Open, sheet: Sheet, gaps: Sequence[Range], late: bool) -> _Task | None:
    """Return the visits that an earlier probe rated highly, and that no gap will score again.

    Left as they are, strangers among them would outbid matches that the new probe has scored.
    """
    high = sheet.scores > _CONTENDING
    for a, b in gaps:
        high[a - sheet.start : b - sheet.start] = False
    if not high.any():
        return None
    firsts = camera.columns.firsts[sheet.start : sheet.stop]
    chosen = np.zeros(sheet.stop, bool)
    chosen[firsts[high]] = True
    places = np.flatnonzero(chosen.take(firsts))
    rows = camera.columns.take(places + sheet.start)
    _, heads, visits = np.unique(rows.firsts, return_index=True, return_inverse=True)
    rows = rows._replace(firsts=heads[visits].astype(np.int32))
    piece = Piece(camera.number, rows, 0, len(places))
    return _Task(piece, sheet.scores, places, late)


class ScoreCache:
    """The sheets of recent searches. Losing them costs only time."""

    def __init__(self) -> None:
        self._searches: OrderedDict[str, Sheets] = OrderedDict()
        self._lock = threading.Lock()

    def sheets(self, search: str) -> Sheets:
        with self._lock:
            sheets = self._searches.pop(search, None) or Sheets()
            held = sum(map(_SIZE, self._searches.values()))
            while held > _MOST_SCORES or len(self._searches) >= _MOST_SEARCHES:
                held -= self._searches.popitem(last=False)[1].size
            self._searches[search] = sheets
            return sheets
