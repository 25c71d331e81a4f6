"""Which video some sightings' visits have. Times are those of the camera's clock."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import find_keys
from crosscam.clips.segments import MARGIN_S, Span
from crosscam.gallery.durable import DurableGallery


class Visits(NamedTuple):
    """The tracks of some visits, and the spans of their sightings with a margin."""

    tracks: set[str]
    spans: list[Span]


def visits_of(gallery: DurableGallery, keys: NDArray[np.int64]) -> Visits:
    """Return the visits that these sightings belong to."""
    with gallery.index.reading() as columns:
        wanted = columns.firsts[find_keys(columns.keys, keys)]
        rows = columns.visit(wanted[0]) if len(wanted) == 1 else np.isin(columns.firsts, wanted)
        members, firsts = columns.keys[rows], columns.firsts[rows].tolist()
        times = (columns.times[rows] + gallery.clock_offset_s).tolist()
    starts = dict(zip(firsts[::-1], times[::-1], strict=True))
    ends = dict(zip(firsts, times, strict=True))
    spans = [Span(starts[first] - MARGIN_S, ends[first] + MARGIN_S) for first in starts]
    return Visits(gallery.store.tracks.of(members), spans)
