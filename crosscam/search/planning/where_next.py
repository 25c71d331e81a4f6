"""Where a target is likeliest to be seen next, and when."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosscam.movement.forecast import WIDTHS
from crosscam.movement.links import VALUES
from crosscam.movement.model import Movement
from crosscam.movement.routes import History
from crosscam.site_model import SiteModel

_QUANTILES = (0.1, 0.5, 0.9)


class Next(NamedTuple):
    """A camera, and the chance that the target's next visit is there if it makes one."""

    camera: str
    chance: float
    #: UTC seconds on that camera's clock. Eight in ten such visits fall from `start` to `end`.
    start: float
    middle: float
    end: float


def where_next(
    model: SiteModel, visits: Sequence[tuple[str, float]], now: float = -np.inf, most: int = 3
) -> list[Next]:
    """Return the `most` likeliest cameras of the visit that follows `visits`, likeliest first.

    Each visit is a camera and a time on its clock, in any order. The target has not been seen
    again until `now`, on the clock of the latest visit's camera. There is no answer if the model
    knows no movement from that camera.
    """
    if not (movement := model.movement) or not visits:
        return []
    cameras = model.numbers(camera for camera, _ in visits)
    own_times = np.array([time for _, time in visits], np.float64)
    times = np.array(list(map(movement.correct, cameras.tolist(), own_times)))
    order = np.argsort(times, kind="stable")
    rows = movement.outgoing(cameras[order[-1]])
    edges, densities = _densities(movement, cameras[order], times[order], rows)
    edges = edges.clip(max(now - own_times[order[-1]], 0))
    passed = np.diff(edges) * densities
    totals = passed.sum(axis=1)
    found = []
    for place in np.argsort(-totals, kind="stable")[: most if totals.any() else 0]:
        target, share = int(movement.targets[rows][place]), float(totals[place] / totals.sum())
        delays = np.interp(_QUANTILES, np.r_[0, passed[place].cumsum()] / totals[place], edges)
        correction = movement.clocks[target].corrections[-1] if target in movement.clocks else 0
        found.append(
            Next(model.cameras[target], share, *(times.max() + delays - correction).tolist())
        )
    return found


def _densities(
    movement: Movement, cameras: np.ndarray, times: np.ndarray, rows: slice
) -> tuple[np.ndarray, np.ndarray]:
    """Return edges of delay, and the last camera's links' chances per second between them."""
    if not movement.onward:
        return movement.edges, VALUES[movement.mixture[rows, 1:-1]]
    history = History.along(cameras, times, np.ones(len(times), bool))
    expected = movement.onward.next.expect(movement, history)[-1, : rows.stop - rows.start]
    return np.r_[0, WIDTHS.cumsum(dtype=float)], expected / WIDTHS
