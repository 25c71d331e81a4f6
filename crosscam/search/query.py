"""What a search looks for."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from crosscam.records.schema import sighting_keys
from crosscam.arrays import Floats32
from crosscam.search.strategy import Strategy

DEFAULT_BUDGET = 24


class Ref(NamedTuple):
    """A stored sighting: its camera, and the key of its id."""

    camera: str
    key: int

    @classmethod
    def of(cls, camera: str, sighting_id: str) -> "Ref":
        return cls(camera, int(sighting_keys([sighting_id])[0]))


class Query(BaseModel):
    """One of `embedding` and `source`, and what else is known. Times are UTC seconds."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    embedding: Floats32 | None = None
    #: A stored sighting, which brings its own camera and time.
    source: Ref | None = None
    #: Where and when the photo was taken.
    camera: str | None = None
    time: float | None = None
    #: Put the match closest to this time first; it is believed to within `tolerance_s`.
    target_time: float | None = None
    tolerance_s: float = 60.0
    #: Filters: only sightings from `start` to `end`, both included, on `cameras`.
    start: float | None = None
    end: float | None = None
    cameras: tuple[str, ...] | None = None
    strategy: Strategy = Strategy()
    budget: int = DEFAULT_BUDGET
