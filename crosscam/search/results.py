"""What a search hands back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from crosscam.sightings import Crop, Ref


class Cost(BaseModel):
    """What a search has used so far."""

    rounds: int = 0
    crops: int = 0
    bytes_down: int = 0
    bytes_up: int = 0
    #: Sightings compared with the query, counting each comparison.
    scored: int = 0


@dataclass(frozen=True)
class Match:
    """An uploaded sighting. Larger scores are better; they compare only within one round."""

    crop: Crop
    score: float
    #: The chance that it shows the target; None without a site model or the default strategy.
    probability: float | None
    #: Equal for the sightings of one visit to `crop.camera`.
    visit: int

    @property
    def ref(self) -> Ref:
        """The name by which to confirm, reject or search from this sighting."""
        return Ref.of(self.crop.camera, self.crop.id)


@dataclass(frozen=True)
class Round:
    """One round's uploads, best first."""

    number: int
    matches: list[Match]
    #: Cameras that were asked for bids, and those that did not answer in time.
    asked: frozenset[str]
    missing: frozenset[str]
    #: False once every camera has answered and none holds a likely match; None if uncalibrated.
    likely_remaining: bool | None
    #: The chance that the target is among the sightings that pass the filters and are yet to be
    #: uploaded, the query's own visit aside; None if uncalibrated.
    remaining: float | None
    #: Whether every sighting that passes the filters has been uploaded.
    exhausted: bool


@dataclass(frozen=True)
class Grants:
    """The sightings granted over one or more rounds, in order of upload, as parallel arrays."""

    names: Sequence[str]
    #: Indices into `names`.
    cameras: NDArray[np.int32]
    keys: NDArray[np.int64]
    #: From 1, counted from the start of the search.
    rounds: NDArray[np.int64]
    scores: NDArray[np.float32]
    #: NaN where uncalibrated.
    probabilities: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.keys)
