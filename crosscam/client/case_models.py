"""Requests and replies of the routes for cases."""

from datetime import datetime
from typing import Literal

from pydantic import ConfigDict, Field

from crosscam.client.admin_models import Plan
from crosscam.client.models import Cost, Gap, Result
from crosscam.client.open_search_models import QueryInfo
from crosscam.client.site_models import ClockFault, Link
from crosscam.client.wire import MAX_LIST, Image, Model, Name, Reason, SightingRef
from crosscam.records import recordings

#: Stands for the visit of a query that is a stored sighting.
QUERY_VISIT = "query"
Action = Literal["save", "add", "remove", "note", "share", "fetch"]


class Addition(Model):
    """Bring a case up to date with the answers of a search that reopened it."""

    search_id: Name
    matches: list[SightingRef] | None = Field(default=None, max_length=MAX_LIST, fail_fast=True)
    """If given, the request is refused with 409 unless just these are confirmed."""


class CaseRequest(Addition):
    """Keep an open search's query and confirmed matches."""

    title: str = Field(min_length=1, max_length=200)
    note: Reason = ""
    request_id: Name | None = None
    """Makes a retry safe: while the case that this id saved exists, it is the reply."""


class ReopenRequest(Model):
    """Go on with a case's search."""

    reason: Reason = ""
    """For the audit log. The case's own if not given."""
    request_id: Name | None = None
    """Makes a retry safe, as for a new search."""


class VisitNote(Model):
    """A note on one of a case's visits. It replaces the earlier one; an empty one removes it."""

    visit: Name
    """As in a match's `visit`."""
    text: Reason


class PublicKey(Model):
    """The key that verifies the site's exports."""

    pem: str
    """Ed25519, in the form that OpenSSL reads."""
    fingerprint: str
    """The SHA-256 of its DER form."""


class Provenance(Model):
    """Where a crop and its time come from."""

    file: str | None = None
    """The name of its recording, or whatever source it was added with."""
    file_sha256: str | None = None
    """Null unless crosscam analysed that recording, and noted its hash."""
    stream: str | None = None
    """The stream's scheme, host and port, or the variable that holds its address."""
    camera_time: datetime
    """Its time before any correction."""
    time_from: recordings.Origin | Literal["arrival", "given", "unknown"]
    """Where its recording's start was read; or `arrival` for a stream, which its node's clock
    times; or `given` if the crop came with its time."""
    correction_s: float
    """What was added to `camera_time`, because of the camera's `clock_offset_s`."""


class Match(Result):
    """A confirmed crop in a case. Release 0.1.0 recorded none of the fields that this adds."""

    model_config = ConfigDict(from_attributes=True)

    search_id: str | None = None
    confirmed_by: str | None = None
    confirmed_at: datetime | None = None
    provenance: Provenance | None = None
    """Null if its camera could not be asked."""


class KeptClip(Model):
    """A case's own copy of a visit's clip, or of one part of a long visit's."""

    visit: str
    start: datetime
    duration_s: float
    size_bytes: int
    sha256: str
    """Of the copy, which holds the video and its boxes."""

    def shows(self, time: datetime) -> bool:
        return 0 <= (time - self.start).total_seconds() <= self.duration_s


class MissingClip(Model):
    """A visit whose clip could not be had, or not in whole."""

    visit: str
    camera: str
    time: datetime
    reason: str


class Coverage(Model):
    """How far one of a case's searches had got when its answers were last saved."""

    search_id: str
    searched_by: str
    cost: Cost
    fingerprint: str | None
    model_version: str | None
    missing: list[str]
    """The cameras that did not answer its last round."""
    not_recording: list[Gap]
    exhausted: bool


class CaseChange(Model):
    """One step of a case's history."""

    time: datetime
    user: str
    action: Action
    text: str
    """A sentence that says what changed."""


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
    clip_count: int = 0
    """How many visits have video, the query's own included."""
    missing_clips: list[MissingClip] = Field(default=[])


class Case(CaseInfo):
    """A saved case. It keeps its own crops and clips until it is deleted."""

    query_image: Image | None = None
    query_provenance: Provenance | None = None
    matches: list[Match]
    """The confirmed matches, in order of time."""
    zones: dict[str, str]
    """The time zone of each camera that the case names."""
    places: dict[str, tuple[float, float] | None] = Field(default={})
    """The position of each camera of the search's evidence, when the case was saved."""
    links: list[Link] = Field(default=[])
    """The site model's links between those cameras at that time."""
    plan: Plan | None = None
    """The site's floor plan at that time, with its picture."""
    clocks: list[ClockFault] = Field(default=[])
    """Those of its cameras' clocks that the site model doubted. No time is corrected for that."""
    clips: list[KeptClip] = Field(default=[])
    visit_notes: dict[str, str] = Field(default={})
    searches: list[Coverage] = Field(default=[])
    """Empty if release 0.1.0 saved the case."""
    history: list[CaseChange] = Field(default=[])
    """Oldest first."""

    def zone_of(self, camera: str | None) -> str:
        """Return the time zone of a camera that the case names, or else the site's."""
        return self.zones.get(camera or "", self.zone)
