"""Requests and replies of the routes for cameras' settings, the floor plan and the audit log."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from crosscam.client.wire import Image, Model, Name
from crosscam.masks import Masks

_Coordinate = Annotated[float, Field(ge=-1e12, le=1e12)]
#: East and north, in the unit of the site's other positions.
Position = tuple[_Coordinate, _Coordinate]


class CameraSettings(Model):
    """What `site.yaml` says of a camera, without its secrets and paths."""

    name: str
    source: Literal["url", "url_env", "folder"] | None
    """Which setting names its footage. Only a `url` can be changed over HTTP."""
    address: str | None
    """The scheme, host and port of its `url`. The rest may hold a password, so it is left out."""
    has_password: bool
    paused: bool
    masks: Masks
    zone: str | None
    """Null for the site's."""
    position: tuple[float, float] | None
    node: str | None
    version: str
    """Changes with its address, masks, zone and pause."""


class StreamFields(Model):
    """The settings that can be set over HTTP."""

    address: str | None = Field(default=None, max_length=2000, repr=False)
    """An rtsp, rtsps, http or https URL."""
    user: str | None = Field(default=None, max_length=200)
    password: str | None = Field(default=None, max_length=200, repr=False)
    """As typed, with no percent-encoding. It is never sent back."""
    masks: Masks = ()
    zone: Name | None = None
    position: Position | None = None


class NewCamera(StreamFields):
    """A camera to add. Its stream is paused."""

    name: Name
    node: Name | None = None
    """One that another camera of the site is on; the head if not given."""


class CameraEdit(StreamFields):
    """The settings to change; those left out stay. Null clears `zone` and `position`.

    A new address pauses the stream. A new scheme, host or port also drops the stored user and
    password.
    """

    paused: bool | None = None
    version: Name | None = None
    """If given, the edit is refused unless this is still the camera's `version`."""


class Placement(Model):
    """Where a camera is on the map. Null takes it off."""

    camera: Name
    position: Position | None


class Placements(Model):
    """The cameras to move; the others stay."""

    cameras: list[Placement] = Field(min_length=1, max_length=20_000, fail_fast=True)


class CameraFrame(Model):
    """One frame of a stream, as a JPEG, with its masks filled in. It is not stored."""

    image: Image
    width: int
    height: int
    """Of the stream itself; `image` may be smaller."""
    taken: datetime


class NewPlan(Model):
    """A floor plan or a site map."""

    image: Image


class Plan(Model):
    """The picture behind the map."""

    id: str
    extent: tuple[float, float, float, float]
    """Its west, south, east and north edges, in the unit of the cameras' positions."""
    image: Image | None = None
    """A WebP file. `/v1/site` leaves it out."""


class AuditFilter(Model):
    """Which entries of the audit log to take. A time with no zone is read in the site's."""

    user: Name | None = None
    action: Name | None = None
    text: Name | None = None
    """Found anywhere in an entry's details, whatever its case."""
    start: datetime | None = None
    end: datetime | None = None


class AuditPage(AuditFilter):
    """The first `limit` matching entries whose number is above `after` and below `before`."""

    after: int = Field(default=0, ge=0, lt=2**53)
    before: int | None = Field(default=None, ge=0, lt=2**53)
    newest_first: bool = False
    limit: int = Field(default=1000, ge=1, le=1000)


class AuditNames(Model):
    """The users and the actions that the audit log holds."""

    users: list[str]
    actions: list[str]


class AuditCheck(Model):
    """An audit log whose chain is whole."""

    length: int
    hash: str
    """Keep it elsewhere, and give it as `known_hash` next time."""


class SignIn(Model):
    """Open a console session."""

    secret: str = Field(min_length=1, max_length=200)
    """A token, or the code of a sign-in link."""


class SignInLink(Model):
    """Opens the console, signed in. It works once, within an hour."""

    path: str
