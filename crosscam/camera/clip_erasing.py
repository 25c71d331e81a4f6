"""An erasure's part in a camera's clips. It comes first, while the sightings still tell of them."""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from crosscam.clips.segments import MARGIN_S, Span
from crosscam.errors import InputError
from crosscam.gallery.durable import DurableGallery
from crosscam.gallery.filmed import Visits, visits_of
from crosscam.recording.spool import Spool
from crosscam.records.schema import seconds
from crosscam.records.tracks import whole_track
from crosscam.sightings import sighting_keys


class VideoLoss(NamedTuple):
    """The seconds that go, and the first id and time of each other visit that loses any."""

    seconds: float = 0.0
    visits: tuple[tuple[str, float], ...] = ()
    #: The starts and ends of what the erasure covers, with the camera's clock corrected.
    spans: tuple[tuple[float, float], ...] = ()


def erase_video(
    gallery: DurableGallery, spool: Spool, ids: Collection[str], periods: list[Span], dry_run: bool
) -> VideoLoss:
    """Erase the video of periods of the camera's clock, and of these sightings' visits."""
    store = gallery.store
    # A batch moves from the spool to the gallery, so in this order none is missed.
    waiting = spooled_visits(spool, ids)
    stored = visits_of(gallery, sighting_keys(ids))
    spans = [*waiting.spans, *stored.spans, *periods]
    loss = store.clips.erase(waiting.tracks | stored.tracks, spans, dry_run)
    if not dry_run:
        store.recordings.note_erased_video(loss.spans)
    firsts = sorted(store.tracks.first_sightings(loss.others).values(), key=lambda first: first[1])
    offset_s = gallery.clock_offset_s
    covered = tuple((start - offset_s, end - offset_s) for start, end in loss.spans)
    return VideoLoss(loss.seconds, _one_for_each_visit(gallery, firsts), covered)


def spooled_visits(spool: Spool, ids: Collection[str]) -> Visits:
    """Return the tracks and times of those of these sightings that wait in the spool."""
    visits, wanted = Visits(set(), []), set(ids)
    for batch in spool.batches() if wanted else ():
        with suppress(FileNotFoundError, InputError):
            table = batch.read()
            columns = table["id"].to_pylist(), table["track"].to_pylist(), seconds(table).tolist()
            for name, track, time_s in zip(*columns, strict=True):
                if name in wanted:
                    visits.tracks.add(whole_track(track))
                    visits.spans.append(Span(time_s - MARGIN_S, time_s + MARGIN_S))
    return visits


def _one_for_each_visit(
    gallery: DurableGallery, firsts: list[tuple[str, float]]
) -> tuple[tuple[str, float], ...]:
    keys = sighting_keys(name for name, _ in firsts)
    with gallery.index.reading() as columns:
        rows = np.flatnonzero(np.isin(columns.keys, keys))
        visit_of = dict(
            zip(columns.keys[rows].tolist(), columns.firsts[rows].tolist(), strict=True)
        )
    visits: dict[int, tuple[str, float]] = {}
    for key, (name, time_s) in zip(keys.tolist(), firsts, strict=True):
        visits.setdefault(visit_of.get(key, key), (name, time_s - gallery.clock_offset_s))
    return tuple(visits.values())
