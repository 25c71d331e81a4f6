"""Following the trail: likely and confirmed visits join the query as evidence."""

from collections.abc import Sequence

import numpy as np

from crosscam.arrays import probability, unit
from crosscam.search.messages import LAST, Anchor, Mark
from crosscam.search.probe import Probe, Waypoint
from crosscam.search.state import SearchState
from crosscam.site_model import SiteModel, Stage

#: Leads taken up in one wave, and the visits that movement is reckoned from.
LEADS = 6
_MOST_WAYPOINTS = 16
#: The log-odds that a lead needs to join a trail that has begun. Doubtful ones would vouch for
#: each other, wave after wave, and strangers would seem sure.
_JOINING_SCORE = 1.0
#: What an answer adds to, or takes from, the log-odds of the rest of its visit.
_ANSWER_EVIDENCE = 4.0

Visit = tuple[str | None, int | None]
Weighted = list[tuple[Anchor, float]]


def best_leads(leads: Sequence[Anchor], begun: bool) -> list[Anchor]:
    fit = [lead for lead in leads if not begun or lead.score > _JOINING_SCORE]
    return sorted(fit, key=lambda lead: (-lead.score, lead.camera, lead.time))[:LEADS]


def verdicts(state: SearchState) -> dict[Visit, Mark]:
    """Return a mark for each visit that the answers bear on. A confirmation outweighs all."""
    marks: dict[Visit, Mark] = {}
    doubted = state.rejected and state.rejected & state.sent_as_likely()
    for refs, sign in ((doubted, -1), (state.confirmed, 1)):
        for ref in sorted(refs):
            if sent := state.sent(ref):
                marks[ref.camera, sent.visit] = Mark(sent.time, ref.key, sign * _ANSWER_EVIDENCE)
    if (source := state.query.source) and (sent := state.sent(source)):
        marks.pop((source.camera, sent.visit), None)  # That it shows the target is no news.
    return marks


def weigh_trail(trail: Sequence[Anchor], answered: dict[Visit, Mark]) -> Weighted:
    """Return the anchors that still count, each with the chance that it shows the target."""
    weighted = []
    for anchor in trail:
        verdict = answered.get((anchor.camera, anchor.visit))
        weight = float(verdict.evidence > 0 if verdict else probability(anchor.score))
        if weight > 0.01:
            weighted.append((anchor, weight))
    return weighted


def marks(state: SearchState) -> dict[str, list[Mark]]:
    """Return each camera's marks: the answers, the surest leads, and the query's own visit."""
    found = verdicts(state) if state.version else {}
    own = state.origin if state.query.strategy.puts_own_visit_last else None
    for anchor in (*state.trail, own):
        if anchor and anchor.key is not None and anchor.time is not None:
            preference = LAST if anchor is own else anchor.score
            if anchor is own or preference > 0:
                mark = Mark(anchor.time, anchor.key, preference=preference)
                found.setdefault((anchor.camera, anchor.visit), mark)
    by_camera: dict[str, list[Mark]] = {}
    for (camera, _), mark in found.items():
        by_camera.setdefault(camera or "", []).append(mark)
    return by_camera


def waypoints(model: SiteModel, anchors: Weighted) -> list[Waypoint]:
    """Return those of the anchors that have a time, on the site's common clock."""
    found = []
    for anchor, weight in anchors:
        if model.movement and anchor.time is not None:
            camera = model.number(anchor.camera)
            time = float(model.movement.correct(camera, np.array(anchor.time)))
            found.append(Waypoint(camera, time, weight, anchor.visit))
    return found


def probe(model: SiteModel, origin: Anchor, trail: Weighted, sightings: int = 0) -> Probe:
    """Pool the query and its trail into one look and one list of waypoints.

    `sightings` is the size of the search. With no time to go by, the odds of any one sighting
    fall as that outgrows what the model was fitted on.
    """
    anchors = [(origin, 1.0), *trail]
    weights = np.array([weight for _, weight in anchors], np.float32)
    vector = unit(weights @ np.array([anchor.vector for anchor, _ in anchors], np.float32))
    placed = origin.time is not None and model.movement is not None
    stages: tuple[Stage, Stage] = ("placed", "placed-trail") if placed else ("photo", "photo-trail")
    # The newest of the surest are the ends of the trail, where it is likeliest to go on.
    surest = sorted(trail, key=lambda pair: pair[1])[1 - _MOST_WAYPOINTS :]
    surest_weight = min(surest[-1][1], 0.995) if trail else 0.5
    return Probe(
        vector=vector.astype(np.float16),
        stage=stages[bool(trail)],
        waypoints=waypoints(model, [(origin, 1.0), *surest]),
        support=float(np.log(min(weights.sum(), LEADS + 1) if trail else origin.size)),
        sureness=float(np.log(surest_weight / (1 - surest_weight))),
        offset=0.0 if placed else -float(np.log(max(sightings / model.sightings, 1))),
    )
