"""Requests and replies of the routes for cases."""

from datetime import datetime

from pydantic import Field

from crosscam.client.admin_models import Plan
from crosscam.client.models import Cost, Result
from crosscam.client.open_search_models import QueryInfo
from crosscam.client.site_models import Link
from crosscam.client.wire import MAX_LIST, Image, Model, Name, Reason, SightingRef


class CaseRequest(Model):
    """Keep an open search's query and confirmed matches."""

    search_id: Name
    title: str = Field(min_length=1, max_length=200)
    note: Reason = ""
    matches: list[SightingRef] | None = Field(default=None, max_length=MAX_LIST, fail_fast=True)
    """If given, the request is refused with 409 unless just these are confirmed."""
    request_id: Name | None = None
    """Makes a retry safe: while the case that this id saved exists, it is the reply."""


class CaseInfo(Model):
    """A saved case, without its crops."""

    case_id: str
    title: str
    note: str
    owner: str
    shared_with: list[str]
    saved: datetime
    match_count: int
    search_id: str
    searched_by: str
    reason: str
    query: QueryInfo
    cost: Cost
    site: str
    simulated: bool
    zone: str
    backbone: str
    fingerprint: str | None
    """The backbone's."""
    model_version: str | None
    """Null if the search ran on appearance alone."""


class Case(CaseInfo):
    """A saved case. It keeps its own crops until it is deleted."""

    query_image: Image | None = None
    matches: list[Result]
    """The confirmed matches, in order of time."""
    zones: dict[str, str]
    """The time zone of each camera that the case names."""
    places: dict[str, tuple[float, float] | None] = Field(default={})
    """The position of each camera of the search's evidence, when the case was saved."""
    links: list[Link] = Field(default=[])
    """The site model's links between those cameras at that time."""
    plan: Plan | None = None
    """The site's floor plan at that time, with its picture."""

    def zone_of(self, camera: str | None) -> str:
        """Return the time zone of a camera that the case names, or else the site's."""
        return self.zones.get(camera or "", self.zone)
