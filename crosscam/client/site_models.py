"""Requests and replies of the routes for the site, its model and erasure."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from crosscam.client.admin_models import Plan
from crosscam.client.clip_models import VisitLosingVideo
from crosscam.client.wire import MAX_LIST, Model, Name, Reason, SightingRef
from crosscam.colours.description import Subject

ConditionKind = Literal[
    "clock_stepped",
    "expiry_held",
    "damaged",
    "store_reset",
    "settings_refused",
    "files_set_aside",
    "reserve_low",
    "spool_full",
    "clips_dropped",
    "recorder_down",
    "stream_no_picture",
    "stream_frozen",
    "stream_black",
    "stream_behind",
    "follow_paused",
    "webhook_failing",
]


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
    subject: Subject = "people"
    """What the site looks for, which decides the form of a description."""
    budget: int
    strategy: str
    strategies: list[str]
    model: ModelInfo | None
    """Null while the site searches on appearance alone."""
    fitting: FittingInfo
    clips: str | None = None
    """How long the video of a visit is kept, as `site.yaml` says it. Null if none is."""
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
    video_s: float = 0
    """Seconds of clips."""
    losing_video: list[VisitLosingVideo] = Field(default=[])
    """Other visits that lose some or all of their video, since they shared it."""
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
