"""Which of many follows a few new sightings could matter to, found with one product.

It works out a ceiling for the search's score. Only the follows whose ceiling reaches their bar
are scored, which keeps the cost of ingest nearly that of having none.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from crosscam.following.messages import Watch
from crosscam.gallery.snapshot import Snapshot
from crosscam.search.scoring import odds
from crosscam.site_model import FEATURES, SiteModel

#: Covers the rounding of a probe to int8, and the odds of an unrecognisable crop.
_MARGIN = 0.5


class Screen:
    """Some watches that were made with one site model."""

    def __init__(self, model: SiteModel, watches: Sequence[Watch]) -> None:
        probes = [watch.probe for watch in watches]
        vectors = np.array([probe.vector for probe in probes], np.float32)
        self._model, self._vectors = model, model.appearance.projection @ vectors.T
        self._weights = np.array([model.weights[probe.stage or "photo"] for probe in probes]).T
        self._bars = np.array([watch.bar - watch.probe.offset - _MARGIN for watch in watches])
        timed = np.array([bool(model.movement and probe.waypoints) for probe in probes])
        self._best: dict[str, np.ndarray] = {
            "movement": timed * np.float32(_highest_log_prior(model)),
            "same camera": timed * (self._weights[FEATURES.index("same camera")] > 0),
            "probe commonness": model.appearance_at(None).commonness(vectors),
            "support": np.array([probe.support for probe in probes], np.float32),
            "sureness": np.array([probe.sureness for probe in probes], np.float32),
            "constant": np.array(1, np.float32),
        }

    def passing(self, camera: int, gallery: Snapshot, rows: NDArray[np.intp]) -> list[int]:
        """Return the places of the watches for which some rows, of whole visits, may be offers."""
        appearance = self._model.appearance
        centred = gallery.vectors(rows) * gallery.scales[rows, None] - appearance.means[camera]
        own = centred @ self._vectors
        own *= gallery.look_scales[rows, None]
        _, visit, sizes = np.unique(gallery.firsts[rows], return_inverse=True, return_counts=True)
        order = np.argsort(visit, kind="stable")
        sums = np.add.reduceat(own[order], sizes.cumsum() - sizes)
        members = sizes.astype(np.float32)[visit, None]
        likeness = odds.OWN_SHARE * own
        likeness += sums[visit] * odds.visit_share(members, appearance.visit_cosine)
        gap = likeness - 1
        values = self._best | {
            "likeness": likeness,
            "unlikeness": gap * gap * gap,
            "visit size": np.log(members),
            "commonness": gallery.commonness[rows, None],
        }
        ceiling = odds.weigh(self._weights, [values[name] for name in FEATURES])
        return np.flatnonzero(ceiling.max(axis=0) >= self._bars).tolist()


def _highest_log_prior(model: SiteModel) -> float:
    if not (movement := model.movement):
        return 0.0
    row, column = np.unravel_index(movement.mixture.argmin(), movement.mixture.shape)
    return float(np.log(movement.values("mixture", np.array(row), np.array(column))))
