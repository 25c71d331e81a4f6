"""A follow's score: the search's, but for a target who may come back at any time."""

import math

import numpy as np
from numpy.typing import NDArray

from crosscam.search.probe import Probe
from crosscam.search.scoring import odds
from crosscam.search.scoring.batch import Batch
from crosscam.site_model import FEATURES, SiteModel

#: The share of the movement prior that goes to each hour at any camera, however long the target
#: has been gone. A site's model knows only its usual trips, and a lost person makes none of them.
_RETURNS_AN_HOUR = 0.05


def least_log_prior(model: SiteModel) -> float:
    return math.log(_RETURNS_AN_HOUR / 3600 / len(model.cameras))


def scores_of(model: SiteModel, probe: Probe, batch: Batch) -> NDArray[np.float32]:
    """Return the rows' scores."""
    values, movement = odds.features(model, probe, batch), FEATURES.index("movement")
    values[movement] = np.maximum(values[movement], least_log_prior(model))
    return odds.weigh(model.weights[probe.stage or "photo"], values) + probe.offset
