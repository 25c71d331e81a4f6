"""How a gallery's sightings are tied to its clips: by their tracks. Times are the camera's own."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import find_keys
from crosscam.clips.segments import MARGIN_S, Span
from crosscam.gallery.durable import DurableGallery
from crosscam.gallery.store import GalleryStore
from crosscam.gallery.visits import TRACK_GAP_S
from crosscam.records.tracks import whole_track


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
    return Visits(gallery.store.tracks_of(members), spans)


def first_sightings(
    store: GalleryStore, tracks: Mapping[str, Span]
) -> dict[str, tuple[str, float]]:
    """Return the id and time of the first sighting of each track that has any.

    A track's span is that of its video, of which a part may be gone.
    """
    found = {}
    for track, (start_s, end_s) in tracks.items():
        near = store.tracked(track, start_s - TRACK_GAP_S, end_s + TRACK_GAP_S)
        if first := next((row[1:] for row in near if whole_track(row[0]) == track), None):
            found[track] = first
    return found
