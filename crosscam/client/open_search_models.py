"""What the site says of an open search, and who shares it."""

from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from crosscam.client.models import QueryKind, Result, RoundSummary, Visit
from crosscam.client.wire import Image, Model, Name, SightingRef
from crosscam.colours.description import Description


class QueryInfo(Model):
    """What a search looks for, as the site understood it."""

    kind: QueryKind
    description: Description | None = None
    sighting: SightingRef | None = None
    camera: str | None = None
    time: datetime | None = None
    recorded_time: datetime | None = None
    """The stored sighting's own time, if `camera` and `time` are a correction."""
    target_time: datetime | None = None
    tolerance_s: float | None = None
    start: datetime | None = None
    end: datetime | None = None
    cameras: list[str] | None = None
    evidence: list[str] | None = None
    """The cameras that its results may rest on; null for the whole site, later cameras included."""
    strategy: str
    budget: int

    @property
    def origins(self) -> set[str]:
        """The query's camera, and the one that its sighting is stored at."""
        return {name for name in (self.camera, self.sighting and self.sighting.camera) if name}

    @model_validator(mode="after")
    def _migrate(self) -> Self:
        """Release 0.1.0 stored no `evidence`: it asked only the filter's and the query's camera."""
        if "evidence" not in self.model_fields_set and self.cameras is not None:
            self.evidence = sorted(filter(None, {*self.cameras, self.camera}))
        return self


class SearchInfo(Model):
    """An open search, without its results."""

    search_id: str
    owner: str
    shared_with: list[str] = Field(default=[])
    reason: str
    query: QueryInfo
    created: datetime
    fingerprint: str | None
    """The backbone's."""
    model_version: str | None
    """The site model of the latest round; null if it ran on appearance alone."""
    last_round: RoundSummary
    revision: int = 0
    """Grows with each round, answer or other change."""
    case_id: str | None = None
    """The case that it reopens. That case's answers are its first round."""


class RemovedCamera(Model):
    """A camera that has left the site, as it last was."""

    name: str
    zone: str
    position: tuple[float, float] | None


class SearchDetail(SearchInfo):
    """An open search with all that it has uploaded, enough to resume it."""

    query_image: Image | None = None
    results: list[Result]
    visits: list[Visit]
    removed_cameras: list[RemovedCamera] = Field(default=[])
    """Those that the query or a result names."""

    @property
    def cameras_named(self) -> set[str]:
        """The cameras of the query and of the results."""
        return self.query.origins | {result.camera for result in self.results}


class Arrivals(Model):
    """The sightings that pass a search's filters, and that a round with `refresh` would take in."""

    sightings: int
    since: datetime
    """When the search began, or last took in new sightings."""
    missing: list[str]
    """Cameras that did not answer, and are not counted."""


class Shares(Model):
    """The users, besides its owner, who may open a search."""

    users: list[Name] = Field(max_length=1000, fail_fast=True)
