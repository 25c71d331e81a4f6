"""The picture behind the site's map. It is drawn anew, and the uploaded file is not kept."""

import hashlib
import io
import json
from collections.abc import Sequence

from PIL import Image

from crosscam.access.audit import AuditLog
from crosscam.access.roles import User
from crosscam.client.admin_models import Plan
from crosscam.database import Database
from crosscam.errors import InputError, NotFoundError, TooLargeError
from crosscam.images import decode_image

MOST_UPLOAD_BYTES = 20 * 10**6
#: Each saved case keeps a copy.
MOST_STORED_BYTES = 10**6
LONGEST_SIDE = 3000
_SHORTEST_SIDE = 32
#: In the unit of positions, on a site that has no two of them yet.
_FIRST_WIDTH = 100.0
_MARGIN = 1.2

Extent = tuple[float, float, float, float]


class FloorPlan:
    def __init__(self, database: Database, audit: AuditLog) -> None:
        self._database, self._audit = database, audit

    def read(self, *, image: bool = True) -> Plan | None:
        with self._database.transaction() as sql:
            row = sql.execute(
                f"SELECT id, extent, {'image' if image else 'NULL'} FROM plan"
            ).fetchone()
        return row and Plan(id=row[0], extent=json.loads(row[1]), image=row[2])

    def require(self) -> Plan:
        if plan := self.read():
            return plan
        raise NotFoundError("the site has no floor plan")

    def replace(self, admin: User, upload: bytes, positions: Sequence[tuple[float, float]]) -> Plan:
        """Store a picture. It takes the earlier one's place, or else lies under all `positions`."""
        image, shape = _redrawn(upload)
        with self._database.writing() as sql:
            earlier = self.read(image=False)
            extent = _in_place_of(earlier.extent, shape) if earlier else _around(positions, shape)
            text = json.dumps(extent)
            plan = Plan(id=hashlib.sha256(image + text.encode()).hexdigest()[:16], extent=extent)
            if plan != earlier:
                sql.execute("DELETE FROM plan")
                sql.execute("INSERT INTO plan VALUES (?, ?, ?)", (plan.id, text, image))
                self._audit.record(admin.name, "set plan", plan=plan.id)
        return plan

    def remove(self, admin: User) -> None:
        with self._database.writing() as sql:
            if sql.execute("DELETE FROM plan").rowcount:
                self._audit.record(admin.name, "remove plan")


def _redrawn(upload: bytes) -> tuple[bytes, float]:
    """Return a WebP file within the limits, and its width over its height."""
    if len(upload) > MOST_UPLOAD_BYTES:
        raise TooLargeError(f"a floor plan is at most {MOST_UPLOAD_BYTES // 10**6} MB")
    picture = Image.fromarray(decode_image(upload))
    shape, side = picture.width / picture.height, LONGEST_SIDE
    while True:
        picture.thumbnail((side, side), Image.Resampling.LANCZOS)
        if min(picture.size) < _SHORTEST_SIDE:
            raise InputError("the picture is too small or too narrow for a floor plan")
        file = io.BytesIO()
        picture.save(file, "WEBP", quality=82, method=2)
        if file.tell() <= MOST_STORED_BYTES:
            return file.getvalue(), shape
        side = int(max(picture.size) * 0.9 * (MOST_STORED_BYTES / file.tell()) ** 0.5)


def _in_place_of(earlier: Extent, shape: float) -> Extent:
    west, _, east, north = earlier
    return west, north - (east - west) / shape, east, north


def _around(positions: Sequence[tuple[float, float]], shape: float) -> Extent:
    xs, ys = zip(*positions or [(_FIRST_WIDTH / 2, _FIRST_WIDTH / 2 / shape)], strict=True)
    width = _MARGIN * max(max(xs) - min(xs), (max(ys) - min(ys)) * shape) or _FIRST_WIDTH
    x, y, height = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, width / shape
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
