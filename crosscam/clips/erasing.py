"""Erasing spans of a camera's video. Whole segments go, so a little on either side goes too."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from crosscam.clips import index
from crosscam.clips.index import AMONG, listed
from crosscam.clips.segments import LONGEST_SEGMENT_S, Span

#: JSON has no infinity.
_FOR_EVER_S = 1e12
#: A track that was erased before keeps its span, so that a repeated erasure covers the same.
_SPANS_OF_TRACKS = f"""
SELECT track, min(start_s), max(end_s) FROM (
    SELECT track, start_s, end_s FROM tracks WHERE track {AMONG}
    UNION ALL SELECT * FROM erased_tracks WHERE track {AMONG} AND start_s NOT NULL
) GROUP BY track
"""
_OVERLAPPING = f"""
SELECT DISTINCT number, start_s, end_s FROM json_each(?) CROSS JOIN segments
WHERE start_s BETWEEN json_extract(value, '$[0]') - {LONGEST_SEGMENT_S}
    AND json_extract(value, '$[1]') AND end_s >= json_extract(value, '$[0]')
"""
_SHARING = f"""
SELECT track, min(start_s), max(end_s) FROM tracks
WHERE track IN (SELECT track FROM tracks WHERE segment {AMONG}) AND track NOT {AMONG}
GROUP BY track
"""


class Loss(NamedTuple):
    """What an erasure covers, the seconds of video that go, and the other tracks in those."""

    spans: list[Span]
    seconds: float
    others: dict[str, Span]


def erase(
    folder: Path,
    db: sqlite3.Connection,
    tracks: Collection[str],
    given: Sequence[Span],
    dry_run: bool,
) -> Loss:
    names = listed(tracks)
    known = {name: Span(*span) for name, *span in db.execute(_SPANS_OF_TRACKS, (names, names))}
    spans = _merged([*given, *known.values()])
    going = {number: Span(*span) for number, *span in db.execute(_OVERLAPPING, (listed(spans),))}
    others = {name: Span(*span) for name, *span in db.execute(_SHARING, (listed(going), names))}
    if not dry_run:
        index.delete(folder, db, list(going))
        barred = [(name, *known.get(name, (None, None))) for name in tracks]
        db.executemany("INSERT OR REPLACE INTO erased_tracks VALUES (?, ?, ?)", barred)
        db.executemany("INSERT OR IGNORE INTO erased_spans (start_s, end_s) VALUES (?, ?)", spans)
    return Loss(spans, sum(end_s - start_s for start_s, end_s in _merged(going.values())), others)


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start_s, end_s in sorted(spans):
        span = Span(max(start_s, -_FOR_EVER_S), min(end_s, _FOR_EVER_S))
        if merged and span.start_s <= merged[-1].end_s:
            merged[-1] = Span(merged[-1].start_s, max(merged[-1].end_s, span.end_s))
        elif span.start_s <= span.end_s:
            merged.append(span)
    return merged
