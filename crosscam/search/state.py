"""All that the cloud keeps of a search between rounds."""

import secrets
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from crosscam.search.messages import Anchor, elsewhere
from crosscam.search.query import Query
from crosscam.search.results import Cost
from crosscam.sightings import Ref

_MOST_BEST = 64


class Packed(TypedDict):
    """An array's bytes. A long search has thousands, which are stored without a call to Python."""

    data: bytes


#: The sightings that one camera has uploaded, as parallel arrays of these types. `likely` is 1
#: where the sighting was offered as a possible match, so that rejecting it is news.
Uploads = dict[str, Packed]
_COLUMNS = {"keys": "<i8", "visits": "<i8", "times": "<f8", "likely": "u1"}


def _column(uploads: Uploads, name: str) -> np.ndarray:
    return np.frombuffer(uploads[name]["data"], _COLUMNS[name])


class Sent(NamedTuple):
    """The visit and the time of an upload."""

    visit: int
    time: float


class Scored(NamedTuple):
    """An upload, with the score that it had then."""

    score: float
    ref: Ref
    visit: int


class SearchState(BaseModel):
    """Small enough to store after every round, so that any replica can run the next."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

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
    #: The confirmed visits of a reopened case, by their unit embeddings, for the same purpose.
    kept: list[Anchor] = []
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
    #: How many of its crops were uploaded before a description gave way to its present `source`.
    described: int = 0

    def sent(self, ref: Ref) -> Sent | None:
        """Return what is known of a sighting, if this search has uploaded it."""
        if uploads := self.uploads.get(ref.camera):
            for row in (_column(uploads, "keys") == ref.key).nonzero()[0]:
                return Sent(*(_column(uploads, name).item(row) for name in ("visits", "times")))
        return None

    def sent_keys(self) -> dict[str, bytes]:
        """Return the keys that each camera has uploaded, as little-endian int64."""
        return {name: uploads["keys"]["data"] for name, uploads in self.uploads.items()}

    def sent_as_likely(self) -> set[Ref]:
        """Return the uploads that were offered as possible matches."""
        return {
            Ref(name, key)
            for name, uploads in self.uploads.items()
            if 1 in uploads["likely"]["data"]
            for key in _column(uploads, "keys")[_column(uploads, "likely") > 0].tolist()
        }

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
        others = offers[elsewhere(offers)][:_MOST_BEST]
        listed = others[["score", "camera", "key", "visit"]].tolist()
        scored = [Scored(score, Ref(names[at], key), visit) for score, at, key, visit in listed]
        self.best = sorted(self.best + scored, reverse=True)[:_MOST_BEST]
        order = offers["camera"].astype(np.min_scalar_type(len(names))).argsort(kind="stable")
        columns = offers["key"], offers["visit"], offers["time"], likely
        new = {
            name: column[order].astype(kind)
            for (name, kind), column in zip(_COLUMNS.items(), columns, strict=True)
        }
        done = 0
        for camera, count in enumerate(np.bincount(offers["camera"]).tolist()):
            if count:
                uploads = self.uploads.setdefault(names[camera], {n: {"data": b""} for n in new})
                for name, column in new.items():
                    uploads[name]["data"] += column[done : done + count].tobytes()
                done += count

    def restart(self) -> None:
        """Drop what was worked out from the galleries, keeping uploads and answers."""
        self.token, self.origin, self.trail, self.sizes = secrets.token_hex(8), None, [], {}
        self.wave, self.scouted = 0, -1

    def sources(self) -> list[Ref]:
        """Return the sightings that could take a description's place, the present one first."""
        return sorted(self.confirmed, key=lambda ref: (ref != self.query.source, ref))

    def look_for(self, source: Ref | None) -> None:
        """Make a search by description one for whoever a sighting shows; with None, go back."""
        if source != self.query.source:
            self.query = self.query.model_copy(update={"source": source})
            kept = (each for each in self.kept if (each.camera, each.key) == source)
            self.source, self.best, self.described = next(kept, None), [], self.cost.crops
            self.restart()

    def forget(self, refs: Iterable[Ref]) -> None:
        """Drop everything derived from erased sightings."""
        refs = set(refs)
        self.confirmed -= refs
        self.rejected -= refs
        self.kept = [each for each in self.kept if (each.camera, each.key) not in refs]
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
