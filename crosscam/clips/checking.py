"""Which segments are too old, and which are for no stored sighting."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Mapping

from crosscam.clips.index import AMONG, listed, turn
from crosscam.clips.segments import Span
from crosscam.clips.store import ClipStore
from crosscam.notes import Notes
from crosscam.retention import RetentionClock, Uptime

#: Given tracks and the spans of their video, returns those that have a stored sighting.
Sighted = Callable[[Mapping[str, Span]], Container[str]]

_BATCH = 500
_UNCHECKED = f"""
SELECT number FROM segments INDEXED BY segments_to_check
WHERE NOT checked AND written < ? AND end_s < ? LIMIT {_BATCH}
"""


def expire(
    store: ClipStore, period_s: float, clock: RetentionClock | None, uptime: Uptime | None = None
) -> None:
    """Delete what is older than a period by the gallery's clock or, without that, by their own."""
    if not store.begun or period_s == math.inf:
        return
    if clock is None:
        with turn(store.folder) as database:
            clock = RetentionClock(Notes(database), uptime=uptime)
            clock.save()
    store.expire(clock.wall_cutoff(period_s) if period_s else math.inf)


def drop_unclaimed(
    store: ClipStore, sighted: Sighted, written_before: float, ending_before_s: float
) -> None:
    """Look at each segment once, and delete it if the crops of all its tracks were lost."""
    while numbers := [row[0] for row in store.select(_UNCHECKED, written_before, ending_before_s)]:
        tracks: dict[int, set[str]] = defaultdict(set)
        spans: dict[str, Span] = {}
        query = f"SELECT segment, track, start_s, end_s FROM tracks WHERE segment {AMONG}"
        for number, track, start_s, end_s in store.select(query, listed(numbers)):
            tracks[number].add(track)
            known = spans.get(track, Span(start_s, end_s))
            spans[track] = Span(min(known.start_s, start_s), max(known.end_s, end_s))
        claimed = sighted(spans)
        unclaimed = [n for n in numbers if not any(track in claimed for track in tracks[n])]
        store.drop(f"SELECT number FROM segments WHERE number {AMONG}", listed(unclaimed))
        store.select(f"UPDATE segments SET checked = 1 WHERE number {AMONG}", listed(numbers))


def doubt(store: ClipStore) -> None:
    """Have every segment looked at again, as the gallery is now another."""
    store.select("UPDATE segments SET checked = 0")
