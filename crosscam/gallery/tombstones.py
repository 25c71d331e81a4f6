"""What a gallery has erased, and refuses from then on. Times are those of the camera's clock."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.database import Database


class Period(NamedTuple):
    """An erased range of times, which the erasure said to start at `asked`."""

    start: float
    end: float
    asked: float


class Tombstones:
    """The erased keys and periods in a gallery's file."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, keys: Sequence[int], period: Period | None = None) -> None:
        with self._database.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO erased_keys VALUES (?)", zip(sorted(keys)))
            if period:
                db.execute("INSERT OR REPLACE INTO erased_times VALUES (?, ?, ?)", period)

    def cover(self, keys: NDArray[np.int64], times: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Return which of these sightings are erased."""
        with self._database.transaction() as db:
            query = "SELECT key FROM erased_keys WHERE key IN (SELECT value FROM json_each(?))"
            found = db.execute(query, (json.dumps(keys.tolist()),))
            erased = np.isin(keys, np.array([key for (key,) in found], np.int64))
            for start, end in db.execute("SELECT start, end FROM erased_times"):
                erased |= (times >= start) & (times <= end)
        return erased

    def offset_used(self, start: float, end: float, present_s: float) -> float:
        """Return the clock offset with which a range was erased, or `present_s` if it never was.

        Format 1 kept no offset, but it barred a period of the same length, in the ledger's order.
        """
        query = """
            SELECT round(start - :start, 6) AS offset_s FROM erased_times
            WHERE coalesce(asked, :start) = :start AND abs(end - start - :length) < 1e-5
            ORDER BY asked IS NULL, offset_s != :present, rowid
        """
        values = {"start": start, "length": end - start, "present": present_s}
        with self._database.transaction() as db:
            found = db.execute(query, values).fetchall()
        return found[0][0] if found else present_s
