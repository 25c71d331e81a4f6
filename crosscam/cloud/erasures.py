"""The ledger of erasures, which outlives a camera's absence and a restored backup."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from crosscam.camera.messages import Erasure
from crosscam.cloud.searches import Copy
from crosscam.database import Database

_SCHEMA = """
CREATE TABLE erasures (
    number INTEGER PRIMARY KEY, camera TEXT NOT NULL, ids TEXT NOT NULL,
    start REAL NOT NULL, end REAL NOT NULL, issued_at REAL NOT NULL
)
"""
#: No round takes longer, so none that is still running has seen what was erased before that.
_LONGEST_ROUND_S = 3600.0


class Order(NamedTuple):
    """An erasure for one camera to carry out."""

    number: int
    camera: str
    erasure: Erasure


class ErasureLedger:
    """Every erasure ever ordered. On opening, all are pending: cameras carry them out again."""

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / "erasures.sqlite", _SCHEMA, version=1)
        with self._database.transaction() as sql:
            rows = sql.execute("SELECT * FROM erasures").fetchall()
        self._pending = {row[0]: _order(*row) for row in rows}
        self._done: list[tuple[float, Order]] = []

    def add(self, erasures: Mapping[str, Erasure]) -> list[Order]:
        """Record an erasure for each of some cameras, durably."""
        orders = []
        with self._database.transaction() as sql:
            for camera, erasure in erasures.items():
                row = (json.dumps(erasure.ids), erasure.start, erasure.end, erasure.issued_at)
                insert = "INSERT INTO erasures VALUES (NULL, ?, ?, ?, ?, ?) RETURNING number"
                (number,) = sql.execute(insert, (camera, *row)).fetchone()
                orders.append(Order(number, camera, erasure))
        self._pending |= {order.number: order for order in orders}
        return orders

    def pending(self) -> list[Order]:
        """Return the orders that their cameras have not yet acknowledged."""
        return list(self._pending.values())

    def acknowledge(self, numbers: Iterable[int]) -> None:
        """Note that these orders were carried out."""
        now = time.time()
        self._done = [done for done in self._done if done[0] > now - _LONGEST_ROUND_S]
        self._done += [(now, self._pending.pop(n)) for n in numbers if n in self._pending]

    def overtook(self, began: float, copies: Sequence[Copy]) -> bool:
        """Say whether any of these copies, made since `began`, is erased by now or must be."""
        orders = self.pending() + [order for done, order in self._done if done >= began]
        return any(_covers(order, copy) for order in orders for copy in copies)


def _order(number: int, camera: str, ids: str, start: float, end: float, issued: float) -> Order:
    names = json.loads(ids)
    return Order(number, camera, Erasure(names and tuple(names), start, end, issued))


def _covers(order: Order, copy: Copy) -> bool:
    erasure = order.erasure
    if copy.camera != order.camera or copy.id is None or copy.time is None:
        return False
    if erasure.ids is not None:
        return copy.id in erasure.ids
    existed = min(copy.time, copy.arrival) <= erasure.issued_at
    return existed and erasure.start <= copy.time <= erasure.end
