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
    """One camera's sightings from `start` to `end`, both included, in UTC seconds."""

    camera: str
    start: float
    end: float

    def where(self) -> tuple[str, tuple[object, ...]]:
        """Return a condition on the columns `camera`, `id` and `time`, and its values."""
        return "id IS NOT NULL AND camera = ? AND time BETWEEN ? AND ?", tuple(self)


class Expired(NamedTuple):
    """Whatever arrived before a time, in UTC seconds."""

    before: float

    def where(self) -> tuple[str, tuple[object, ...]]:
        """Return a condition on the column `arrival`, and its value."""
        return "arrival < ?", tuple(self)


Selection = Named | Span | Expired
