"""All that the cloud keeps of a search between rounds."""

import secrets
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from crosscam.arrays import Bytes, Floats64, Ints64
from crosscam.search.messages import LAST, Anchor
from crosscam.search.query import Query
from crosscam.search.results import Cost
from crosscam.sightings import Ref

_MOST_BEST = 64


class Uploads(BaseModel):
    """The sightings that one camera has uploaded, as parallel arrays."""

    keys: Ints64
    visits: Ints64
    times: Floats64
    #: 1 where the sighting was offered as a possible match, so that rejecting it is news.
    likely: Bytes


class Sent(NamedTuple):
    """One entry of `Uploads`."""

    visit: int
    time: float
    likely: bool


class Scored(NamedTuple):
    """An upload, with the score that it had then."""

    score: float
    ref: Ref
    visit: int


class SearchState(BaseModel):
    """Small enough to store after every round, so that any replica can run the next."""

    query: Query
    #: Names the cameras' cached scores; it changes whenever those must be dropped.
    token: str = Field(default_factory=lambda: secrets.token_hex(8))
    began: float = Field(default_factory=time.time)
    #: The site model that the anchors were made with.
    version: str | None = None
    #: The query's own visit, and the other visits that are followed.
    origin: Anchor | None = None
    trail: list[Anchor] = []
    #: The stored sighting that is the query, for when its camera can no longer describe it.
    source: Anchor | None = None
    #: The wave to ask next, and the last in which leads were collected.
    wave: int = 0
    scouted: int = -1
    #: Each camera's size, where the strategy needs it.
    sizes: dict[str, int] = {}
    uploads: dict[str, Uploads] = {}
    #: The uploads with the highest scores, the query's own visit aside.
    best: list[Scored] = []
    confirmed: set[Ref] = set()
    rejected: set[Ref] = set()
    cost: Cost = Field(default_factory=Cost)

    def sent(self, ref: Ref) -> Sent | None:
        """Return what is known of a sighting, if this search has uploaded it."""
        if uploads := self.uploads.get(ref.camera):
            for row in np.flatnonzero(uploads.keys == ref.key):
                visit, when = int(uploads.visits[row]), float(uploads.times[row])
                return Sent(visit, when, bool(uploads.likely[row]))
        return None

    def followed(self) -> set[tuple[str | None, int | None]]:
        """Return the camera and visit of the origin and of each anchor on the trail."""
        return {(anchor.camera, anchor.visit) for anchor in (self.origin, *self.trail) if anchor}

    def earliest_arrival(self) -> float | None:
        """Return when the first of the followed visits arrived at its camera."""
        anchors = (self.origin, *self.trail)
        return min((each.arrival for each in anchors if each and each.arrival), default=None)

    def record(self, names: Sequence[str], offers: np.ndarray, likely: np.ndarray) -> None:
        """Note `BID` records as uploaded."""
        self.cost.crops += len(offers)
        others = offers[offers["priority"] > LAST / 2][:_MOST_BEST]
        listed = others[["score", "camera", "key", "visit"]].tolist()
        scored = [Scored(score, Ref(names[at], key), visit) for score, at, key, visit in listed]
        self.best = sorted(self.best + scored, reverse=True)[:_MOST_BEST]
        cameras = offers["camera"].astype(np.min_scalar_type(len(names)))
        order = np.argsort(cameras, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(cameras[order])) + 1):
            if not len(rows):
                continue
            name = names[cameras[rows[0]]]
            new = {f"{field}s": offers[field][rows] for field in ("key", "visit", "time")}
            new["likely"] = likely[rows]
            if old := self.uploads.get(name):
                new = {field: np.concatenate([earlier, new[field]]) for field, earlier in old}
            self.uploads[name] = Uploads(**new)

    def restart(self) -> None:
        """Drop what was worked out from the galleries, keeping uploads and answers."""
        self.token, self.origin, self.trail, self.sizes = secrets.token_hex(8), None, [], {}
        self.wave, self.scouted = 0, -1

    def forget(self, refs: Iterable[Ref]) -> None:
        """Drop everything derived from erased sightings."""
        refs = set(refs)
        self.confirmed -= refs
        self.rejected -= refs
        if self.query.source in refs:
            self.source = None
        cameras = {ref.camera for ref in refs}
        if any(anchor and anchor.camera in cameras for anchor in (self.origin, *self.trail)):
            self.restart()

    def to_bytes(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "SearchState":
        return cls.model_validate_json(data)
