"""Where a target is likeliest to be seen next, and when."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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
    numbers = model.numbers(camera for camera, _ in visits).tolist()
    times = [movement.correct(at, np.array(t)) for at, (_, t) in zip(numbers, visits, strict=True)]
    last = int(np.argmax(times))
    rows = np.arange(len(movement.links))[movement.outgoing(numbers[last])]
    edges = movement.edges.clip(max(now - visits[last][1], 0))
    columns = np.arange(1, len(edges))
    chances = movement.values("mixture", rows[:, None], columns) * np.diff(edges)
    totals = chances.sum(axis=1)
    if not totals.any():
        return []
    found = []
    for place in np.argsort(-totals, kind="stable")[:most]:
        target = int(movement.targets[rows[place]])
        passed = np.r_[0, chances[place].cumsum()] / totals[place]
        when = times[last] + np.interp(_QUANTILES, passed, edges)
        when -= movement.clocks[target].corrections[-1] if target in movement.clocks else 0
        found.append(
            Next(model.cameras[target], float(totals[place] / totals.sum()), *when.tolist())
        )
    return found
