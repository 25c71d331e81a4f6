"""Requests and replies of the routes for cameras, ingest, the site model and erasure."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from crosscam.client.admin_models import Plan
from crosscam.client.wire import MAX_LIST, Box, Image, Model, Name, Reason, SightingRef

ConditionKind = Literal[
    "clock_stepped",
    "expiry_held",
    "damaged",
    "store_reset",
    "settings_refused",
    "files_set_aside",
    "reserve_low",
    "spool_full",
    "recorder_down",
    "stream_no_picture",
    "stream_frozen",
    "stream_black",
    "stream_behind",
]


class NewSighting(Model):
    """A sighting to store. It needs an image or an embedding, and may have both."""

    model_config = ConfigDict(allow_inf_nan=True)  # Such a row is refused alone, by its camera.

    time: str | float
    """ISO 8601, or seconds since 1970. With no zone, it is read in the camera's."""
    id: str | None = None
    """Derived from the content if not given."""
    image: Image | None = None
    embedding: Annotated[list[float], Field(fail_fast=True)] | None = None
    track: str | None = None
    source: str | None = None
    offset_s: float | None = None
    box: Box | None = None
    """Where the crop lay in its frame."""


class NewSightings(Model):
    """A batch of sightings for one camera."""

    sightings: list[NewSighting] = Field(fail_fast=True)


class Refusal(Model):
    """A row that was not stored."""

    row: int
    """Its place in the batch, from 0."""
    name: str
    reason: str


class IngestReply(Model):
    """What became of a batch. Stored rows are durable."""

    stored: int = 0
    duplicates: int = 0
    """Rows that were already there, or that were erased and stay so."""
    refused: list[Refusal] = Field(default=[])
    detail: str | None = None
    """Set if every row was refused, and then the status is 409 or 422."""


class Sighting(Model):
    """A stored sighting."""

    camera: str
    id: str
    time: datetime
    image: Image | None = None
    track: str | None = None
    source: str | None = None
    offset_s: float | None = None
    box: Box | None = None


class CameraInfo(Model):
    """A camera's health and size. The figures are null while it does not answer."""

    name: str
    healthy: bool
    problem: str | None = None
    source_state: str | None = None
    """Of its source: `starting`, `recording`, `watching`, `retrying`, `stopped` or `paused`."""
    sightings: int | None = None
    last_sighting: datetime | None = None
    zone: str
    position: tuple[float, float] | None = None
    clock_offset_s: float | None = None
    """How far ahead of the others its clock lately seemed to the site model."""
    masks: tuple[tuple[tuple[float, float], ...], ...] = ()
    """Polygons that whoever cuts crops from its frames must leave out."""
    last_refusal: str | None = None
    """The latest file or row that its source could not store, with the reason."""


class Link(Model):
    """A way between two cameras that the site model learned."""

    source: str
    target: str
    share: float
    """Of the matches of what `source` sees, the part that is at `target`."""
    delay_s: float
    """The commonest delay."""


class ClockFault(Model):
    """A clock that looks offset, or that jumped."""

    camera: str
    offset_s: float
    """Seconds ahead of the other cameras; negative if behind."""
    since: datetime | None = None
    """When it jumped, by that camera's clock; null if it was off from the start."""


class ModelCheck(Model):
    """How well a new model found objects that were held out of its fit. Scores are from 0 to 1."""

    passed: bool
    """Whether it beat both appearance alone and the model that was in use."""
    reason: str
    objects: int
    score: float
    appearance: float
    current: float | None
    """The score of the model that was in use, if there was one."""


class ModelInfo(Model):
    """What a site model learned."""

    version: str
    fingerprint: str | None
    sightings: int
    """How many it was fitted on."""
    labelled: bool
    since: datetime | None
    """When the site fitted it, or an admin loaded it; null for a model that is only a file."""
    calibrated: bool
    """Whether searches with it state probabilities."""
    check: ModelCheck | None
    cameras: list[str]
    links: list[Link]
    clocks: list[ClockFault]


class LastFit(Model):
    """How a fit on a running site ended."""

    ended: datetime
    cause: Literal["request", "first", "growth", "camera", "clock", "age", "retry"]
    outcome: Literal["accepted", "declined", "failed"]
    """Only an accepted model goes live."""
    reason: str
    check: ModelCheck | None


class FittingInfo(Model):
    """The site's own fitting. A user who is limited to some cameras is told only `state`."""

    state: Literal["on", "paused", "off"]
    """Paused since an admin loaded, dropped or put back a model; or off in the site's settings."""
    running: bool = False
    last: LastFit | None = None
    previous: str | None = None
    """The version of the model that can be put back."""


class SiteInfo(Model):
    """The site's settings that a client needs."""

    name: str
    zone: str
    simulated: bool
    backbone: str
    fingerprint: str | None
    budget: int
    strategy: str
    strategies: list[str]
    model: ModelInfo | None
    """Null while the site searches on appearance alone."""
    fitting: FittingInfo
    plan: Plan | None = None
    sample_queries: list[SightingRef] = Field(default=[])


class FitRequest(Model):
    """Fit a site model on a sample of the galleries, and on operators' confirmations."""

    sample: int = Field(default=50_000, ge=100, le=500_000)
    """The most sightings to draw from all cameras together. They are not kept."""
    seed: int = Field(default=0, ge=0, lt=2**32)


class FitReply(LastFit):
    """How the fit ended, and what it was given."""

    model: ModelInfo
    """The model that is now in use: the earlier one, if the new one was declined."""
    sampled: int
    confirmations: int
    missing: list[str]
    """Cameras that did not answer, and so are not in the sample."""


class EraseRequest(Model):
    """What to erase: one of `sightings`, `camera` with times or masks, and `search_id`."""

    sightings: list[SightingRef] | None = Field(
        default=None, min_length=1, max_length=MAX_LIST, fail_fast=True
    )
    camera: Name | None = None
    start: datetime | None = None
    end: datetime | None = None
    search_id: Name | None = None
    """Erase this search's confirmed matches."""
    in_masks: bool = False
    """Erase only what reaches into the camera's masks. The times are then optional."""
    frame_size: str | None = Field(default=None, pattern=r"^[1-9][0-9]{0,4}x[1-9][0-9]{0,4}$")
    """With `in_masks`: as in `1920x1080`, for sightings that do not state their frame's size."""
    dry_run: bool = False
    reason: Reason = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(given is not None for given in (self.sightings, self.camera, self.search_id)) != 1:
            raise ValueError("give exactly one of sightings, camera and search_id")
        if (self.in_masks and self.camera is None) or (self.frame_size and not self.in_masks):
            raise ValueError("in_masks needs camera, and frame_size needs in_masks")
        timed = {given is None for given in (self.camera, self.start, self.end)}
        if len(timed) != 1 and not self.in_masks:
            raise ValueError("camera, start and end go together")
        return self


class EraseReply(Model):
    """What was erased or, in a dry run, would be."""

    dry_run: bool
    erased: dict[str, int]
    """Sightings, by camera."""
    copies: int
    """Crops that open searches held."""
    without_box: int = 0
    """With `in_masks`: sightings that stay because they have no box to tell by."""
    cases: list[str]
    """Saved cases that hold any of these sightings. They keep them until they are deleted."""
    pending: list[str]
    """Cameras that did not answer. Unless this is a dry run, they erase when they return."""


class Condition(Model):
    """Something that needs an admin's attention."""

    kind: ConditionKind
    subject: str
    """The node, camera or file that it is about."""
    message: str
    """What is wrong, and what to do."""


class TrustRequest(Model):
    """Whose clock is right."""

    node: Name | None = None
    """A camera's `node`, or `head`. All nodes if not given."""


class TrustReply(Model):
    """The outcome of trusting the clocks."""

    missing: list[str]
    """Cameras that did not answer. Their holds go on."""


class Health(Model):
    """The reply of `/healthz`."""

    ok: bool
