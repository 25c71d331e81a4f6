"""A few seconds of a camera's video, with who is where in each frame."""

from itertools import accumulate, pairwise
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

#: How long before and after a visit its video runs.
MARGIN_S = 2.0
FRAMES_PER_S = 10
LONGEST_SEGMENT_S = 10.0
LONGEST_SIDE = 4096
MOST_BYTES = 8 * 2**20
MOST_FRAMES = 100
MOST_BOXES = 500
#: In place of a track's index: someone who was detected, but is none of the segment's tracks.
NOBODY = -1
#: A start code and the header of a sequence parameter set, which comes before each key frame.
_KEY_FRAME = b"\x00\x00\x00\x01\x67"

_Seconds = Annotated[float, Field(ge=-1e10, le=1e10)]
_Place = Annotated[int, Field(ge=0, le=LONGEST_SIDE)]
_Side = Annotated[int, Field(ge=2, le=LONGEST_SIDE, multiple_of=2)]
#: An index into the segment's tracks, then left, top, right and bottom in the video's pixels.
TrackBox = tuple[Annotated[int, Field(ge=NOBODY)], _Place, _Place, _Place, _Place]


class Span(NamedTuple):
    """A period of the camera's own clock, both ends included."""

    start_s: float
    end_s: float


class _Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64"
    )


class SegmentFrame(_Model):
    """One frame: its time after the segment's start, and how much of the video it takes."""

    at_ms: int = Field(ge=0, le=int(1000 * LONGEST_SEGMENT_S))
    size: int = Field(gt=0, le=MOST_BYTES)
    boxes: tuple[TrackBox, ...] = Field(default=(), max_length=MOST_BOXES)


class SegmentTrack(_Model):
    """A track for which a segment is kept, and the part of the segment that it needs."""

    name: str = Field(min_length=1, max_length=512, pattern=r"^[^\x00-\x1f\x7f.]*$")
    first_ms: int = Field(ge=0, le=int(1000 * LONGEST_SEGMENT_S))
    last_ms: int = Field(ge=0, le=int(1000 * LONGEST_SEGMENT_S))


class Contents(_Model):
    """All that is known of a segment but its video. `start_s` is on the camera's own clock."""

    start_s: _Seconds
    #: Until the frame that follows its last.
    length_ms: int = Field(gt=0, le=int(1000 * LONGEST_SEGMENT_S))
    width: _Side
    height: _Side
    frames: tuple[SegmentFrame, ...] = Field(min_length=1, max_length=MOST_FRAMES)
    tracks: tuple[SegmentTrack, ...] = Field(min_length=1, max_length=MOST_BOXES)

    @property
    def span(self) -> Span:
        """From its first frame to its last."""
        return self.span_of(0, self.frames[-1].at_ms)

    def span_of(self, first_ms: int, last_ms: int) -> Span:
        return Span(self.start_s + first_ms / 1000, self.start_s + last_ms / 1000)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        times = [*(frame.at_ms for frame in self.frames), self.length_ms]
        if times[0] or any(later <= time for time, later in pairwise(times)):
            raise ValueError("the frames' times must rise from 0 to below length_ms")
        if any(box[0] >= len(self.tracks) for frame in self.frames for box in frame.boxes):
            raise ValueError("a box names a track that the segment does not list")
        if any(not track.first_ms <= track.last_ms <= times[-2] for track in self.tracks):
            raise ValueError("a track must lie within the segment's frames")
        return self


class Segment(_Model):
    """`video` is raw H.264 (Annex B) that begins with a key frame and has no B-frames."""

    contents: Contents
    video: bytes = Field(max_length=MOST_BYTES)

    def packets(self) -> list[bytes]:
        """Return each frame's part of the video."""
        ends = accumulate((frame.size for frame in self.contents.frames), initial=0)
        return [self.video[start:end] for start, end in pairwise(ends)]

    def renamed(self, suffix: str) -> Self:
        """Return it with this added to the names of its tracks."""
        tracks = tuple(t.model_copy(update={"name": t.name + suffix}) for t in self.contents.tracks)
        contents = self.contents.model_copy(update={"tracks": tracks})
        return self.model_copy(update={"contents": contents})

    @model_validator(mode="after")
    def _check_video(self) -> Self:
        if sum(frame.size for frame in self.contents.frames) != len(self.video):
            raise ValueError("the frames' sizes do not add up to the video's")
        if not self.video.startswith(_KEY_FRAME):
            raise ValueError("the video must be raw H.264 that begins with a key frame")
        return self
