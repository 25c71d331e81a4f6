"""From scores to probabilities that allow for the target's absence.

A score says how well a sighting fits the trail, and a stranger's own trail fits it perfectly. So
each probability is a product: the chance that the search holds the target at all, which is judged
from how well the trail fits the query, times a chance that takes this for granted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import probability
from crosscam.search.messages import Anchor, elsewhere
from crosscam.search.planning import trail
from crosscam.search.query import Query
from crosscam.search.state import SearchState
from crosscam.site_model import Calibration, Odds, SiteModel

#: A result is likely from this probability, and so is a match that remains from `_WORTH_A_LOOK`.
LIKELY = 0.1
_WORTH_A_LOOK = 0.25
#: The chance that a match remains is judged from this many of the waiting offers.
LOOKAHEAD = 16
#: The filter that the odds of a narrowed search are fitted for: one camera, for this long.
NARROW_S = 600.0
#: A target reaches no more cameras than about this many.
_REACHED_CAMERAS = 40
#: The scores that stand for a confirmed visit, for a lead that is lacking, and for no result.
_CONFIRMED, _NO_LEAD, _NO_RESULT = 8.0, -6.0, -14.0
#: A match's log-odds rise with its score at a slope of their own between each two of these.
_KNOTS = np.array([_NO_RESULT, -3, 0, 3, 12], np.float32)


class Outlook(NamedTuple):
    """What a search knows at the end of a round, as the features that `Odds` weighs."""

    placed: bool
    #: From 0 for the whole site to 1 for `NARROW_S` on one camera.
    narrowness: float
    #: Whether the query is a stored sighting, and whether a result has been confirmed.
    stored: bool
    confirmed: bool
    presence: NDArray[np.float32]
    #: A row for each of the round's uploads, and for each of the best offers that wait.
    sent: NDArray[np.float32]
    waiting: NDArray[np.float32]
    #: Which of the uploads are of the query's own visit.
    own: NDArray[np.bool_]
    #: None if nothing is left to upload.
    remaining: NDArray[np.float32] | None


class Ending(NamedTuple):
    """How a round ended: `BID` records of cameras in `names`, and whether all were scored."""

    names: Sequence[str]
    sent: np.ndarray
    waiting: np.ndarray
    settled: bool


def outlook(model: SiteModel, state: SearchState, origin: Anchor, ending: Ending) -> Outlook:
    """Sum up a search whose latest uploads have been recorded."""
    offers = ending.waiting[elsewhere(ending.waiting)][:LOOKAHEAD]
    waiting, settled = offers["score"], ending.settled
    verdicts = trail.verdicts(state)
    against = {visit for visit, mark in verdicts.items() if mark.evidence < 0}
    # A lead that the trail itself brought in is no evidence that the trail is the target's.
    leads = [
        (lead, _CONFIRMED if (lead.camera, lead.visit) in verdicts else lead.score)
        for lead in state.trail
        if lead.direct and (lead.camera, lead.visit) not in against
    ]
    ranked = sorted([*(score for _, score in leads), *[_NO_LEAD] * trail.LEADS], reverse=True)
    first, second, third, last = (_level(ranked[place], 6) for place in (0, 1, 2, trail.LEADS - 1))
    shown = [
        each.score
        for each in state.best
        if each.ref not in state.rejected and (each.ref.camera, each.visit) not in against
    ]
    best = _level(max(_NO_RESULT, *shown, waiting.max(initial=_NO_RESULT)), 8)
    recorded = origin.key is not None
    presence = [
        first,
        second,
        third,
        best,
        *_fit_of_trail(model, origin, leads),
        recorded,
        np.log(origin.size),
        1,
    ]
    expected = np.log(probability(waiting).sum() + 1e-5)
    remaining = [
        expected,
        _level(expected, 2),
        not settled,
        np.log(probability(np.array(shown)).sum() + 0.05),
        np.log1p(state.cost.crops - state.described),
        first,
        best,
        1,
    ]
    results = _results(state, ending.names, np.r_[ending.sent, offers], shown, [best, first, last])
    return Outlook(
        placed=origin.time is not None and model.movement is not None,
        narrowness=narrowness(model, state.query),
        stored=state.query.source is not None,
        confirmed=len(verdicts) > len(against),
        presence=np.array(presence, np.float32),
        sent=results[: len(ending.sent)],
        waiting=results[len(ending.sent) :],
        own=~elsewhere(ending.sent),
        remaining=np.array(remaining, np.float32) if len(waiting) or not settled else None,
    )


def narrowness(model: SiteModel, query: Query) -> float:
    """Return how far a query's filters cut down the places and times that a target may reach."""
    cameras = min(len(query.evidence or model.cameras), _REACHED_CAMERAS)
    seconds = max(2 * model.movement.return_s if model.movement else 0, 2 * NARROW_S)
    start, end = query.span
    share = min(len(query.cameras or ()) / cameras or 1, 1) * min((end - start + 1) / seconds, 1)
    return min(float(np.log(share) / np.log(NARROW_S / seconds / cameras)), 1.0)


def _results(
    state: SearchState,
    names: Sequence[str],
    offers: np.ndarray,
    shown: Sequence[float],
    context: Sequence[float],
) -> NDArray[np.float32]:
    """Return each offer's score in stretches, the uploads above it, its doubt, and the context."""
    rows = np.empty((len(offers), 10), np.float32)
    rows[:, :4] = offers["score"][:, None].clip(_KNOTS[:-1], _KNOTS[1:])
    rows[:, 4] = np.log1p(np.searchsorted(np.negative(shown), -offers["score"]))
    rows[:, 5:] = 0, *context, 1
    # A doubtful lead is part of what it is compared with, which flatters it.
    for lead, weight in trail.weigh_trail(state.trail, trail.verdicts(state)):
        for row in np.flatnonzero(offers["visit"] == lead.visit):
            if names[offers["camera"][row]] == lead.camera:
                rows[row, 5] = weight * (1 - weight)
    return rows


def _level(value: float, limit: float) -> float:
    return limit * float(np.tanh(value / limit))


def _fit_of_trail(
    model: SiteModel, origin: Anchor, leads: Sequence[tuple[Anchor, float]]
) -> list[float]:
    """Return the pooled leads' cosine with the query, their agreement, and both commonnesses."""
    looks = np.array([origin.vector, *(lead.vector for lead, _ in leads)], np.float32)
    own, *others = model.appearance_at(None).commonness(looks)
    if not leads:
        return [0, 1, own, own]
    weights = probability(np.array([score for _, score in leads]))
    weights /= weights.sum()
    pooled = weights @ looks[1:]
    agreement = max(float(pooled @ pooled), 1e-6)
    return [looks[0] @ pooled / agreement**0.5, agreement, own, weights @ others]


class Chances:
    """The probabilities that a search states after a round."""

    def __init__(self, calibration: Calibration, seen: Outlook) -> None:
        whole, narrowed = calibration.placed if seen.placed else calibration.photo
        share = seen.narrowness
        odds = Odds._make((1 - share) * a + share * b for a, b in zip(whole, narrowed, strict=True))
        log_odds = odds.presence @ seen.presence + seen.stored * calibration.stored
        present = 1.0 if seen.confirmed else float(probability(log_odds))
        #: That each upload shows the target. A stored sighting's own visit is there for certain.
        self.sent = probability(seen.sent @ odds.match)
        self.sent[~(seen.own & seen.stored)] *= present
        best = present * float(probability(seen.waiting @ odds.match).max(initial=0))
        #: That the target is among the sightings that are yet to be uploaded.
        self.remaining = 0.0
        if seen.remaining is not None:
            judged = present * float(probability(odds.remaining @ seen.remaining))
            self.remaining = max(judged, best)
        #: Whether the search is worth going on with.
        self.likely_left = bool(self.remaining >= _WORTH_A_LOOK or best >= LIKELY)
