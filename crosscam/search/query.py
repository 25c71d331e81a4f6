"""What a search looks for."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from crosscam.arrays import Floats32
from crosscam.colours.colour_map import ColourQuery
from crosscam.colours.description import Description
from crosscam.errors import InputError
from crosscam.search.strategy import Strategy
from crosscam.sightings import Ref

DEFAULT_BUDGET = 24


class Query(BaseModel):
    """An `embedding`, a `source` or a `description`, and what else is known. Times are UTC s."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    embedding: Floats32 | None = None
    #: A stored sighting, which brings its own camera and time.
    source: Ref | None = None
    #: The target's colours. While a result is confirmed, the search has it as its `source` too.
    description: Description | None = None
    #: What the site's colour map makes of the description. Whoever starts the search sets it.
    colours: ColourQuery | None = None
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

    @property
    def by_colour(self) -> bool:
        """Whether it looks for anyone who fits a description, and not yet for one of them."""
        return self.description is not None and self.source is None

    def check(self) -> None:
        """Raise `InputError` unless this is something that can be searched for."""
        if sum(each is not None for each in (self.embedding, self.source, self.description)) != 1:
            raise InputError("a query is either an embedding, a stored sighting or a description")
        if self.description and (self.camera or self.time is not None):
            raise InputError(
                "a description has no camera or time of its own: narrow the search to some "
                "cameras or times, or give a target time"
            )
        if self.description and not self.colours:
            raise InputError("a description needs the site's colours")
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
