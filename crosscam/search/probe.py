"""What the cloud sends for the cameras to compare their sightings with."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.colours.colour_map import ColourQuery
from crosscam.site_model import Stage


class Waypoint(NamedTuple):
    """A place and time at which the target was, or probably was."""

    #: The camera's number in the site model, and the time on the site's common clock.
    camera: int
    time: float
    weight: float
    visit: int | None


@dataclass(frozen=True)
class Probe:
    """What sightings are compared with."""

    #: A unit look where `stage` is set, and otherwise a unit embedding.
    vector: NDArray[np.float16]
    #: None for an uncalibrated score.
    stage: Stage | None = None
    waypoints: Sequence[Waypoint] = ()
    #: The log of how much evidence `vector` pools.
    support: float = 0.0
    #: The log-odds of the surest visit on the trail.
    sureness: float = 0.0
    #: Added to the log-odds.
    offset: float = 0.0
    #: For Eq. 11, on the site's common clock.
    target_time: float | None = None
    #: Set for a description, which has an empty `vector`.
    colours: ColourQuery | None = None

    def route(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the waypoints' cameras, times and weights."""
        cameras, times, weights, _ = map(np.array, zip(*self.waypoints, strict=True))
        return cameras, times, weights

    def identity(self) -> int:
        """Return a number that is the same for probes that give the same scores."""
        return hash((self.vector.tobytes(), self.stage, tuple(self.waypoints), self.offset))
