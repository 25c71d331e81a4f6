"""How the round loop talks to cameras, wherever they run.

The requests themselves are in `messages`; a transport treats them as opaque.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from crosscam.errors import UnavailableError
from crosscam.gallery.index import GalleryIndex
from crosscam.sightings import Crop

Reply = TypeVar("Reply")


class StaleModelError(UnavailableError):
    """A host holds another site model than the one that a request was made with."""


class Gallery(Protocol):
    """What a search needs of one camera's sightings."""

    @property
    def index(self) -> GalleryIndex: ...

    def fetch(self, keys: NDArray[np.int64]) -> list[Crop]:
        """Return these sightings in any order, leaving out those no longer stored."""


class Lane(Enum):
    """A host has threads for each kind of work, so that none queues behind another."""

    #: Quick work. A host that has missed a deadline is skipped here until it answers.
    SEARCH = auto()
    INGEST = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Request(Generic[Reply]):
    """A question for some cameras. A host gives one reply for all of those that it holds."""

    cameras: tuple[str, ...]
    lane: ClassVar[Lane] = Lane.SEARCH
    #: How long a host may take, if not the site's deadline for a round.
    timeout_s: ClassVar[float | None] = None

    def only(self, cameras: Sequence[str]) -> Self:
        """Return the part of this request that the host of `cameras` needs."""
        return replace(self, cameras=tuple(cameras))


@dataclass(frozen=True)
class Exchange(Generic[Reply]):
    """The replies to one request, in any order, and the bytes that crossed the network."""

    replies: list[Reply]
    missing: frozenset[str] = frozenset()
    bytes_down: int = 0
    bytes_up: int = 0


class Cameras(Protocol):
    """A site's cameras, as the cloud sees them."""

    def names(self) -> Sequence[str]:
        """Return every camera's name, including those that are down."""

    def exchange(self, request: Request[Reply]) -> Exchange[Reply]:
        """Send each host its part of `request`, and wait for replies until a deadline.

        The cameras of a host that is late, dead or holds another model are reported missing.
        An `InputError` from a host is raised.
        """
