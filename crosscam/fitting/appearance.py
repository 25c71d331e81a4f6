"""Learning how a site should compare embeddings."""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from crosscam.fitting.sample import Sample
from crosscam.gallery import visits
from crosscam.gallery.appearance import Appearance

#: A camera's mean is drawn towards the site's, as if by this many sightings.
_MEAN_PRIOR = 30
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
    objects: np.ndarray,
    known: np.ndarray,
    without: Collection[str],
    rng: np.random.Generator,
) -> Appearance:
    """Fit the camera means, the projection and the visit rule.

    The projection and its variances come from the `known` rows alone, so that the others stay
    as new to it as a live gallery's will be.
    """
    count, dimension = len(sample.names), sample.vectors.shape[1]
    means = np.zeros((count + 1, dimension), np.float32)
    projection = np.eye(dimension, dtype=np.float32)
    if "metric" not in without:
        means[count] = sample.vectors.mean(axis=0)
        sums = group_sums(sample.cameras, sample.vectors) + _MEAN_PRIOR * means[count]
        means[:count] = sums / (np.bincount(sample.cameras)[:, None] + _MEAN_PRIOR)
        rows = np.flatnonzero(known & (objects >= 0))
        if len(rows):
            centred = sample.vectors[rows] - means[sample.cameras[rows]]
            projection = _whitening(centred, np.unique(objects[rows], return_inverse=True)[1])
    fitted = Appearance(
        means=means,
        projection=projection,
        variances=np.zeros(dimension, np.float32),
        visit_threshold=_NEVER,
        visit_cosine=1,
    )
    looks = sample.looks(fitted)
    if "metric" not in without:
        variances, axes = np.linalg.eigh(looks[known].T @ looks[known] / max(int(known.sum()), 1))
        fitted.projection, fitted.variances = fitted.projection @ axes, np.maximum(variances, 0)
    if "visits" not in without:
        fitted.visit_threshold, fitted.visit_cosine = _visit_rule(sample, looks, rng)
    return fitted


def _whitening(vectors: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Return a projection that shrinks the directions in which one object's sightings differ."""
    sizes = np.bincount(objects).astype(np.float32)
    residuals = vectors - (group_sums(objects, vectors) / sizes[:, None])[objects]
    variances, directions = np.linalg.eigh((residuals.T @ residuals).astype(np.float64))
    damping = 1 + 4 * len(variances) / max(len(objects) - len(sizes), 1)
    spreads = np.sqrt(np.maximum(variances, 0) / (variances.mean() + 1e-20) + damping)
    return (directions / spreads).astype(np.float32)


def _visit_rule(sample: Sample, looks: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
    """Return the cosine that joins neighbours into a visit, and the usual cosine within one.

    It needs no labels: neighbours in time are compared with sightings further apart on the
    same camera, which are nearly all of strangers.
    """
    near, far = [np.empty(0)], [np.empty(0)]
    for rows in sample.slices:
        own, times = looks[rows], sample.times[rows]
        for step, later in visits.neighbours(times, visits.GAP_S):
            near.append(np.einsum("ij,ij->i", own[later], own[later - step]))
        for _ in range(1 + 100_000 // len(sample)):
            others = rng.permutation(len(own))
            apart = np.abs(times - times[others]) > 10 * visits.GAP_S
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
