"""The default strategy's score: the log-odds that a sighting shows the target.

It is a weighted sum of features. `fit` learns the weights from these same functions.
"""

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from crosscam.movement.model import Movement
from crosscam.search.probe import Probe
from crosscam.search.scoring.batch import Batch
from crosscam.site_model import FEATURES, SiteModel, Stage

#: A sighting's own part in its likeness; the rest is its visit's. With none, a poor crop would
#: rank as high as the best crop beside it.
OWN_SHARE = 1 / 3
#: Being at the right place and time never gives higher log-odds than this by itself.
_MOST_HIDDEN = -4.5


def features(model: SiteModel, probe: Probe, batch: Batch) -> list[np.ndarray]:
    """Return each of the site model's `FEATURES` for the rows, as an array or as one number."""
    likeness, log_sizes = _likeness(model, probe, batch)
    gap, commonness = likeness - 1, batch.column("commonness")
    own_commonness = model.appearance_at(None).commonness(probe.vector.astype(np.float32))
    prior, same_camera, *rest = np.array([0, 0, probe.support, probe.sureness, 1], np.float32)
    if model.movement and probe.waypoints:
        prior = _log_prior(model.movement, probe, batch)
        seen = np.zeros(len(model.cameras) + 1, np.float32)
        for waypoint in probe.waypoints:
            seen[waypoint.camera] += waypoint.weight
        seen[-1] = 0
        same_camera = (seen[batch.cameras] / max(seen.sum(), 1)).repeat(batch.lengths)
    cube = gap * gap * gap
    return [likeness, cube, prior, log_sizes, commonness, same_camera, own_commonness, *rest]


def log_odds(model: SiteModel, stage: Stage, probe: Probe, batch: Batch) -> NDArray[np.float32]:
    """Return the rows' scores: the odds by the features, plus those of an unrecognisable crop."""
    values = features(model, probe, batch)
    scores = weigh(model.weights[stage], values) + probe.offset
    if not probe.waypoints:
        return scores
    hidden = np.minimum(values[FEATURES.index("movement")] + model.unrecognisable, _MOST_HIDDEN)
    return np.maximum(scores, hidden) + np.log1p(np.exp(-np.abs(scores - hidden)))


def weigh(weights: np.ndarray, values: Sequence[np.ndarray]) -> NDArray[np.float32]:
    """Return the weighted sum, from the end, where the single numbers are."""
    terms = (weight * value for weight, value in zip(weights[::-1], values[::-1], strict=True))
    return reduce(operator.add, terms)


def visit_share(members: np.ndarray, visit_cosine: float) -> np.ndarray:
    """Return the part in a likeness of the summed cosines of a visit of so many sightings."""
    return (1 - OWN_SHARE) / np.sqrt(members * (1 + (members - 1) * visit_cosine))


def _likeness(model: SiteModel, probe: Probe, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Return the cosine of the probe with each row and its visit, and the visits' log sizes.

    The projection and the pooling are linear, so both apply to the dot products: no camera has
    to keep a second vector for a sighting.
    """
    appearance = model.appearance
    own, vector = batch.products(appearance.projection @ probe.vector.astype(np.float32))
    own -= np.vecdot(appearance.means.take(batch.cameras, axis=0), vector).repeat(batch.lengths)
    own *= batch.column("look_scales")
    group = batch.visit_numbers()
    sizes = np.bincount(group).take(group)
    members = np.arange(1, sizes.max() + 1, dtype=np.float32)
    sizes -= 1
    pooled = np.bincount(group, own).astype(np.float32).take(group)
    pooled *= visit_share(members, appearance.visit_cosine).take(sizes)
    own *= OWN_SHARE
    own += pooled
    return own, np.log(members).take(sizes)


def _log_prior(movement: Movement, probe: Probe, batch: Batch) -> np.ndarray:
    """Return the log of the mean density of reaching each row from the other visits known."""
    times, visits, lengths = batch.common_times(movement), batch.visit_keys(), batch.lengths
    cameras, known_times, chances = probe.route()
    links, places = movement.rows(cameras[:, None], batch.cameras), np.arange(len(lengths))
    if len(lengths) > movement.fans.shape[1]:
        # Most of the cameras have no link, and share a row.
        links, places = movement.fans[cameras], movement.places(cameras[:, None], links)
    tables = movement.densities(cameras, known_times, chances, links)
    starts = np.broadcast_to(places * tables.shape[2], (len(cameras), len(lengths)))
    # A photo with no place or time counts as one waypoint that favours nowhere.
    photo = 1.0 if probe.stage == "photo-trail" else 1e-6
    weights = np.full(len(times), photo, np.float32)
    total = weights / np.float32(2 * movement.return_s * movement.count)
    for waypoint, table, start in zip(probe.waypoints, tables, starts, strict=True):
        weight = (visits != waypoint.visit) * np.float32(waypoint.weight)
        columns = movement.columns(times - waypoint.time)
        total += weight * table.take(start.repeat(lengths) + columns)
        weights += weight
    return np.log(total / weights)
