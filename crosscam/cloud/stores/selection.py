"""A choice of sightings whose traces are to leave the cloud."""

import json
from collections.abc import Sequence
from typing import NamedTuple


class Named(NamedTuple):
    """Sightings by (camera, id)."""

    pairs: Sequence[tuple[str, str]]

    def where(self) -> tuple[str, tuple[object, ...]]:
        """Return a condition on the columns `camera` and `id`, and its values."""
        pairs = "SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)"
        return f"(camera, id) IN ({pairs})", (json.dumps(self.pairs),)


class Span(NamedTuple):
    """One camera's sightings from `start` to `end`, both included, that existed at `issued_at`.

    Times are UTC seconds. As at the camera, a sighting existed once it was recorded or had arrived.
    """

    camera: str
    start: float
    end: float
    issued_at: float

    def where(self) -> tuple[str, tuple[object, ...]]:
        """Return a condition on the columns `camera`, `id`, `time` and `arrival`, and values."""
        span = "camera = ? AND time BETWEEN ? AND ? AND min(time, arrival) <= ?"
        return f"id IS NOT NULL AND {span}", tuple(self)


class Photos(NamedTuple):
    """The queries that name a camera and a time, but are none of its sightings."""

    camera: str

    def where(self) -> tuple[str, tuple[object, ...]]:
        """Return a condition on the columns `camera`, `id` and `time`, and its value."""
        return "id IS NULL AND time IS NOT NULL AND camera = ?", tuple(self)


class Expired(NamedTuple):
    """Whatever arrived before a time, in UTC seconds."""

    before: float

    def where(self) -> tuple[str, tuple[object, ...]]:
        """Return a condition on the column `arrival`, and its value."""
        return "arrival < ?", tuple(self)


Selection = Named | Span | Photos | Expired
