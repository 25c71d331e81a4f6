"""Fitting the weights that turn appearance and movement into a score.

Held-out objects are searched for with the real round loop, so the weights see the features and
the trails that a live search will.
"""

import numpy as np

from crosscam.fitting.regression import logistic
from crosscam.fitting.rehearsal import Rehearsal
from crosscam.fitting.sample import Sample
from crosscam.search.probe import Probe
from crosscam.search.scoring import odds
from crosscam.search.scoring.batch import Batch, Piece
from crosscam.site_model import SiteModel, Stage

#: Searches for each object in each stage, in the order that the stages depend on each other.
_SEARCHES: dict[Stage, int] = {"placed": 2, "placed-trail": 3, "photo": 1, "photo-trail": 2}
_MOST_OBJECTS = 200
#: The share of true matches taken to be hidden, cut off or changed beyond recognition.
_UNRECOGNISABLE = 0.002
#: Strangers kept from each search: the best-scoring ones, and some of the rest to stand for it.
_HARD, _EASY = 100, 60
#: Besides the linked cameras, strangers come from about this many others.
_OTHER_CAMERAS = 8
#: Likeness and movement can only speak for a match.
_LOWEST = np.array([0.1, 0, 0.1, *[-np.inf] * 7])
#: The weights of a stage that there is nothing to fit on.
FIRST_WEIGHTS = np.array([15, 0, 0.7, 0, 0, 0, 0, 0, 0, -5], np.float32)


def fit_weights(model: SiteModel, site: Rehearsal, objects: np.ndarray) -> None:
    """Fit the `weights` of the model that `site` uses, in place, on searches for `objects`."""
    weights = model.weights
    for stage, searches in _SEARCHES.items():
        if stage.startswith("placed") and not model.movement:
            continue
        if stage.endswith("trail"):
            weights[stage] = weights["photo" if stage == "photo-trail" else "placed"]
        rows = site.draw(objects, searches * min(len(objects), _MOST_OBJECTS))
        probes = [(row, _probe(site, stage, row)) for row in rows]
        found = [_examples(model, site, stage, *each) for each in probes if each[1].stage == stage]
        if found:
            values, truth, counts = map(np.concatenate, zip(*found, strict=True))
            weights[stage] = logistic(values, truth, counts, _LOWEST)


def _probe(site: Rehearsal, stage: Stage, row: int) -> Probe:
    with site.without(site.own_rows(row)):
        search = site.start(row, placed=stage.startswith("placed"))
        if stage.endswith("trail"):
            search.advance(1)
        return search.probe()


def _examples(
    model: SiteModel, site: Rehearsal, stage: Stage, row: int, probe: Probe
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one search's features, truths, and how many sightings each stands for."""
    sample, rng = site.sample, site.rng
    camera, count = int(sample.cameras[row]), len(sample.names)
    chances = np.full(count, min(_OTHER_CAMERAS / count, 1))
    if movement := model.movement:
        chances[movement.targets[movement.outgoing(camera)]] = 1
    stands_for = (rng.random(count) < chances) / chances
    same = site.objects == site.objects[row]
    pieces: list[Piece] = []
    for number in np.union1d(np.flatnonzero(stands_for), sample.cameras[same]).tolist():
        with site.galleries[number].index.reading() as gallery:
            pieces += [(number, gallery, np.s_[:])] if len(gallery.keys) else []
    batch = Batch(pieces)
    rows, values = batch.column("keys"), odds.features(model, probe, batch)

    truth = same[rows]
    counts = np.where(truth, 1, stands_for[sample.cameras[rows]])
    counts[site.visits[rows] == site.visits[row]] = 0
    scores = odds.weigh(model.weights[stage], values)
    bar = np.partition(scores, -min(_HARD, len(scores)))[-min(_HARD, len(scores))]
    keep = np.where(truth | (scores >= bar), 1, min(_EASY / len(rows), 1))
    kept = np.flatnonzero((rng.random(len(rows)) < keep) & (counts > 0))
    table = np.column_stack([np.broadcast_to(value, len(rows))[kept] for value in values])
    return table, truth[kept], counts[kept] / keep[kept]


def unrecognisable(sample: Sample, objects: np.ndarray) -> float:
    """Return the log of a query's unrecognisable matches over a camera's sightings a second."""
    sizes = np.bincount(objects[objects >= 0])
    spans = [sample.times[rows][16:] - sample.times[rows][:-16] for rows in sample.slices]
    seconds_apart = np.median(np.concatenate([[16], *spans])) / 16
    matches = np.quantile(sizes, 0.5, weights=np.minimum(sizes, 100), method="inverted_cdf")
    return float(np.log(_UNRECOGNISABLE * matches * max(seconds_apart, 0.01)))
