"""What a replica adds to the site's totals."""

from collections.abc import Sequence
from typing import NamedTuple


class RoundEvent(NamedTuple):
    """One round that was run and saved. A retry that replays a round is not one."""

    first: bool
    seconds: float
    cameras_asked: int
    #: The camera of each uploaded crop, one entry a crop.
    uploads: Sequence[str]
    #: The cameras that did not answer in time.
    missing: Sequence[str]
    bytes_down: int
    bytes_up: int


class MatchEvent(NamedTuple):
    """The first confirmation in a search."""

    #: The round, from 1, in which the confirmed crop was uploaded: the transmission number.
    round: int
    #: From the start of the search to the confirmation.
    seconds: float


class BrowseEvent(NamedTuple):
    """Crops that a camera uploaded for an operator to look through, outside any search."""

    crops: int
    bytes_up: int
    #: Of a photo that it was sent, to find objects in.
    bytes_down: int = 0


class SampleEvent(NamedTuple):
    """Cameras sent embeddings and times for a fit."""

    bytes_up: int


class ClipEvent(NamedTuple):
    """Video that a camera sent to be played or saved, or was sent by `crosscam ingest`."""

    bytes_up: int = 0
    bytes_down: int = 0


class FollowEvent(NamedTuple):
    """Follows, offers or crops went between the cloud and the cameras."""

    bytes_down: int
    bytes_up: int


class AlertEvent(NamedTuple):
    """A follow raised an alert, so long after its sighting arrived at its camera."""

    camera: str
    seconds: float
    #: False if a round had uploaded its crop already.
    uploaded: bool


class WebhookEvent(NamedTuple):
    """One try at posting an alert."""

    delivered: bool


Event = (
    FollowEvent
    | AlertEvent
    | WebhookEvent
    | ClipEvent
    | SampleEvent
    | RoundEvent
    | MatchEvent
    | BrowseEvent
)
