"""Whether a new site model deserves to go live."""

import numpy as np

from crosscam.fitting.rehearsal import Rehearsal
from crosscam.site_model import Check, SiteModel

_FEWEST_OBJECTS = 20
_SEARCHES_AN_OBJECT = 3
_MOST_SEARCHES = 240
#: Each search is judged by this many uploads.
_DEPTH = 48
#: A model that states probabilities beats one that does not, unless it is this far behind.
_WORTH_OF_PROBABILITIES = 0.02
#: Objects that were guessed from little flatter the model that was fitted on the same. So it must
#: lead by this much for each halving of the sightings that the current one had, up to four.
_LEAD_A_HALVING = 0.1


def check(
    site: Rehearsal, objects: np.ndarray, model: SiteModel, current: SiteModel | None
) -> Check:
    """Search for held-out `objects` with the new model, with the current one, and with none."""
    rows = site.draw(objects, min(_SEARCHES_AN_OBJECT * len(objects), _MOST_SEARCHES))
    score, appearance = _precision(site, rows, model), _precision(site, rows, None)
    rival = _precision(site, rows, current) if current else None
    credit = _WORTH_OF_PROBABILITIES * (model.calibrated - bool(current and current.calibrated))

    objection = None
    if len(objects) < _FEWEST_OBJECTS:
        objection = "Too few objects were seen on two cameras to check it."
    elif score <= appearance:
        objection = "It finds held-out objects no better than appearance alone does."
    elif current and score + credit == rival and credit >= 0 and _knows_more(model, current):
        pass  # On an easy site both find everything, and the first would never be replaced.
    elif rival is not None and score + credit <= rival:
        objection = "It finds held-out objects no better than the current model does."
    elif current and rival is not None and score + credit <= rival + _lead(model, current):
        objection = "It had less to learn from than the current model, and is not clearly better."
    elif credit < 0:
        objection = "It had too little to calibrate on, and the current model states probabilities."
    return Check(
        passed=objection is None,
        reason=objection or "It finds held-out objects better than what is in use.",
        objects=len(objects),
        score=score,
        appearance=appearance,
        current=rival,
    )


def _knows_more(model: SiteModel, current: SiteModel) -> bool:
    return model.sightings >= 2 * current.sightings


def _lead(model: SiteModel, current: SiteModel) -> float:
    """Return the lead that `model` needs, by its share of `current`'s sightings at each camera."""
    pairs = [(current.counts[n], count) for n, count in model.counts.items() if n in current.counts]
    had, has = np.transpose(pairs or [(current.sightings, model.sightings)])
    halvings = np.log2(had / has).clip(0, 4)
    return _LEAD_A_HALVING * float(np.average(halvings, weights=had))


def _precision(site: Rehearsal, rows: list[int], model: SiteModel | None) -> float:
    """Return the mean average precision of first rounds, for matches on other cameras."""
    site.use(model)
    cameras, total = site.sample.cameras, 0.0
    for row in rows:
        sent = site.start(row, budget=_DEPTH).advance(1).keys
        elsewhere = cameras != cameras[row]
        matches = elsewhere & (site.objects == site.objects[row])
        places = np.flatnonzero(matches[sent[elsewhere[sent]]]) + 1
        total += (np.arange(1, len(places) + 1) / places).sum() / min(matches.sum(), _DEPTH)
    return total / max(len(rows), 1)
