"""Requests and replies of the search routes.

Replies give times in UTC. In a request, a time with no zone is read in the zone of the query's
camera, or else the site's.
"""

from datetime import datetime
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from crosscam.client.wire import MAX_LIST, Box, Embedding, Image, Model, Name, Reason, SightingRef
from crosscam.colours.description import Description, Lack

QueryKind = Literal["image", "embedding", "sighting", "description"]
Verdict = Literal["confirmed", "rejected"]


class SearchRequest(Model):
    """What to look for: exactly one of `image`, `embedding`, `sighting` and `description`."""

    image: Image | None = None
    """A crop, or a whole frame if `box` is given."""
    box: Box | None = None
    """Left, top, right and bottom of the target in `image`, in pixels."""
    embedding: Embedding | None = None
    fingerprint: Name | None = None
    """The backbone that made `embedding`. If given, it must be the site's."""
    sighting: SightingRef | None = None
    description: Description | None = None
    """Colours, for a search with no photo. Confirming a result makes it a search for that one."""

    camera: Name | None = None
    """Where the photo was taken. A stored sighting has its own, which this corrects."""
    time: datetime | None = None
    """When the photo was taken. A stored sighting has its own, which this corrects."""
    target_time: datetime | None = None
    """Look for the match that is closest to this time."""
    tolerance_s: float | None = Field(default=None, gt=0, le=1e9)
    """How far off `target_time` may be."""
    start: datetime | None = None
    """Leave out sightings before this time."""
    end: datetime | None = None
    """Leave out sightings after this time."""
    cameras: list[Name] | None = Field(
        default=None, min_length=1, max_length=MAX_LIST, fail_fast=True
    )
    """Show only the sightings of these cameras."""
    evidence: list[Name] | None = Field(
        default=None, min_length=1, max_length=MAX_LIST, fail_fast=True
    )
    """Ask only these cameras, which must include `cameras` and the query's own. By default, all
    that you may see. The search, and its cases, open only for users who may see them all."""
    strategy: Name | None = None
    """The site's default if not given."""
    budget: int | None = Field(default=None, ge=1)
    """Crops in each round. The site's default if not given."""
    reason: Reason = ""
    """Why this search is made. It goes to the audit log."""
    request_id: Name | None = None
    """Makes a retry safe: while a search with this id is open, its latest round is the reply."""

    @property
    def kind(self) -> QueryKind:
        return next(kind for kind in get_args(QueryKind) if getattr(self, kind) is not None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in get_args(QueryKind)) != 1:
            raise ValueError("give exactly one of image, embedding, sighting and description")
        if self.box is not None and self.image is None:
            raise ValueError("box needs image")
        if self.tolerance_s is not None and self.target_time is None:
            raise ValueError("tolerance_s needs target_time")
        return self


class Answers(Model):
    """The operator's verdicts on results of this search. A later verdict replaces an earlier."""

    confirm: list[SightingRef] = Field(default=[], max_length=MAX_LIST, fail_fast=True)
    reject: list[SightingRef] = Field(default=[], max_length=MAX_LIST, fail_fast=True)
    undo: list[SightingRef] = Field(default=[], max_length=MAX_LIST, fail_fast=True)
    """Take back the verdict on these."""
    revision: int | None = None
    """If given, the request is refused with 409 unless the search is still at this revision."""

    def verdicts(self) -> dict[tuple[str, str], Verdict | None]:
        """Return the verdict for each (camera, id); None takes one back."""
        groups: list[tuple[list[SightingRef], Verdict | None]] = [
            (self.confirm, "confirmed"),
            (self.reject, "rejected"),
            (self.undo, None),
        ]
        return {(ref.camera, ref.id): verdict for refs, verdict in groups for ref in refs}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.verdicts()) < len(self.confirm) + len(self.reject) + len(self.undo):
            raise ValueError("a sighting is named twice among confirm, reject and undo")
        return self


class RoundRequest(Answers):
    """Answers, and a request for the round that follows `after`."""

    after: int = Field(ge=1, le=2**31)
    """The number of the last round that you have. Sending the request again repeats its reply."""
    refresh: bool = False
    """Take in sightings stored since the search began."""


class Result(Model):
    """An uploaded sighting: a possible match until the operator confirms it."""

    camera: str
    id: str
    time: datetime
    round: int
    rank: int
    """The order of upload within the search, from 1."""
    score: float
    """Larger is better. It orders results and is not a probability."""
    probability: float | None = None
    """The calibrated chance that this is the target; null if the site model cannot give one."""
    visit: str
    """The same for the results from one pass of one camera."""
    verdict: Verdict | None = None
    image: Image | None = None
    track: str | None = None
    source: str | None = None
    offset_s: float | None = None
    box: Box | None = None
    playback_url: str | None = None
    """That moment in the camera's own recorder, if `site.yaml` has a template for it."""
    alert: str | None = None
    """The alert's id, if a follow uploaded it. `round` is then the one that it came after."""

    @property
    def ref(self) -> SightingRef:
        """The name by which to confirm, reject or search from this result."""
        return SightingRef(camera=self.camera, id=self.id)


class Visit(Model):
    """The results from one pass of one camera."""

    visit: str
    camera: str
    start: datetime
    end: datetime
    ids: list[str]
    probability: float | None
    """That of its likeliest result."""
    verdict: Verdict | None
    """Confirmed if any of its results is, and rejected if all are."""


class Cost(Model):
    """What a search has moved between the cameras and the cloud so far."""

    rounds: int = 0
    crops: int = 0
    bytes_up: int = 0
    bytes_down: int = 0


class Gap(Model):
    """A time during which a camera was not recording."""

    camera: str
    start: datetime
    end: datetime | None
    """Null while it lasts."""


class RoundSummary(Model):
    """How one round went."""

    round: int
    shares: dict[str, int]
    """Where the budget went: crops by camera."""
    cameras_asked: int
    missing: list[str]
    """Cameras that did not answer. They rejoin the search when they return."""
    not_recording: list[Gap] = Field(default=[])
    """The latest gaps in the recording of the cameras and times that the search covers."""
    colour_blind: dict[str, Lack] = Field(default={})
    """In a round that goes by a description, the cameras searched whose colours are lacking."""
    likely_match_remains: bool | None
    """False once nothing likely is left to upload; null without calibrated probabilities."""
    remaining_probability: float | None = None
    """The chance that the target is among the sightings that pass the filters and were not yet
    shown. It does not cover `missing` and `not_recording`."""
    why_no_probability: str | None = None
    """A sentence, if this round states no probabilities."""
    exhausted: bool
    """Every sighting that passes the filters has been uploaded."""
    cost: Cost


class RoundReply(RoundSummary):
    """One round of a search, best result first."""

    search_id: str
    revision: int
    results: list[Result]
    visits: list[Visit]
