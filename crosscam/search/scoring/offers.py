"""Turning a host's scores into its offers and leads."""

import time
from collections.abc import Mapping

import numpy as np

from crosscam.arrays import largest_first, unit
from crosscam.gallery import visits
from crosscam.gallery.snapshot import Snapshot
from crosscam.search import target_time
from crosscam.search.messages import ALWAYS, BID, Anchor, Ask, Mark
from crosscam.search.scoring.cache import CameraScores, View

#: Visits with lower log-odds than this are not worth following.
LEAD_SCORE = -3.5
#: Above these log-odds a sighting counts as found, and the order among such ones is set by how
#: well each matched the query itself.
_SURE_SCORE = 2.0
#: A long visit is described by at most this many of its sightings.
_MOST_POOLED = 64
#: From this many rows, it pays to leave out the cameras that have nothing to offer.
_MANY_ROWS = 100_000
#: A multiple of this tells one camera's keys from another's.
_CAMERA_STEP = np.int64(0x1E3779B97F4A7C15)
_KEY = np.dtype("<i8")


class Ranking:
    """The scored rows of a host's cameras, end to end, with their priorities.

    Equal priorities are ordered by camera name and then by time, on every host alike.
    """

    def __init__(
        self, ask: Ask, cameras: Mapping[str, View], scores: Mapping[str, CameraScores]
    ) -> None:
        every = ask.shares or ask.expected or ask.shown != ALWAYS
        if not every and len(scores) > ask.depth:
            scores = _promising(ask, cameras, scores)
        self._ask, self.names = ask, list(scores)
        self._cameras = [cameras[name] for name in scores]
        self._starts = [each.start for each in scores.values()]
        self._bounds = np.array([0, *[len(each.scores) for each in scores.values()]]).cumsum()
        self._scores = np.concatenate([np.empty(0, "f4"), *[s.scores for s in scores.values()]])
        self._priorities = self._scores.copy()
        for place, name in enumerate(scores):
            if every or name in ask.marks or name in ask.witnesses:
                self._prioritise(place, name)

    def _prioritise(self, place: int, name: str) -> None:
        ask, (_, gallery), start = self._ask, self._cameras[place], self._starts[place]
        part = np.s_[self._bounds[place] : self._bounds[place + 1]]
        scores, priorities = self._scores[part], self._priorities[part]
        if name in ask.witnesses or ask.shown != ALWAYS:
            low, high = (start, start) if name in ask.witnesses else gallery.between(*ask.shown)
            priorities[: max(low - start, 0)] = priorities[max(high - start, 0) :] = -np.inf
        if ask.shares:
            # A camera's k-th sighting is due at (k - 1/2) / share. Granting in that order gives
            # whole shares that sum to the budget, and carries the fractions from round to round.
            due = np.log(np.arange(len(scores)) + 0.5) - ask.shares[name]
            priorities[largest_first(scores)] = -due
            priorities[np.isneginf(scores)] = -np.inf
        if ask.expected:
            times = gallery.times[start : start + len(scores)]
            weight = 1.0 if ask.probe.stage or ask.probe.colours else target_time.COSINE_A_NAT
            priorities += weight * target_time.preference(times, ask.expected)
        for mark in ask.marks.get(name, ()):
            rows = marked(gallery, mark) - start
            rows = rows[(rows >= 0) & (rows < len(scores))]
            if mark.evidence:
                scores[rows] += mark.evidence
                priorities[rows] += mark.evidence
            if mark.preference > 0:
                rows = rows[scores[rows] > 0]
                priorities[rows] -= 0.99 * np.maximum(scores[rows] - _SURE_SCORE, 0)
            priorities[rows] += mark.preference

    def offers(self) -> np.ndarray:
        """Return the best `depth` sightings that have not been uploaded, as `BID` records."""
        uploaded = self._ask.uploaded
        sent = {at: uploaded[name] for at, name in enumerate(self.names) if name in uploaded}
        known = np.frombuffer(b"".join(sent.values()), _KEY)
        best = _top(self._priorities, self._ask.depth + len(known))
        offers = np.empty(len(best), BID)
        if not len(best):
            return offers
        places = self._bounds.searchsorted(best, "right") - 1
        rows = best + (self._starts - self._bounds[:-1])[places]
        keys, times, visit_keys = [], [], []
        cuts = best.searchsorted(self._bounds).tolist()
        for (_, gallery), first, last in zip(self._cameras, cuts, cuts[1:], strict=False):
            if first < last:
                own = rows[first:last]
                keys.append(gallery.keys.take(own))
                times.append(gallery.times.take(own))
                visit_keys.append(gallery.keys.take(gallery.firsts.take(own)))
        offers["camera"], offers["key"] = places, np.concatenate(keys)
        offers["time"], offers["visit"] = np.concatenate(times), np.concatenate(visit_keys)
        offers["score"], offers["priority"] = self._scores[best], self._priorities[best]
        if sent:
            senders = np.array(list(sent)).repeat([len(each) // 8 for each in sent.values()])
            known = known + senders * _CAMERA_STEP
            offers = offers.compress(~np.isin(offers["key"] + places * _CAMERA_STEP, known))
        return offers.take(largest_first(offers["priority"])[: self._ask.depth])

    def leads(self) -> list[Anchor]:
        """Return the likeliest visits that the search does not know yet."""
        if not self._ask.leads:
            return []
        likely = np.flatnonzero(self._scores > LEAD_SCORE)
        known = {(waypoint.camera, waypoint.visit) for waypoint in self._ask.probe.waypoints}
        leads: list[Anchor] = []
        for position in likely[largest_first(self._scores[likely])]:
            place = int(self._bounds.searchsorted(position, "right")) - 1
            number, gallery = self._cameras[place]
            row = int(position - self._bounds[place]) + self._starts[place]
            visit = (number, gallery.keys.item(gallery.firsts[row]))
            if visit not in known:
                known.add(visit)
                leads.append(describe(self.names[place], gallery, row, self._scores[position]))
                if len(leads) == self._ask.leads:
                    break
        return leads


def _promising(
    ask: Ask, cameras: Mapping[str, View], scores: Mapping[str, CameraScores]
) -> Mapping[str, CameraScores]:
    """Leave out cameras with no lead, whose best offer is beaten by `depth` other cameras' best."""
    plain = [name for name in scores if name not in ask.marks and name not in ask.witnesses]
    if len(plain) <= ask.depth or sum([len(scores[name].scores) for name in plain]) < _MANY_ROWS:
        return scores
    bests = [_best_unsent(scores[name], cameras[name][1], ask.uploaded.get(name)) for name in plain]
    bar, lead = sorted(bests)[-ask.depth], LEAD_SCORE if ask.leads else np.inf
    pairs = zip(plain, bests, strict=True)
    beaten = {name for name, best in pairs if best < bar and scores[name].best() <= lead}
    return {name: each for name, each in scores.items() if name not in beaten}


def _best_unsent(own: CameraScores, gallery: Snapshot, uploaded: bytes | None) -> float:
    if uploaded is None:
        return own.best()
    known = own.best_unsent
    if not known or known[0] != uploaded:
        sent = set(np.frombuffer(uploaded, _KEY).tolist())
        places = _top(own.scores, len(sent) + 1)
        keys, scores = gallery.keys.take(places + own.start), own.scores.take(places)
        pairs = zip(keys.tolist(), scores.tolist(), strict=True)
        best = max((score for key, score in pairs if key not in sent), default=-np.inf)
        known = own.best_unsent = uploaded, best
    return known[1]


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


def marked(gallery: Snapshot, mark: Mark) -> np.ndarray:
    """Return the rows of a mark's visit; none if its sighting is gone."""
    start, stop = gallery.between(mark.time, mark.time)
    (found,) = (gallery.keys[start:stop] == mark.key).nonzero()
    return gallery.visit(start + int(found[0])) if len(found) else found


def describe(
    name: str, gallery: Snapshot, row: int, score: float = -100.0, pool: bool = True
) -> Anchor:
    """Return the visit of a row as an anchor; without `pool`, with the row's own embedding."""
    rows = gallery.visit(row)
    vector: np.ndarray = gallery.vectors(row)
    if pool and gallery.appearance:
        pooled = gallery.vectors(rows[:: 1 + len(rows) // _MOST_POOLED])
        vector = gallery.appearance.looks(pooled).sum(axis=0)
    return Anchor(
        camera=name,
        key=gallery.keys.item(row),
        time=gallery.times.item(row),
        visit=gallery.keys.item(rows[0]),
        size=len(rows),
        arrival=time.time() - time.monotonic() + float(gallery.arrivals[rows].min()),
        vector=unit(vector).astype(np.float16),
        score=float(score),
    )


def describe_photo(name: str, gallery: Snapshot, photo: Anchor) -> list[Anchor]:
    """Return the photo pooled with the visit during which it was taken, if there is one."""
    if photo.time is None or not (appearance := gallery.appearance):
        return []
    start, stop = gallery.between(photo.time - visits.GAP_S, photo.time + visits.GAP_S)
    if start == stop:
        return []
    looks = appearance.looks(gallery.vectors(np.s_[start:stop]))
    cosines = looks @ photo.vector.astype(np.float32)
    if cosines.max() <= appearance.visit_threshold:
        return []
    visit = describe(name, gallery, start + int(cosines.argmax()))
    pooled = unit(visit.vector * np.float32(visit.size**0.75) + photo.vector)
    return [visit.model_copy(update={"vector": pooled.astype(np.float16), "size": visit.size + 1})]
