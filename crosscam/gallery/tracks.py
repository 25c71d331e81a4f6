"""The tracks of a gallery's sightings, by which they are tied to their clips."""

import json
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from crosscam.clips.segments import Span
from crosscam.database import Database
from crosscam.gallery.visits import TRACK_GAP_S
from crosscam.records.tracks import whole_track


class Tracks:
    """Names are those of whole tracks, and times those of the camera's clock."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, keys: NDArray[np.int64]) -> set[str]:
        query = """
            SELECT DISTINCT track FROM sightings
            WHERE key IN (SELECT value FROM json_each(?)) AND track NOT NULL
        """
        with self._database.transaction() as db:
            return {
                whole_track(name) for (name,) in db.execute(query, (json.dumps(keys.tolist()),))
            }

    def first_sightings(self, tracks: Mapping[str, Span]) -> dict[str, tuple[str, float]]:
        """Return the id and time of the first sighting of each track that has any.

        A track's span is that of its video, of which a part may be gone.
        """
        query = """
            SELECT track, id, time FROM sightings
            WHERE time BETWEEN ? AND ? AND instr(track, ?) = 1 ORDER BY time
        """
        found: dict[str, tuple[str, float]] = {}
        for track, (start_s, end_s) in tracks.items():
            with self._database.transaction() as db:
                near = db.execute(query, (start_s - TRACK_GAP_S, end_s + TRACK_GAP_S, track))
                for name, sighting, time_s in near:
                    if whole_track(name) == track:
                        found.setdefault(track, (sighting, time_s))
        return found
