"""Requests and replies of the routes for cameras: ingest, browsing and health."""

from datetime import datetime
from typing import Annotated

from pydantic import ConfigDict, Field

from crosscam.client.wire import Box, Image, Model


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
    playback_url: str | None = None
    """That moment in the camera's own recorder, if `site.yaml` has a template for it."""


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
