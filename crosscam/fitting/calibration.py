"""Fitting the weights that turn appearance and movement into log-odds.

Held-out objects are searched for with the real round loop, so the weights see the features and
the trails that a live search will.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from crosscam.fitting.sample import Sample, SampleGallery
from crosscam.search import scoring
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.query import Query, Ref
from crosscam.search.scoring import Piece, Probe
from crosscam.site_model import SiteModel, Stage

#: Searches for each object in each stage, in the order that the stages depend on each other.
_SEARCHES: dict[Stage, int] = {"placed": 3, "placed-trail": 4, "photo": 1, "photo-trail": 2}
_MOST_OBJECTS = 240
#: The share of trails followed as if the target were nowhere else, as it often is.
_ABSENT = 0.2
#: The share of true matches taken to be hidden, cut off or changed beyond recognition.
_UNRECOGNISABLE = 0.005
#: Strangers kept from each search: the best-scoring ones, and some of the rest to stand for it.
_HARD, _EASY = 150, 100
#: Besides the linked cameras, strangers come from about this many others.
_OTHER_CAMERAS = 8
#: Likeness and movement can only speak for a match.
_LOWEST = np.array([0.1, 0, 0.1, *[-np.inf] * 7])
#: Where fitting starts from.
FIRST_WEIGHTS = np.array([15, 0, 0.7, 0, 0, 0, 0, 0, 0, -5], np.float32)


class Calibrator:
    """Fits a model's `weights` in place, on searches for the objects of some rows."""

    def __init__(
        self,
        model: SiteModel,
        sample: Sample,
        galleries: list[SampleGallery],
        objects: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self._model, self._sample, self._objects, self._rng = model, sample, objects, rng
        self._galleries = galleries
        self._cameras = LocalCameras(dict(zip(sample.names, galleries, strict=True)), model)

    def fit(self, rows: np.ndarray) -> None:
        weights = self._model.weights
        objects = min(len(np.unique(self._objects[rows])), _MOST_OBJECTS)
        for stage, searches in _SEARCHES.items():
            if stage.startswith("placed") and not self._model.movement:
                continue
            if stage.endswith("trail"):
                weights[stage] = weights["photo" if stage == "photo-trail" else "placed"]
            chosen = self._rng.permutation(rows)[: searches * objects].tolist()
            found = [examples for row in chosen if (examples := self._examples(stage, row))]
            if found:
                values, truth, counts = map(np.concatenate, zip(*found, strict=True))
                weights[stage] = logistic(values, truth, counts, weights[stage])

    def _probe(self, stage: Stage, row: int, absent: bool) -> Probe:
        sample = self._sample
        camera = sample.names[sample.cameras[row]]
        query = Query(source=Ref(camera, row))
        if stage.startswith("photo"):
            others = tuple(name for name in sample.names if name != camera) or None
            query = Query(embedding=sample.vectors[row], cameras=others)
        search = Search.start(query, self._cameras, self._model)
        if stage.endswith("trail"):
            search.advance(1)
        if absent:
            trail = search.state.trail
            trail[:] = [lead for lead in trail if self._objects[lead.key] != self._objects[row]]
        return search.probe()

    def _examples(self, stage: Stage, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Return one search's features, truths, and how many sightings each stands for."""
        sample, rng = self._sample, self._rng
        absent = stage.endswith("trail") and rng.random() < _ABSENT
        probe = self._probe(stage, row, absent)
        if probe.stage != stage:
            return None
        camera, count = int(sample.cameras[row]), len(sample.names)
        chances = np.full(count, min(_OTHER_CAMERAS / count, 1))
        if movement := self._model.movement:
            chances[movement.targets[movement.outgoing(camera)]] = 1
        stands_for = (rng.random(count) < chances) / chances
        same = self._objects == self._objects[row]
        scanned = np.union1d(np.flatnonzero(stands_for), sample.cameras[same])
        pieces = []
        for number in scanned.tolist():
            with self._galleries[number].index.reading() as columns:
                pieces.append(Piece(number, columns, 0, len(columns.keys)))
        rows = np.concatenate([piece.columns.keys for piece in pieces])
        visits = np.concatenate([piece.columns.keys[piece.columns.firsts] for piece in pieces])
        values = scoring.features(self._model, probe, pieces)

        truth = same[rows]
        counts = np.where(truth, not absent, stands_for[sample.cameras[rows]])
        counts[visits == visits[rows == row]] = 0
        if stage.startswith("photo") and count > 1:
            counts[sample.cameras[rows] == camera] = 0
        scores = scoring.weigh(self._model.weights[stage], values)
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
    return float(np.log(_UNRECOGNISABLE * sizes @ sizes / sizes.sum() * max(seconds_apart, 0.01)))


def logistic(
    values: np.ndarray, truth: np.ndarray, counts: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Fit weighted logistic regression within `_LOWEST`. The last feature is the constant."""
    values = values.astype(np.float64)
    centre = np.r_[values[truth, :-1].mean(axis=0), 0] if truth.any() else np.zeros(len(start))
    scale = np.r_[values[:, :-1].std(axis=0) + 1e-3, 1]
    standard = (values - centre) / scale

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = standard @ weights
        misfit = counts @ (np.logaddexp(0, scores) - truth * scores) + weights @ weights / 2
        return misfit, (counts * (expit(scores) - truth)) @ standard + weights

    first = np.r_[(start * scale)[:-1], start[-1] + start @ centre]
    bounds = [(lowest, None) for lowest in _LOWEST * scale]
    weights = minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds).x / scale
    weights[-1] -= weights @ centre
    return weights.astype(np.float32)
