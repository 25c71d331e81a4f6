"""Which of many follows a few new sightings could matter to, found with one product.

It works out a ceiling for the score. Only the follows whose ceiling reaches their bar
are scored, which keeps the cost of ingest nearly that of having none.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.following.score import least_log_prior
from crosscam.gallery.snapshot import Snapshot
from crosscam.movement.model import Movement
from crosscam.search.probe import Probe
from crosscam.search.scoring import odds
from crosscam.site_model import FEATURES, SiteModel

#: Covers the rounding of a probe to int8.
_MARGIN = 0.3


class Terms(NamedTuple):
    """What a probe brings to the score. In a `Screen`, each field has a last axis for probes."""

    vector: np.ndarray
    weights: np.ndarray
    bar: np.ndarray
    #: Its commonness, support and sureness.
    own: np.ndarray
    #: For each camera, the most that being on one of the probe's cameras can count for.
    same: np.ndarray
    #: The highest log prior: at each camera, and from each range of delays after the `last` visit.
    by_camera: np.ndarray
    by_delay: np.ndarray
    last: np.ndarray

    @classmethod
    def of(cls, model: SiteModel, probe: Probe, bar: float) -> "Terms":
        vector, weights = probe.vector.astype(np.float32), model.weights[probe.stage or "photo"]
        own = model.appearance_at(None).commonness(vector), probe.support, probe.sureness
        same, by_camera = np.zeros((2, len(model.cameras) + 1), np.float32)
        by_delay = np.zeros(len(model.movement.edges) + 1 if model.movement else 1, np.float32)
        if model.movement and probe.waypoints:
            by_camera, by_delay = (
                each.clip(min=least_log_prior(model))
                for each in _highest_log_priors(model.movement, probe)
            )
            same[[each.camera for each in probe.waypoints]] = (
                weights[FEATURES.index("same camera")] > 0
            )
        return cls(
            *(model.appearance.projection @ vector, weights),
            *(np.array(bar - probe.offset - _MARGIN), np.array(own, np.float32), same),
            *(by_camera, by_delay, np.array(max((e.time for e in probe.waypoints), default=0.0))),
        )


class Screen:
    """Some probes that were made with one site model."""

    def __init__(self, model: SiteModel, terms: Sequence[Terms]) -> None:
        self._model = model
        self._terms = Terms._make(np.array(column).T for column in zip(*terms, strict=True))

    def passing(self, camera: int, gallery: Snapshot, rows: NDArray[np.intp]) -> list[int]:
        """Return the places of the probes whose bar some rows, of whole visits, may reach."""
        appearance, terms = self._model.appearance, self._terms
        centred = gallery.vectors(rows) * gallery.scales[rows, None] - appearance.means[camera]
        own = centred @ terms.vector
        own *= gallery.look_scales[rows, None]
        firsts = gallery.firsts[rows]
        visit = rows[firsts == rows].searchsorted(firsts)
        sizes = np.bincount(visit)
        sums = np.add.reduceat(own[visit.argsort(kind="stable")], sizes.cumsum() - sizes)
        members = sizes.astype(np.float32)[visit, None]
        likeness = sums[visit] * odds.visit_share(members, appearance.visit_cosine)
        likeness += odds.OWN_SHARE * own
        gap, prior = likeness - 1, terms.by_camera[camera]
        if movement := self._model.movement:
            columns = movement.columns(
                movement.correct(camera, gallery.times[rows]).min() - terms.last
            )
            prior = np.minimum(prior, terms.by_delay[columns, np.arange(len(columns))])
        values = {
            "likeness": likeness,
            "unlikeness": gap * gap * gap,
            "movement": prior,
            "visit size": np.log(members),
            "commonness": gallery.commonness[rows, None],
            "same camera": terms.same[camera],
            **dict(zip(("probe commonness", "support", "sureness"), terms.own, strict=True)),
            "constant": np.float32(1),
        }
        ceiling = odds.weigh(terms.weights, [values[name] for name in FEATURES])
        return np.flatnonzero(ceiling.max(axis=0) >= terms.bar).tolist()


def _highest_log_priors(movement: Movement, probe: Probe) -> tuple[np.ndarray, np.ndarray]:
    """The prior is a mean over the waypoints and "anywhere", so none is above their highest."""
    sources, times, weights = probe.route()
    linked = np.unique(np.concatenate([movement.targets[movement.outgoing(at)] for at in sources]))
    others = np.tile(len(movement.links) + np.arange(2), (len(sources), 1))
    rows = np.hstack([movement.rows(sources[:, None], linked), others])
    densities = movement.densities(sources, times, weights, rows)
    highest = np.log(densities.max(axis=0).clip(min=1 / (2 * movement.return_s * movement.count)))
    by_camera = np.full(movement.count + 1, highest[-2:].max(), np.float32)
    by_camera[linked] = highest[:-2].max(axis=1)
    return by_camera, np.maximum.accumulate(highest.max(axis=0)[::-1])[::-1].astype(np.float32)
