"""Counting the sightings that an open search has not taken in."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from crosscam.camera.requests import Operation
from crosscam.search.messages import Span

if TYPE_CHECKING:
    from crosscam.camera.camera import Camera


@dataclass(frozen=True)
class CountArrivals(Operation[int]):
    """How many sightings of the times `shown` were stored in the last `age_s`?"""

    age_s: float
    shown: Span

    def on(self, camera: "Camera") -> int:
        began = time.monotonic() - self.age_s
        with camera.gallery.index.reading() as gallery:
            if gallery.last_arrival <= began:
                return 0
            return int(
                np.count_nonzero(gallery.arrivals[slice(*gallery.between(*self.shown))] > began)
            )
