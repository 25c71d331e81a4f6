"""What a search looks for."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from crosscam.arrays import Floats32
from crosscam.errors import InputError
from crosscam.search.strategy import Strategy
from crosscam.sightings import Ref

DEFAULT_BUDGET = 24


class Query(BaseModel):
    """One of `embedding` and `source`, and what else is known. Times are UTC seconds."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    embedding: Floats32 | None = None
    #: A stored sighting, which brings its own camera and time.
    source: Ref | None = None
    #: Where and when the photo was taken.
    camera: str | None = None
    time: float | None = None
    #: Put the match closest to this time first; it is believed to within `tolerance_s`.
    target_time: float | None = None
    tolerance_s: float = 60.0
    #: Filters: upload only sightings from `start` to `end`, both included, on `cameras`.
    start: float | None = None
    end: float | None = None
    cameras: tuple[str, ...] | None = None
    #: The cameras that evidence may come from, whatever the filters; None for all. No other
    #: camera is asked anything.
    evidence: tuple[str, ...] | None = None
    strategy: Strategy = Strategy()
    budget: int = DEFAULT_BUDGET

    @property
    def span(self) -> tuple[float, float]:
        """The filter on time."""
        return (
            -np.inf if self.start is None else self.start,
            np.inf if self.end is None else self.end,
        )

    def check(self) -> None:
        """Raise `InputError` unless this is something that can be searched for."""
        if (self.embedding is None) == (self.source is None):
            raise InputError("a query is either an embedding or a stored sighting")
        if self.embedding is not None:
            if self.embedding.ndim != 1 or not np.isfinite(self.embedding).all():
                raise InputError("the query's embedding must be a list of finite numbers")
            if not self.embedding.any():
                raise InputError("the query's embedding is empty or all zeros")
        if self.start is not None and self.end is not None and self.start > self.end:
            raise InputError("the time window ends before it starts")
        if self.evidence is not None:
            named = {self.camera, self.source and self.source.camera, *(self.cameras or ())}
            for name in sorted(filter(None, named.difference(self.evidence))):
                raise InputError(f"the query names camera {name!r}, which its evidence leaves out")
        if self.budget < 1 or self.tolerance_s < 0:
            raise InputError("the budget must be at least 1, and the tolerance at least 0")
