"""What the cloud and the camera hosts tell each other about follows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crosscam.search.messages import Mark
from crosscam.search.probe import Probe
from crosscam.search.protocol import Request


class Watch(NamedTuple):
    """A follow as one host holds it. It is whole in itself, so a host stores nothing."""

    #: Goes with each offer. The cloud takes only those that have the host's latest.
    #: A watch with the ticket that the host has brings a newer probe, for what arrives from now.
    ticket: int
    version: str
    probe: Probe
    #: The score from which a visit is offered.
    bar: float
    #: Sightings count that have arrived since this long ago, which by the head's clock was then.
    age_s: float
    since: float
    #: How long to keep it.
    left_s: float
    #: None for all of the host's.
    cameras: frozenset[str] | None
    #: Each camera's visits that are no news. One with evidence against it is a stranger's.
    known: Mapping[str, Sequence[Mark]]


@dataclass(frozen=True)
class Keep(Request[bool]):
    """Hold these watches, by search, drop those that are None, and offer what they have missed."""

    watches: Mapping[str, Watch | None]
    #: Whether to drop all others too.
    whole: bool
    #: The longest that the request is taken to have been on its way.
    late_s: float


class Offer(NamedTuple):
    """The best sighting so far of a visit that is likely enough."""

    ticket: int
    camera: str
    key: int
    visit: int
    time: float
    score: float


class Call(NamedTuple):
    """What a host sends the cloud unasked. With no offers, it says that it has no watches."""

    host: str
    offers: Sequence[Offer]


class Heard(NamedTuple):
    """A call, and what it cost on the way."""

    call: Call
    bytes_up: int
    bytes_down: int = 0
