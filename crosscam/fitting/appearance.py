"""Learning how a site should compare embeddings."""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from crosscam.fitting.sample import Sample
from crosscam.fitting.sharpening import sharpen
from crosscam.gallery import visits as grouping
from crosscam.gallery.appearance import Appearance

#: A camera's mean is drawn towards the site's, as if by this many sightings.
_MEAN_PRIOR = 30
#: About this many of an object's sightings at most show how one object varies.
_MOST_ROWS = 150
#: What differs inside a visit counts for this much beside what differs between visits.
_WITHIN_VISIT = 0.05
#: A direction in which objects differ by this share of one object's variance keeps half its own.
_NOISE = 0.6
#: Neighbours join a visit at cosines that are this many times as common as among strangers.
_VISIT_ODDS = 5.0
#: And no more than this many standard deviations below the usual cosine.
_VISIT_SPREAD = 1.25
_NEVER = 2.0


def group_sums(groups: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return the sum of the (n, d) vectors in each group."""
    ones = np.ones(len(groups), np.float32)
    return sparse.csr_array((ones, (groups, np.arange(len(groups))))) @ vectors


def fit_appearance(
    sample: Sample,
    visits: np.ndarray,
    objects: np.ndarray,
    without: Collection[str],
    rng: np.random.Generator,
) -> Appearance:
    """Fit the camera means, the projection and the visit rule.

    Rows whose object is -1 teach the projection nothing, and stay as new to it as tomorrow's
    sightings will be.
    """
    count, dimension = len(sample.names), sample.vectors.shape[1]
    means = np.zeros((count + 1, dimension), np.float32)
    projection = np.eye(dimension, dtype=np.float32)
    if "metric" not in without:
        means[count] = sample.vectors.mean(axis=0)
        for camera, part in enumerate(sample.slices):
            own = sample.vectors[part]
            means[camera] = own.sum(axis=0) + _MEAN_PRIOR * means[count]
            means[camera] /= len(own) + _MEAN_PRIOR
        rows = np.flatnonzero(objects >= 0)
        rows = rows[rng.random(len(rows)) * np.bincount(objects[rows])[objects[rows]] < _MOST_ROWS]
        if len(rows):
            centred = sample.vectors[rows] - means[sample.cameras[rows]]
            projection = _projection(centred, visits[rows], objects[rows])
            if "sharpening" not in without:
                projection = sharpen(projection, centred, visits[rows], objects[rows], rng)
    fitted = Appearance(
        means=means,
        projection=projection,
        variances=np.zeros(dimension, np.float32),
        visit_threshold=_NEVER,
        visit_cosine=1,
    )
    looks = sample.looks(fitted)
    if "metric" not in without:
        variances, axes = np.linalg.eigh(looks.T @ looks / len(looks))
        fitted.projection, fitted.variances = fitted.projection @ axes, np.maximum(variances, 0)
    if "visits" not in without:
        fitted.visit_threshold, fitted.visit_cosine = _visit_rule(sample, looks, rng)
    return fitted


def _means(groups: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return group_sums(groups, vectors) / np.bincount(groups).astype(np.float32)[:, None]


def _projection(vectors: np.ndarray, visits: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Shrink the directions in which one object varies, and those in which objects do not.

    With little to learn from, each step comes close to doing nothing.
    """
    dimension = vectors.shape[1]
    _, firsts, visits = np.unique(visits, return_index=True, return_inverse=True)
    objects = np.unique(objects[firsts], return_inverse=True)[1]
    by_visit = _means(visits, vectors)
    by_object = _means(objects, by_visit)
    within, across = vectors - by_visit[visits], by_visit - by_object[objects]
    scatter = across.T @ across + _WITHIN_VISIT * (within.T @ within)
    cases = max(len(across) - len(by_object) + _WITHIN_VISIT * (len(within) - len(across)), 1)
    variances, directions = np.linalg.eigh(scatter.astype(np.float64) / cases)
    damping = (variances.mean() + 1e-12) * (0.007 + 0.7 * dimension / cases)
    projection = directions / np.sqrt(np.maximum(variances, 0) + damping)

    centres = by_object[np.bincount(objects) >= 3] @ projection
    if len(centres):
        variances, directions = np.linalg.eigh(centres.T @ centres / len(centres))
        variances += (variances.mean() + 1e-12) * (0.02 + 0.4 * (dimension / len(centres)) ** 2)
        projection = projection @ directions * np.sqrt(variances / (variances + _NOISE))
    return (projection * np.sqrt(dimension) / np.linalg.norm(projection)).astype(np.float32)


def _visit_rule(sample: Sample, looks: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
    """Return the cosine that joins neighbours into a visit, and the usual cosine within one.

    It needs no labels: neighbours in time are compared with sightings further apart on the
    same camera, which are nearly all of strangers.
    """
    near, far = [np.empty(0)], [np.empty(0)]
    for rows in sample.slices:
        own, times = looks[rows], sample.times[rows]
        for step, later in grouping.neighbours(times, grouping.GAP_S):
            near.append(np.einsum("ij,ij->i", own[later], own[later - step]))
        for _ in range(1 + 100_000 // len(sample)):
            others = rng.permutation(len(own))
            apart = np.abs(times - times[others]) > 10 * grouping.GAP_S
            far.append(np.einsum("ij,ij->i", own, own[others])[apart])
    neighbours, strangers = np.concatenate(near), np.concatenate(far)
    if len(strangers) < 50:
        return _NEVER, 1.0
    rarities = np.geomspace(0.03, 0.001, 12)
    bars = np.quantile(strangers, 1 - rarities)
    shares = np.histogram(neighbours, np.r_[bars, _NEVER])[0] / max(len(neighbours), 1)
    doubtful = shares < _VISIT_ODDS * -np.diff(np.r_[rarities, 0])
    if doubtful[-1]:
        return _NEVER, 1.0
    threshold = bars[np.flatnonzero(np.r_[True, doubtful])[-1]]
    # Companions are more alike than strangers, so the low end of what is left goes too.
    alike = neighbours[neighbours > threshold]
    threshold = max(threshold, alike.mean() - _VISIT_SPREAD * alike.std())
    return float(threshold), float(np.clip(neighbours[neighbours > threshold].mean(), 0, 1))
