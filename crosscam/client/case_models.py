"""Requests and replies of the routes for cases."""

from datetime import datetime

from pydantic import Field

from crosscam.client.models import Cost, QueryInfo, Result
from crosscam.client.wire import Image, Model, Name, Reason


class CaseRequest(Model):
    """Keep an open search's query and confirmed matches."""

    search_id: Name
    title: str = Field(min_length=1, max_length=200)
    note: Reason = ""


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
