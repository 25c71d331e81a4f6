"""Which of a camera's sightings are news to a follow: one for each likely visit, once."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from crosscam.gallery import visits
from crosscam.gallery.snapshot import Snapshot
from crosscam.search.messages import Mark
from crosscam.search.scoring.offers import marked

#: A visit that scores this much higher than an alerted one beside it may be the real target.
_CLEARLY = 2.0


def whole_visits(gallery: Snapshot, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return all rows of the visits that some ascending rows, at least one, belong to."""
    firsts, last = gallery.firsts, int(rows[-1])
    stop = last + 1
    while len(later := np.flatnonzero(firsts[stop : stop + visits.REACH] <= last)):
        stop += int(later[-1]) + 1
    start = int(firsts[rows].min())
    touched = np.zeros(stop - start, bool)
    touched[firsts[rows] - start] = True
    begun = firsts[start:stop] - start
    return np.flatnonzero((begun >= 0) & touched[begun.clip(0)]) + start


def news(
    gallery: Snapshot,
    rows: NDArray[np.intp],
    scores: np.ndarray,
    known: Sequence[Mark],
    best_score: Callable[[NDArray[np.intp]], float],
) -> Iterator[tuple[int, float]]:
    """Yield the best of the rows of each pass that is not `known`, with its score.

    `best_score` gives that of any visit's rows.
    """
    passes = [_Pass(gallery, marked(gallery, mark), mark.time, mark.evidence) for mark in known]
    order = np.argsort(-scores, kind="stable")
    for place in order[np.sort(np.unique(gallery.firsts[rows[order]], return_index=True)[1])]:
        row, score = int(rows[place]), float(scores[place])
        new = _Pass(gallery, gallery.visit(row), gallery.times.item(row))
        if any(new.first == each.first for each in passes):
            continue
        beside = (each for each in passes if each.evidence >= 0 and each.runs_into(new))
        if all(each.in_doubt and score > best_score(each.rows) + _CLEARLY for each in beside):
            passes.append(new)
            yield row, score


class _Pass:
    """A visit or, if its rows are not there, a moment. An answer gives it `evidence`."""

    def __init__(
        self, gallery: Snapshot, rows: np.ndarray, time: float, evidence: float = 0.0
    ) -> None:
        self.rows, self.evidence, self.in_doubt = rows, evidence, len(rows) and not evidence
        self.first, self.start, self.end, self.tracked = -1, time, time, False
        if len(rows):
            self.first, self.tracked = int(rows[0]), bool(gallery.tracks[rows].all())
            self.start, self.end = gallery.times.item(rows[0]), gallery.times.item(rows[-1])

    def runs_into(self, other: "_Pass") -> bool:
        """Whether `other` could be more of this pass. One is often split into several visits."""
        pause_s = max(self.start - other.end, other.start - self.end)
        side_by_side = self.tracked and other.tracked and pause_s < 0
        return pause_s <= visits.GAP_S and not side_by_side
