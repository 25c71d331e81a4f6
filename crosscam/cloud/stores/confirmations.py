"""What operators confirmed, kept for `fit` after the searches close: places and times only."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from crosscam import notes
from crosscam.cloud.stores.searches import Copy
from crosscam.cloud.stores.selection import Selection
from crosscam.database import Database, Loss

MOST_KEPT = 100_000

_SCHEMA = """
CREATE TABLE confirmed (
    search TEXT NOT NULL, camera TEXT NOT NULL, id TEXT, time REAL NOT NULL, arrival REAL NOT NULL
);
CREATE INDEX confirmed_by_search ON confirmed (search)
"""
_UPGRADES = {2: (notes.create(), "CREATE INDEX confirmed_by_arrival ON confirmed (arrival)")}


class Confirmations:
    """For each search, where and when its target was: the query and the confirmed results."""

    def __init__(self, folder: Path) -> None:
        path = folder / "confirmations.sqlite"
        self._database = Database(path, _SCHEMA, 2, _UPGRADES, Loss.START_AGAIN)
        #: How far the cloud's copies have been erased and expired.
        self.notes = notes.Notes(self._database)

    def replace(self, search_id: str, target: Sequence[Copy]) -> None:
        """Set a search's sightings of its target. The oldest go once `MOST_KEPT` are held."""
        rows = [
            (search_id, copy.camera, copy.id, copy.time, copy.arrival)
            for copy in target
            if copy.camera is not None and copy.time is not None
        ]
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM confirmed WHERE search = ?", (search_id,))
            if len(rows) > 1:
                sql.executemany("INSERT INTO confirmed VALUES (?, ?, ?, ?, ?)", rows)
            sql.execute(
                "DELETE FROM confirmed WHERE rowid <= (SELECT max(rowid) FROM confirmed) - ?",
                (MOST_KEPT,),
            )

    def trails(self) -> list[list[tuple[str, float]]]:
        """Return each target's (camera, UTC seconds), in time order."""
        with self._database.transaction() as sql:
            query = "SELECT search, camera, time FROM confirmed ORDER BY search, time"
            rows = sql.execute(query).fetchall()
        trails = ([row[1:] for row in group] for _, group in groupby(rows, lambda row: row[0]))
        return [trail for trail in trails if len(trail) > 1]

    def forget(self, selection: Selection) -> None:
        """Delete the selected sightings from every file."""
        condition, values = selection.where()
        with self._database.transaction() as sql:
            deleted = sql.execute(f"DELETE FROM confirmed WHERE {condition}", values).rowcount
        if deleted:
            self._database.scrub()

    def scrub(self) -> None:
        """Leave what was deleted in no file."""
        self._database.scrub()
