"""What a gallery holds and when, by which the cloud decides when to fit and on what."""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.gallery.index import GalleryIndex

#: Sightings are counted in slots of this length. Slot `n` starts `n` lengths after 1970.
SLOT_S = 600.0


class Census(NamedTuple):
    """One gallery at one moment."""

    sightings: int
    #: How many of them arrived after the time that was asked about.
    fresh: int
    #: The time since the latest arrival.
    quiet_s: float
    #: How long after its own time the latest arrival came. A live camera's changes with its clock.
    lag_s: float


class Activity(NamedTuple):
    """The slots that hold any of a gallery's sightings, ascending, and how many each holds."""

    slots: NDArray[np.int64]
    counts: NDArray[np.int64]


class Stretch(NamedTuple):
    """The latest `most` sightings from `start` until before `end`, in UTC seconds."""

    most: int
    start: float
    end: float


def census(index: GalleryIndex, since_s: float) -> Census:
    """Count a gallery's sightings, and those of them that arrived in the last `since_s`."""
    with index.reading() as columns:
        arrivals, now = columns.arrivals, time.monotonic()
        if not len(arrivals):
            return Census(0, 0, np.inf, 0.0)
        # A batch's rows arrive together, and the last of them is the latest in time.
        latest = len(arrivals) - 1 - int(arrivals[::-1].argmax())
        quiet_s = now - float(arrivals[latest])
        lag_s = time.time() - quiet_s - float(columns.times[latest])
        fresh = int(np.count_nonzero(arrivals > now - since_s))
        return Census(len(arrivals), fresh, quiet_s, lag_s)


def activity(index: GalleryIndex) -> Activity:
    """Count a gallery's sightings by slot."""
    with index.reading() as columns:
        times = columns.times.copy()
    return Activity(*np.unique((times // SLOT_S).astype(np.int64), return_counts=True))
