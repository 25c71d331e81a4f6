"""Replies of the routes for clips."""

from datetime import datetime

from pydantic import Field

from crosscam.client.wire import Box, Image, Model


class ClipFrame(Model):
    """One frame of a clip. Boxes are in the video's pixels."""

    at_s: float
    """Its place in the video, and its time after the clip's start. It shows until the next."""
    subject: Box | None = None
    """Where the visit's object is. Null while it is out of view, or was not told from others."""
    others: list[Box] = Field(default=[])
    """Everyone else whom the detector saw, however unsure it was."""


class Clip(Model):
    """The video of a visit, from a little before it to a little after, or a minute of that."""

    camera: str
    id: str
    """The sighting that was asked for."""
    start: datetime
    """The time of the first frame, with the camera's clock corrected."""
    clock_offset_s: float
    """That correction: how far the camera's clock is ahead."""
    duration_s: float
    width: int
    height: int
    video: Image
    """An MP4 file: H.264 at about 10 frames a second, and fewer while nothing moves."""
    frames: list[ClipFrame]
    """One for each frame of the video."""
    seen_at_s: float | None
    """The sighting's place in the video, if that is in this part."""
    gaps: list[tuple[float, float]]
    """Stretches of the video for which the camera has no frames, so that the picture stands."""
    earlier: datetime | None
    """The `start` to ask for to get the visit's part before this one, if there is one."""
    later: datetime | None
    """The same for the part after."""


class SegmentReply(Model):
    """What became of a segment."""

    stored: bool
    """False if it was there already, or shows a time that was erased."""


class VisitLosingVideo(Model):
    """A visit that an erasure leaves, though it takes some or all of its video."""

    camera: str
    id: str
    """The visit's first sighting."""
    time: datetime
