"""Fitting the odds that turn a search's scores into probabilities.

Each held-out object is searched for in every way of asking: as it is, and taken out of the site.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from crosscam.fitting.regression import logistic
from crosscam.fitting.rehearsal import Rehearsal
from crosscam.search.planning.chances import NARROW_S, Outlook
from crosscam.site_model import Calibration, Odds

#: With fewer held-out objects than these, known or guessed, no probability is stated.
_FEWEST_KNOWN, _FEWEST_GUESSED = 25, 75
_MOST_DRAWN = 280
_DRAWS_AN_OBJECT = 2
_ROUNDS = 5
_BUDGETS = (8, 18, 32)
_OWN_PASS_S = 60.0
_NONE = np.empty(0, np.intp)
#: Half of the searches hold no match. These are the shares of that half in which the target was
#: recorded on the query's own visit alone, and in which the filter is a good guess that fails.
_SEEN_ONCE = 0.06
_GOOD_GUESS = 0.12
#: These shares of guessed objects, and of their matches (whole site, then narrowed), are taken to
#: be false detections or companions.
_FALSE_TARGETS, _FALSE_MATCHES = 0.035, (0.07, 0.04)
#: Added to the log-odds of a guessed match: for a photo alone, then with its place and time.
_GUESSED_MATCH = (-0.5, -0.2)
#: No higher score makes a match less likely, and no better offer makes one less likely to remain.
_LOWEST_PRESENCE = np.array([0, 0, -np.inf, 0, *[-np.inf] * 7])
_LOWEST_MATCH = np.array([*[0.05] * 4, *[-np.inf] * 6])
_LOWEST_REMAINING = np.array([0, 0, 0, -np.inf, -np.inf, -np.inf, -np.inf, -np.inf])


class _Case(NamedTuple):
    """A search to rehearse, and how many it stands for."""

    placed: bool
    filters: dict[str, Any]
    weight: float = 1.0
    #: The target's rows in the site. In the first round, where likeness speaks for them a second
    #: time, its doubtful rows count as well.
    matches: np.ndarray = _NONE
    first: np.ndarray = _NONE


class _Examples:
    """Features, truths and weights for one regression."""

    def __init__(self) -> None:
        self._parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, values: np.ndarray, truth: np.ndarray | bool, weight: float) -> None:
        values = np.atleast_2d(values)
        self._parts.append((values, np.atleast_1d(truth), np.full(len(values), weight)))

    def fit(self, lowest: np.ndarray, false: float = 0.0) -> np.ndarray:
        """Fit as if a share of the true examples were `false`, mostly the least convincing."""
        if not self._parts:
            return np.zeros(len(lowest), np.float32)
        values, truth, counts = map(np.concatenate, zip(*self._parts, strict=True))
        weights = logistic(values, truth, counts, lowest)
        if not (false and truth.any()):
            return weights
        true = np.flatnonzero(truth)
        true = true[np.argsort(values[true] @ weights)]
        beliefs = np.zeros(len(truth))
        beliefs[true] = -np.expm1(-counts[true].cumsum() / counts[true].sum() / false)
        return logistic(values, beliefs, counts, lowest)


class _Way(NamedTuple):
    presence: _Examples
    match: _Examples
    remaining: _Examples


def calibrate(site: Rehearsal, objects: np.ndarray, guessed: bool) -> Calibration | None:
    """Return the odds for the model that `site` uses, from searches for held-out `objects`."""
    if len(objects) < (_FEWEST_GUESSED if guessed else _FEWEST_KNOWN):
        return None
    ways: dict[tuple[bool, bool], _Way] = defaultdict(
        lambda: _Way(_Examples(), _Examples(), _Examples())
    )
    recorded = {True: 1.0, False: 1.0}
    for row in site.draw(objects, min(_DRAWS_AN_OBJECT * len(objects), _MOST_DRAWN)):
        for gone, cases in _cases(site, row):
            with site.without(gone):
                for case in cases:
                    own, present = _search(site, row, case, ways[case.placed, bool(case.filters)])
                    recorded[present] += own * case.weight

    def odds(placed: bool, narrowed: bool) -> Odds:
        way = ways[placed, narrowed]
        match = way.match.fit(_LOWEST_MATCH, guessed * _FALSE_MATCHES[narrowed])
        match[-1] += guessed * _GUESSED_MATCH[placed]
        presence = way.presence.fit(_LOWEST_PRESENCE, guessed * _FALSE_TARGETS)
        return Odds(presence, match, way.remaining.fit(_LOWEST_REMAINING))

    return Calibration(
        placed=(odds(True, False), odds(True, True)),
        photo=(odds(False, False), odds(False, True)),
        stored=float(np.log(recorded[False] / recorded[True])),
    )


def _cases(site: Rehearsal, row: int) -> Iterator[tuple[np.ndarray, list[_Case]]]:
    """Yield the rows to take out of the site, with the searches to make meanwhile."""
    sample, rng = site.sample, site.rng
    same, sure = site.same(row)
    elsewhere = sure[sample.cameras[sure] != sample.cameras[row]]
    if not len(elsewhere):
        return

    def around(centre: int, camera: int | None = None) -> dict[str, Any]:
        name = sample.names[sample.cameras[centre] if camera is None else camera]
        start = sample.times[centre] - NARROW_S / 2
        return {"cameras": (name,), "start": start, "end": start + NARROW_S}

    def each_way(
        filters: dict[str, Any], weight: float = 1.0, matches: np.ndarray = _NONE
    ) -> list[_Case]:
        first = matches if filters or not len(matches) else np.setdiff1d(same, own)
        return [_Case(placed, filters, weight, matches, first) for placed in (True, False)]

    own = site.own_rows(row)
    left = np.setdiff1d(sure, own)
    match, anywhere = int(rng.choice(elsewhere)), around(int(rng.integers(len(sample))))
    present = each_way({}, 1, left) + each_way(around(match), 1, left)
    absent = [_Case(True, {}, 1 - _SEEN_ONCE), _Case(False, {}), *each_way(anywhere, 0.75)]
    # The rarer cases are made every third time, and count threefold.
    rare = rng.integers(3)
    if rare == 0:
        present += each_way(anywhere, 3 * (0.25 - _GOOD_GUESS), left)
        others = sure[site.visits[sure] != site.visits[row]]
        yield np.r_[row, others], [_Case(True, {}, 3 * _SEEN_ONCE)]
    elif rare == 1:
        absent += each_way(around(match), 3 * _GOOD_GUESS / 2)
    elif len(unvisited := np.setdiff1d(np.arange(len(sample.names)), sample.cameras[same])):
        present += each_way(around(match, rng.choice(unvisited)), 3 * _GOOD_GUESS / 2)
    yield own, present
    yield sure, absent


def _search(site: Rehearsal, row: int, case: _Case, way: _Way) -> tuple[bool, bool]:
    """Add a search's examples. Return if it found the query's visit, and if it holds a match."""
    sample, rng = site.sample, site.rng
    site.cameras.whole_galleries = bool(rng.integers(2))
    search = site.start(row, case.placed, budget=int(rng.choice(_BUDGETS)), **case.filters)

    def news(rows: np.ndarray) -> np.ndarray:
        """A crop from where and when the photo was taken tells the operator nothing."""
        soon = np.abs(sample.times[rows] - sample.times[row]) < _OWN_PASS_S
        there = soon & (sample.cameras[rows] == sample.cameras[row])
        return ~((there | (site.visits[rows] == site.visits[row])) & case.placed)

    query, left = search.state.query, case.matches[news(case.matches)]
    if query.cameras:
        times, (start, end) = sample.times[left], query.span
        there = sample.cameras[left] == sample.names.index(query.cameras[0])
        left = left[there & (start <= times) & (times <= end)]
    present = bool(len(left))

    outlooks: list[Outlook] = []
    for true in (case.first, *[case.matches] * (_ROUNDS - 1)):
        keys = search.advance(1).keys
        if not (len(keys) and (seen := search.outlook)):
            break
        outlooks.append(seen)
        if present:
            way.match.add(seen.sent[news(keys)], np.isin(keys[news(keys)], true), case.weight)
            left = np.setdiff1d(left, keys)
            if seen.remaining is not None:
                way.remaining.add(seen.remaining, bool(len(left)), case.weight)
        elif search.settled:
            break
    for seen in outlooks:
        way.presence.add(seen.presence, present, case.weight / len(outlooks))
    origin = search.state.origin
    return bool(origin and origin.key is not None and not case.filters), present
