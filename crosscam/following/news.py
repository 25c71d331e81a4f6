"""Which of a camera's sightings are news to a follow: one for each likely visit, once."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from crosscam.gallery import visits
from crosscam.gallery.snapshot import Snapshot
from crosscam.search.messages import Mark
from crosscam.search.scoring.offers import marked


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
    gallery: Snapshot, rows: NDArray[np.intp], scores: np.ndarray, known: Sequence[Mark]
) -> Iterator[tuple[int, float]]:
    """Yield the best of the rows of each pass that is not `known`, with its score."""
    passes = [_Pass(gallery, marked(gallery, mark), mark.time, mark.evidence < 0) for mark in known]
    order = np.argsort(-scores, kind="stable")
    for place in order[np.sort(np.unique(gallery.firsts[rows[order]], return_index=True)[1])]:
        row = int(rows[place])
        new = _Pass(gallery, gallery.visit(row), gallery.times.item(row))
        if not any(earlier.takes_in(new) for earlier in passes):
            passes.append(new)
            yield row, float(scores[place])


class _Pass:
    """A visit or, if its rows are not there, a moment."""

    def __init__(
        self, gallery: Snapshot, rows: np.ndarray, time: float, stranger: bool = False
    ) -> None:
        self.first, self.start, self.end, self.tracked = -1, time, time, False
        if len(rows):
            self.first, self.tracked = int(rows[0]), bool(gallery.tracks[rows].all())
            self.start, self.end = gallery.times.item(rows[0]), gallery.times.item(rows[-1])
        self.stranger = stranger

    def takes_in(self, other: "_Pass") -> bool:
        """Whether `other` is more of this pass. One pass is often split into several visits."""
        pause_s = max(self.start - other.end, other.start - self.end)
        side_by_side = self.tracked and other.tracked and pause_s < 0
        return self.first == other.first or (
            pause_s <= visits.GAP_S and not (self.stranger or side_by_side)
        )
