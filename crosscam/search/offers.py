"""Turning a host's scores into its offers and leads."""

import time
from collections.abc import Mapping

import numpy as np

from crosscam.arrays import largest_first, unit
from crosscam.gallery import visits
from crosscam.gallery.index import Columns
from crosscam.search import target_time
from crosscam.search.messages import ALWAYS, BID, Anchor, Ask, Mark
from crosscam.search.score_cache import Open, Sheet

#: Visits with lower log-odds than this are not worth following.
LEAD_SCORE = -3.5
#: Above these log-odds a sighting counts as found, and the order among such ones is set by how
#: well each matched the query itself.
_SURE_SCORE = 2.0
#: A long visit is described by at most this many of its sightings.
_MOST_POOLED = 64


class Ranking:
    """The scored rows of a host's cameras, end to end, with their priorities.

    Equal priorities are ordered by camera name and then by time, on every host alike.
    """

    def __init__(self, ask: Ask, cameras: Mapping[str, Open], sheets: Mapping[str, Sheet]) -> None:
        self._ask, self.names = ask, list(sheets)
        self._cameras = [cameras[name] for name in sheets]
        self._starts = [sheet.start for sheet in sheets.values()]
        self._bounds = np.cumsum([0, *(len(sheet.scores) for sheet in sheets.values())])
        self._scores = np.concatenate([np.empty(0, "f4"), *(s.scores for s in sheets.values())])
        self._priorities = self._scores.copy()
        every = ask.shares or ask.expected or ask.shown != ALWAYS
        for place, name in enumerate(sheets):
            if every or name in ask.marks or name in ask.witnesses:
                self._prioritise(place, name)

    def _prioritise(self, place: int, name: str) -> None:
        ask, columns, start = self._ask, self._cameras[place].columns, self._starts[place]
        part = np.s_[self._bounds[place] : self._bounds[place + 1]]
        scores, priorities = self._scores[part], self._priorities[part]
        low, high = (start, start) if name in ask.witnesses else columns.between(*ask.shown)
        priorities[: max(low - start, 0)] = priorities[max(high - start, 0) :] = -np.inf
        if ask.shares:
            # A camera's k-th sighting is due at (k - 1/2) / share. Granting in that order gives
            # whole shares that sum to the budget, and carries the fractions from round to round.
            due = np.log(np.arange(len(scores)) + 0.5) - ask.shares[name]
            priorities[largest_first(scores)] = -due
            priorities[np.isneginf(scores)] = -np.inf
        if ask.expected:
            times = columns.times[start : start + len(scores)]
            weight = 1.0 if ask.probe.stage else target_time.COSINE_A_NAT
            priorities += weight * target_time.preference(times, ask.expected)
        for mark in ask.marks.get(name, ()):
            rows = _marked(columns, mark) - start
            rows = rows[(rows >= 0) & (rows < len(scores))]
            scores[rows] += mark.evidence
            priorities[rows] += mark.evidence
            if mark.preference > 0:
                rows = rows[scores[rows] > 0]
                priorities[rows] -= 0.99 * np.maximum(scores[rows] - _SURE_SCORE, 0)
            priorities[rows] += mark.preference

    def offers(self) -> np.ndarray:
        """Return the best `depth` sightings that have not been uploaded, as `BID` records."""
        uploaded = self._ask.uploaded
        best = _top(self._priorities, self._ask.depth + sum(map(len, uploaded.values())))
        offers = np.empty(len(best), BID)
        offers["score"], offers["priority"] = self._scores[best], self._priorities[best]
        fresh = np.ones(len(best), bool)
        cuts = best.searchsorted(self._bounds)
        for place in np.flatnonzero(np.diff(cuts)).tolist():
            part, columns = np.s_[cuts[place] : cuts[place + 1]], self._cameras[place].columns
            rows = best[part] + (self._starts[place] - self._bounds[place])
            own = offers[part]
            own["camera"], own["key"], own["time"] = place, columns.keys[rows], columns.times[rows]
            own["visit"] = columns.keys[columns.firsts[rows]]
            if self.names[place] in uploaded:
                fresh[part] = ~np.isin(own["key"], uploaded[self.names[place]])
        kept = np.flatnonzero(fresh)
        order = largest_first(offers["priority"][kept])
        return offers.take(kept[order[: self._ask.depth]])

    def leads(self) -> list[Anchor]:
        """Return the likeliest visits that the search does not know yet."""
        if not self._ask.leads:
            return []
        likely = np.flatnonzero(self._scores > LEAD_SCORE)
        known = {(waypoint.camera, waypoint.visit) for waypoint in self._ask.probe.waypoints}
        leads: list[Anchor] = []
        for position in likely[largest_first(self._scores[likely])]:
            place = int(self._bounds.searchsorted(position, "right")) - 1
            camera = self._cameras[place]
            row = int(position - self._bounds[place]) + self._starts[place]
            visit = (camera.number, int(camera.columns.keys[camera.columns.firsts[row]]))
            if visit not in known:
                known.add(visit)
                leads.append(describe(self.names[place], camera, row, self._scores[position]))
                if len(leads) == self._ask.leads:
                    break
        return leads


def _top(values: np.ndarray, count: int) -> np.ndarray:
    """Return, in place order, the `count` largest finite values' places, and any that tie."""
    if count >= len(values):
        return np.flatnonzero(values > -np.inf)
    # The largest of each block give a bar that at least `count` values reach.
    block = max(len(values) // (4 * count), 1)
    peaks = np.maximum.reduceat(values, np.arange(0, len(values), block))
    above = np.flatnonzero(values >= max(np.partition(peaks, -count)[-count], np.finfo("f4").min))
    if len(above) <= count:
        return above
    return above[values[above] >= np.partition(values[above], -count)[-count]]


def _marked(columns: Columns, mark: Mark) -> np.ndarray:
    start, stop = columns.between(mark.time, mark.time)
    found = np.flatnonzero(columns.keys[start:stop] == mark.key)
    return columns.visit(start + int(found[0])) if len(found) else found


def describe(name: str, camera: Open, row: int, score: float = -100.0, pool: bool = True) -> Anchor:
    """Return the visit of a row as an anchor; without `pool`, with the row's own embedding."""
    columns, lens = camera.columns, camera.gallery.lens
    rows = columns.visit(row)
    vector = columns.vectors[row]
    if pool and lens:
        vector = lens.looks(columns.vectors[rows[:: 1 + len(rows) // _MOST_POOLED]]).sum(axis=0)
    return Anchor(
        camera=name,
        key=int(columns.keys[row]),
        time=float(columns.times[row]),
        visit=int(columns.keys[rows[0]]),
        size=len(rows),
        arrival=time.time() - time.monotonic() + float(columns.arrivals[rows].min()),
        vector=unit(vector).astype(np.float16),
        score=float(score),
    )


def describe_photo(name: str, camera: Open, photo: Anchor) -> list[Anchor]:
    """Return the photo pooled with the visit during which it was taken, if there is one."""
    if photo.time is None or not (lens := camera.gallery.lens):
        return []
    start, stop = camera.columns.between(photo.time - visits.GAP_S, photo.time + visits.GAP_S)
    if start == stop:
        return []
    cosines = lens.looks(camera.columns.vectors[start:stop]) @ photo.vector.astype(np.float32)
    if cosines.max() <= lens.visit_threshold:
        return []
    visit = describe(name, camera, start + int(cosines.argmax()))
    pooled = unit(visit.vector * np.float32(visit.size**0.75) + photo.vector)
    return [visit.model_copy(update={"vector": pooled.astype(np.float16), "size": visit.size + 1})]
