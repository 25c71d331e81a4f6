"""What was erased from recordings, in their own offsets, which outlast a new start or tracker."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

#: How long before its first erased crop, and after its last, an object is taken to be in view.
MARGIN_S = 3.0
#: How far it may be from where its crops put it, in its heights for each second from the nearest:
#: where two crops tell its course, and where one does not.
_DRIFT, _SPEED = 0.75, 1.0

#: A row with a box is an erased crop. One with none is a stretch from which nothing is kept,
#: or with `_VIDEO` as its track, no video.
CREATE = """
CREATE TABLE erased_places (
    recording INTEGER NOT NULL, track TEXT NOT NULL, start_s REAL NOT NULL, end_s REAL NOT NULL,
    box TEXT NOT NULL, PRIMARY KEY (recording, track, start_s, end_s, box)
) WITHOUT ROWID
"""
_VIDEO = "video"


class Place(NamedTuple):
    """Where a sighting is in its recording."""

    track: str | None
    offset_s: float
    box: Sequence[float] | None

    @property
    def spot(self) -> tuple[float, ...]:
        """The same for the same part of the same frame, whichever track it is in."""
        return round(self.offset_s, 3), *(self.box or ())


def add_crop(db: sqlite3.Connection, recording: int, place: Place) -> None:
    if place.box is None:
        add_stretch(db, recording, place.offset_s - MARGIN_S, place.offset_s + MARGIN_S)
        return
    track, offset_s = place.track or repr(place), place.offset_s
    row = recording, track, offset_s, offset_s, json.dumps(list(place.box))
    db.execute("INSERT OR IGNORE INTO erased_places VALUES (?, ?, ?, ?, ?)", row)


def add_stretch(db: sqlite3.Connection, recording: int, start_s: float, end_s: float) -> None:
    row = recording, start_s, end_s
    db.execute("INSERT OR IGNORE INTO erased_places VALUES (?, '', ?, ?, '')", row)


def add_video(db: sqlite3.Connection, spans: Sequence[tuple[float, float]]) -> None:
    """Note spans of the camera's clock, in order, in each recording that has a part of them."""
    statement = f"""
        INSERT OR IGNORE INTO erased_places
        SELECT copy.number, '{_VIDEO}', first - own.start_s, last - own.start_s, ''
        FROM recordings AS own CROSS JOIN (
            SELECT json_extract(value, '$[0]') AS first, json_extract(value, '$[1]') AS last
            FROM json_each(?1)
        ) CROSS JOIN recordings AS copy ON copy.sha256 = own.sha256
        WHERE own.start_s <= ?3 AND (NOT own.finished OR own.start_s + own.reached_s >= ?2)
        AND own.start_s <= last AND (NOT own.finished OR own.start_s + own.reached_s >= first)
    """
    if spans:
        db.execute(statement, (json.dumps(spans), spans[0][0], spans[-1][1]))


def touch_video(db: sqlite3.Connection, start_s: float, end_s: float) -> bool:
    """Return whether a span of the camera's clock shows any of what was erased from a recording."""
    query = f"""
        SELECT 1 FROM (
            SELECT recording, start_s, end_s FROM erased_places WHERE box = ''
            UNION ALL SELECT recording, min(start_s) - {MARGIN_S}, max(end_s) + {MARGIN_S}
            FROM erased_places WHERE box != '' GROUP BY recording, track
        ) AS erased CROSS JOIN recordings AS own ON number = recording
        WHERE own.start_s + erased.start_s <= ?2 AND own.start_s + erased.end_s >= ?1
        AND own.start_s <= ?2 AND (NOT finished OR own.start_s + reached_s >= ?1)
    """
    return db.execute(query, (start_s, end_s)).fetchone() is not None


def copy(db: sqlite3.Connection, source: int, target: int, *, stretches: bool = True) -> None:
    db.execute(
        "INSERT OR IGNORE INTO erased_places SELECT ?, track, start_s, end_s, box"
        " FROM erased_places WHERE recording = ? AND (? OR box != '')",
        (target, source, stretches),
    )


def cover(db: sqlite3.Connection, recording: int, places: Sequence[Place]) -> NDArray[np.bool_]:
    """Return which of these sightings of a recording show what was erased from it.

    A track that mostly keeps to an erased object's course is that object, also before and after.
    """
    offsets = np.array([place.offset_s for place in places])
    boxes = np.array([place.box or [np.nan] * 4 for place in places], np.float64)
    tracks = np.array([place.track or repr(place) for place in places])
    covered = np.zeros(len(places), bool)
    courses = defaultdict(list)
    query = "SELECT track, start_s, end_s, box FROM erased_places WHERE recording = ? ORDER BY 1, 2"
    for track, start_s, end_s, box in db.execute(query, (recording,)):
        if box:
            courses[track].append([start_s, *json.loads(box)])
        elif track != _VIDEO:
            covered |= (offsets >= start_s - 1e-3) & (offsets <= end_s + 1e-3)
    for crops in courses.values():
        course = np.array(crops)
        meanwhile = (offsets >= course[0, 0] - MARGIN_S) & (offsets <= course[-1, 0] + MARGIN_S)
        if meanwhile.any():
            near = meanwhile & _on_course(course, offsets, boxes)
            covered |= near
            for track in np.unique(tracks[near]):
                own = tracks == track
                covered |= own & (near[own].sum() > meanwhile[own].sum() / 2)
    return covered


def _on_course(course: NDArray, offsets: NDArray, boxes: NDArray) -> NDArray[np.bool_]:
    """`course` is (n, 5): an offset and a box for each erased crop, in order of time."""
    times, centres = course[:, 0], (course[:, 1:3] + course[:, 3:]) / 2
    sizes = np.stack(
        [np.interp(offsets, times, side) for side in (course[:, 3:] - course[:, 1:3]).T], 1
    )
    expected = np.stack([np.interp(offsets, times, axis) for axis in centres.T], 1)
    if moving := times[-1] > times[0]:
        beyond_s = offsets - np.clip(offsets, times[0], times[-1])
        expected += beyond_s[:, None] * (centres[-1] - centres[0]) / (times[-1] - times[0])
    unseen_s = np.abs(offsets[:, None] - times).min(axis=1)
    reach = sizes / 2 + ((_DRIFT if moving else _SPEED) * unseen_s * sizes[:, 1])[:, None]
    distances = np.abs((boxes[:, :2] + boxes[:, 2:]) / 2 - expected)
    return ~(distances > reach).any(axis=1)
