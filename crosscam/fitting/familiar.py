"""Keeping the objects that a backbone was tuned on out of a fit's calibration.

The backbone has learned their crops by heart, wrong guesses included. Odds fitted on them would
be far too sure of the strangers who come tomorrow.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.backbones import Backbone

FAMILIAR = "familiar"
#: An object is new to the backbone if no more than this share of its crops are familiar.
_MOST_FAMILIAR = 0.2


def with_familiar(table: pa.Table, backbone: Backbone) -> pa.Table:
    """Return the table with the column that tells `fit` what the backbone was tuned on, if any."""
    familiar = backbone.familiar(table)
    return table.append_column(FAMILIAR, pa.array(familiar)) if familiar.any() else table


def new_objects(objects: np.ndarray, familiar: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which objects are new to the backbone, given each row's object, or -1."""
    known = objects >= 0
    return np.bincount(objects[known], familiar[known] - _MOST_FAMILIAR) <= 0


def set_aside(
    objects: np.ndarray, familiar: NDArray[np.bool_], share: float, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Choose new objects at random: as many as make up `share` of all, if there are so many.

    Objects count by their crops there, since most of those that tuning left out are seen once.
    """
    new = new_objects(objects, familiar)
    new_rows = new[objects[objects >= 0]].mean()
    return new & (rng.permutation(len(new)) * new_rows < share * len(new))
