"""The ledger of erasures, which outlives a camera's absence and a restored backup.

Each store that holds sightings notes the mark of the last erasure that it has carried out. One
that was away, or is restored, needs only those that follow its mark.
"""

import json
import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from crosscam.camera.messages import Erased, Erasure
from crosscam.cloud.stores.searches import Copy
from crosscam.database import Database, Loss
from crosscam.errors import UnavailableError
from crosscam.site_folder import SiteFolder

_SCHEMA = """
CREATE TABLE erasures (
    number INTEGER PRIMARY KEY, camera TEXT NOT NULL, ids TEXT NOT NULL,
    start REAL NOT NULL, end REAL NOT NULL, issued_at REAL NOT NULL
)
"""
_UPGRADES = {
    2: (
        "ALTER TABLE erasures ADD COLUMN clock_offset_s REAL",
        "CREATE INDEX erasures_by_camera ON erasures (camera)",
    ),
    3: (
        # Each camera's last order, and the last that it is known to have carried out. That holds
        # only while the folder's `galleries_stamp` is the same.
        "CREATE TABLE progress (camera TEXT PRIMARY KEY, last INTEGER, reached INTEGER, stamp)",
        "INSERT INTO progress SELECT camera, max(number), 0, 0 FROM erasures GROUP BY camera",
        # The orders that were lately carried out, and the ids that each found.
        "CREATE TABLE done (number INTEGER PRIMARY KEY, at REAL NOT NULL, ids TEXT NOT NULL)",
    ),
}
_PENDING = """
SELECT erasures.* FROM progress CROSS JOIN erasures USING (camera)
WHERE progress.camera IN (SELECT value FROM json_each(?)) AND number > iif(stamp = ?, reached, 0)
ORDER BY number
"""
#: No round takes longer, so none that is still running has seen what was erased before that.
_LONGEST_ROUND_S = 3600.0


class Order(NamedTuple):
    """An erasure for one camera to carry out."""

    camera: str
    erasure: Erasure


class ErasureLedger:
    """Every erasure ever ordered. Until a camera has told its mark, all of its own are pending."""

    def __init__(self, folder: SiteFolder) -> None:
        self._folder = folder
        self._database = Database(
            folder.cloud_dir / "erasures.sqlite", _SCHEMA, 3, _UPGRADES, Loss.REFUSE
        )

    def doubt_marks(self) -> None:
        """Forget how far the cameras have come: a stopped site's galleries may be replaced."""
        with self._database.transaction() as sql:
            sql.execute("UPDATE progress SET reached = 0")
            sql.execute("DELETE FROM done")

    def add(self, erasures: Mapping[str, Erasure]) -> list[Order]:
        """Record an erasure for each of some cameras, durably."""
        orders = []
        with self._database.transaction() as sql:
            for camera, each in erasures.items():
                row = (json.dumps(each.ids), each.start, each.end, each.issued_at)
                insert = "INSERT INTO erasures VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING number"
                (number,) = sql.execute(insert, (camera, *row, each.clock_offset_s)).fetchone()
                note = (
                    "INSERT INTO progress VALUES (?, ?, 0, 0) ON CONFLICT DO UPDATE SET last = ?2"
                )
                sql.execute(note, (camera, number))
                orders.append(Order(camera, replace(each, number=number)))
        return orders

    def behind(self, doubted: Container[str] = ()) -> list[str]:
        """Return the cameras that may have erasures to carry out, not trusting `doubted` marks."""
        query = "SELECT camera, reached = last AND stamp = ? FROM progress"
        rows = self._select(query, self._folder.galleries_stamp())
        return [camera for camera, caught_up in rows if camera in doubted or not caught_up]

    def after(self, mark: str | None) -> list[Order]:
        """Return all cameras' orders that follow a mark."""
        query = "SELECT * FROM erasures WHERE number > ? ORDER BY number"
        return [_order(*row) for row in self._select(query, self._number(mark))]

    def resume(self, camera: str, mark: str | None) -> list[Order]:
        """Note the mark of a camera's gallery, and return the orders that it still needs."""
        self._reach(camera, self._number(mark))
        return self._pending([camera])

    def acknowledge(self, order: Order, erased: Erased) -> None:
        """Note that an order was carried out, as were that camera's earlier ones."""
        (camera, erasure), now = order, time.time()
        with self._database.transaction() as sql:
            if erasure.ids is None and erasure.clock_offset_s is None:
                update = "UPDATE erasures SET clock_offset_s = ? WHERE number = ?"
                sql.execute(update, (erased.clock_offset_s, erasure.number))
            self._reach(camera, erasure.number)
            sql.execute("DELETE FROM done WHERE at < ?", (now - _LONGEST_ROUND_S,))
            row = erasure.number, now, json.dumps(erased.ids)
            sql.execute("INSERT OR REPLACE INTO done VALUES (?, ?, ?)", row)

    def refuse_erased(self, began: float, copies: Sequence[Copy]) -> None:
        """Raise if any of these copies, made since `began`, is erased by now or must be."""
        orders = self._pending(list({copy.camera for copy in copies if copy.camera}))
        query = (
            "SELECT done.ids, erasures.* FROM done CROSS JOIN erasures USING (number) WHERE at >= ?"
        )
        for found, *row in self._select(query, began):
            order = _order(*row)
            orders += [order, Order(order.camera, Erasure(_ids(found)))]
        if any(_covers(order, copy) for order in orders for copy in copies):
            raise UnavailableError("a sighting in this reply is being erased; try again")

    def _reach(self, camera: str, number: int) -> None:
        update = (
            "UPDATE progress SET (reached, stamp) = (?2, ?3)"
            " WHERE camera = ?1 AND (reached, stamp) != (?2, ?3)"
        )
        self._select(update, camera, number, self._folder.galleries_stamp())

    def _pending(self, cameras: list[str]) -> list[Order]:
        rows = self._select(_PENDING, json.dumps(cameras), self._folder.galleries_stamp())
        return [_order(*row) for row in rows]

    def _number(self, mark: str | None) -> int:
        """A mark from another ledger, such as the one that a backup replaced, counts for none."""
        number = int(mark.split()[0]) if mark else 0
        rows = self._select("SELECT * FROM erasures WHERE number = ?", number)
        return number if any(_order(*row).erasure.mark == mark for row in rows) else 0

    def _select(self, query: str, *values: object) -> list[Any]:
        with self._database.transaction() as sql:
            return sql.execute(query, values).fetchall()


def _order(number: int, camera: str, ids: str, *times: Any) -> Order:
    start, end, issued_at, offset_s = times
    return Order(camera, Erasure(_ids(ids), start, end, issued_at, offset_s, number))


def _ids(text: str) -> tuple[str, ...] | None:
    names = json.loads(text)
    return None if names is None else tuple(names)


def _covers(order: Order, copy: Copy) -> bool:
    erasure = order.erasure
    if copy.camera != order.camera or copy.id is None or copy.time is None:
        return False
    if erasure.ids is not None:
        return copy.id in erasure.ids
    existed = min(copy.time, copy.arrival) <= erasure.issued_at
    return existed and erasure.start <= copy.time <= erasure.end
