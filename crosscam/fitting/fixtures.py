"""Finding crops of things that never move: parked cars, posters, a guard at a desk."""

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import unit
from crosscam.fitting.sample import Sample

#: A camera's time is cut into at most this many periods, none shorter than `_PERIOD_S`.
_PERIODS = 64
_PERIOD_S = 120.0
#: A fixture is seen in at least this many of them.
_RECURRENCES = 7
#: There it is found at less than this share of the distance to any other camera's crop.
_CLOSER = 0.75
#: Each crop is compared with about this many from its own camera, and as many from the others.
_PROBES = 1000


def find_fixtures(sample: Sample, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return which rows are, period after period, more like their camera's than like any other's.

    A passer-by's best likenesses are in one or two periods, and on other cameras too.
    """
    found = np.zeros(len(sample), bool)
    chosen = rng.permutation(len(sample))[: 2 * _PROBES]
    centre = sample.vectors.mean(axis=0)
    probes = unit(sample.vectors[chosen] - centre)
    for camera, rows in enumerate(sample.slices):
        times, own = sample.times[rows], unit(sample.vectors[rows] - centre)
        others = probes[sample.cameras[chosen] != camera]
        step = 1 + len(times) // _PROBES
        periods = (times[::step] - times[0]) // max(np.ptp(times) / _PERIODS, _PERIOD_S)
        starts = np.unique(periods, return_index=True)[1]
        if len(starts) >= _RECURRENCES and len(others):
            best = np.maximum.reduceat(own[::step] @ own.T, starts)
            recurring = np.partition(best, -_RECURRENCES, axis=0)[-_RECURRENCES]
            found[rows] = 1 - recurring < _CLOSER * (1 - (others @ own.T).max(axis=0))
    return found
