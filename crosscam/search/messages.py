"""The four questions that the round loop asks of cameras, and their replies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from crosscam.arrays import Floats16
from crosscam.search.probe import Probe
from crosscam.search.protocol import Request
from crosscam.search.strategy import Strategy
from crosscam.sightings import Crop, Ref, keys_by_camera

Value = TypeVar("Value")
Span = tuple[float, float]
ALWAYS: Span = (-np.inf, np.inf)

#: A camera's offer of one sighting. `camera` indexes a list of names that travels with it.
#: The budget goes to the highest `priority`; `score` is the strategy's own measure of likeness.
BID = np.dtype(
    [
        ("camera", "<i4"),
        ("key", "<i8"),
        ("visit", "<i8"),
        ("time", "<f8"),
        ("score", "<f4"),
        ("priority", "<f4"),
    ]
)
#: Added to the priority of the query's own visit.
LAST = -1000.0


def elsewhere(offers: np.ndarray) -> NDArray[np.bool_]:
    """Return which `BID` records are not of the query's own visit."""
    return offers["priority"] > LAST / 2


def _part(by_camera: Mapping[str, Value], cameras: Sequence[str]) -> dict[str, Value]:
    return {name: by_camera[name] for name in cameras if name in by_camera}


class Anchor(BaseModel):
    """A visit that a search reasons from, named by one of its sightings."""

    camera: str | None
    key: int | None = None
    time: float | None
    visit: int | None = None
    size: int = 1
    #: When its first sighting arrived, in UTC seconds: the cloud keeps it no longer than that one.
    arrival: float | None = None
    #: The visit's look; or the sighting's unit embedding, where no site model is in use.
    vector: Floats16
    #: The log-odds that it shows the target, as they stood when it was found.
    score: float = -100.0
    #: Whether the query found it unaided by a trail.
    direct: bool = False
    #: The sighting's own unit embedding, where it was asked for by its key.
    embedding: Floats16 | None = None


class Mark(NamedTuple):
    """Special treatment for the visit that holds a sighting."""

    time: float
    key: int
    #: Added to the log-odds, and to the priority alone.
    evidence: float = 0.0
    preference: float = 0.0


@dataclass(frozen=True)
class Count(Request[dict[str, int]]):
    """How many sightings does each camera hold?"""


@dataclass(frozen=True)
class Upload(Request[list[Crop]]):
    """Send these sightings."""

    keys: Mapping[str, NDArray[np.int64]]

    @classmethod
    def of(cls, refs: Iterable[Ref]) -> Self:
        keys = {name: np.array(listed, np.int64) for name, listed in keys_by_camera(refs).items()}
        return cls(tuple(keys), keys)

    def only(self, cameras: Sequence[str]) -> Self:
        return replace(self, cameras=tuple(cameras), keys=_part(self.keys, cameras))


@dataclass(frozen=True)
class Describe(Request[list[Anchor]]):
    """Describe the visits of these sightings, or the visit during which a photo was taken."""

    #: The site model to use; None asks for plain embeddings.
    version: str | None
    keys: Mapping[str, list[int]]
    photo: Anchor | None = None

    def only(self, cameras: Sequence[str]) -> Self:
        return replace(self, cameras=tuple(cameras), keys=_part(self.keys, cameras))


@dataclass(frozen=True)
class Bids:
    """The best offers of some cameras, best first."""

    names: Sequence[str]
    offers: np.ndarray
    #: The likeliest visits that are not yet anchors.
    leads: list[Anchor]
    #: How many sightings were scored for this reply, and whether all that may be offered are.
    scored: int
    complete: bool
    #: The cameras that gave this reply, if none of their scores is high enough to be renewed for
    #: another probe. Outside of an ask's `focus` and `marks`, they would give it again.
    unmoved: Sequence[str] = ()


@dataclass(frozen=True)
class Ask(Request[Bids]):
    """Score your sightings, and bid. It is whole in itself: a camera only caches."""

    search: str
    #: How long ago the search began. Later arrivals are left out, whatever the clocks say.
    age_s: float
    version: str | None
    strategy: Strategy
    probe: Probe
    #: Nothing outside `span` is scored. Offers come only from the times `shown`, and from none of
    #: the `witnesses`, which are asked for their leads alone.
    span: Span
    shown: Span
    witnesses: frozenset[str]
    #: Every camera scores what is within `reach`. It also scores its `focus`, and scores that
    #: again when the probe changes. A gallery of `small` sightings or fewer is scored whole.
    reach: Span | None
    focus: Mapping[str, Span]
    small: int
    #: How many offers and leads to return.
    depth: int
    leads: int
    #: Each camera's keys that are not to be offered again, as little-endian int64.
    uploaded: Mapping[str, bytes]
    marks: Mapping[str, list[Mark]]
    #: The times within which the operator expects the target.
    expected: Span | None
    #: The log of each camera's share, where the budget is split before looking.
    shares: Mapping[str, float]

    def only(self, cameras: Sequence[str]) -> Self:
        return replace(
            self,
            cameras=tuple(cameras),
            witnesses=self.witnesses.intersection(cameras),
            focus=_part(self.focus, cameras),
            uploaded=_part(self.uploaded, cameras),
            marks=_part(self.marks, cameras),
            shares=_part(self.shares, cameras),
        )
