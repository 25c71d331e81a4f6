"""The ledger of erasures, which outlives a camera's absence and a restored backup.

Each store that holds sightings notes the mark of the last erasure that it has carried out. One
that was away, or is restored, needs only those that follow its mark.
"""

import json
import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from crosscam.camera.messages import Erased, Erasure
from crosscam.cloud.searches import Copy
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
    )
}
#: No round takes longer, so none that is still running has seen what was erased before that.
_LONGEST_ROUND_S = 3600.0


class Order(NamedTuple):
    """An erasure for one camera to carry out."""

    camera: str
    erasure: Erasure


class ErasureLedger:
    """Every erasure ever ordered. Until a camera has told its mark, all of its own are pending."""

    def __init__(self, folder: SiteFolder) -> None:
        self._folder, self._galleries_stamp = folder, folder.galleries_stamp()
        self._database = Database(
            folder.cloud_dir / "erasures.sqlite", _SCHEMA, 2, _UPGRADES, Loss.REFUSE
        )
        with self._database.transaction() as sql:
            query = "SELECT camera, max(number) FROM erasures GROUP BY camera"
            self._last: dict[str, int] = dict(sql.execute(query))
        self._reached: dict[str, int] = {}
        self._done: list[tuple[float, Order]] = []

    def add(self, erasures: Mapping[str, Erasure]) -> list[Order]:
        """Record an erasure for each of some cameras, durably."""
        orders = []
        with self._database.transaction() as sql:
            for camera, each in erasures.items():
                row = (json.dumps(each.ids), each.start, each.end, each.issued_at)
                insert = "INSERT INTO erasures VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING number"
                (number,) = sql.execute(insert, (camera, *row, each.clock_offset_s)).fetchone()
                orders.append(Order(camera, replace(each, number=number)))
        self._last |= {order.camera: order.erasure.number for order in orders}
        return orders

    def behind(self, doubted: Container[str] = ()) -> list[str]:
        """Return the cameras that may have erasures to carry out, not trusting `doubted` marks."""
        if (stamp := self._folder.galleries_stamp()) != self._galleries_stamp:
            self._galleries_stamp, self._reached = stamp, {}
        return [
            camera
            for camera, last in self._last.items()
            if camera in doubted or self._reached.get(camera) != last
        ]

    def after(self, mark: str | None) -> list[Order]:
        """Return all cameras' orders that follow a mark."""
        return self._orders("number > ?", self._number(mark))

    def resume(self, camera: str, mark: str | None) -> list[Order]:
        """Note the mark of a camera's gallery, and return the orders that it still needs."""
        self._reached[camera] = self._number(mark)
        return self._pending(camera)

    def acknowledge(self, order: Order, erased: Erased) -> None:
        """Note that an order was carried out, as were that camera's earlier ones."""
        camera, erasure = order
        if erasure.ids is None and erasure.clock_offset_s is None:
            with self._database.transaction() as sql:
                update = "UPDATE erasures SET clock_offset_s = ? WHERE number = ?"
                sql.execute(update, (erased.clock_offset_s, erasure.number))
        self._reached[camera] = erasure.number
        now = time.time()
        self._done = [done for done in self._done if done[0] > now - _LONGEST_ROUND_S]
        self._done += [(now, order), (now, Order(camera, Erasure(tuple(erased.ids))))]

    def refuse_erased(self, began: float, copies: Sequence[Copy]) -> None:
        """Raise if any of these copies, made since `began`, is erased by now or must be."""
        orders = [order for done, order in self._done if done >= began]
        for camera in {copy.camera for copy in copies}.intersection(self.behind()):
            orders += self._pending(str(camera))
        if any(_covers(order, copy) for order in orders for copy in copies):
            raise UnavailableError("a sighting in this reply is being erased; try again")

    def _pending(self, camera: str) -> list[Order]:
        return self._orders("camera = ? AND number > ?", camera, self._reached.get(camera, 0))

    def _number(self, mark: str | None) -> int:
        """A mark from another ledger, such as the one that a backup replaced, counts for none."""
        orders = self._orders("number = ?", int(mark.split()[0])) if mark else []
        return next((each.erasure.number for each in orders if each.erasure.mark == mark), 0)

    def _orders(self, condition: str, *values: object) -> list[Order]:
        with self._database.transaction() as sql:
            query = f"SELECT * FROM erasures WHERE {condition} ORDER BY number"
            rows = sql.execute(query, values).fetchall()
        return [
            Order(camera, Erasure(_ids(ids), start, end, issued_at, offset_s, number))
            for number, camera, ids, start, end, issued_at, offset_s in rows
        ]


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
