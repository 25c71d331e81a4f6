"""What a camera and whoever analyses its recordings tell each other about them."""

from typing import Annotated, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field

#: Where a start was read: `--start`, `--pattern`, the file's folders, its name, the clock in its
#: frames, or its container's time of creation.
Origin = Literal["option", "pattern", "path", "name", "frames", "container"]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_Seconds = Annotated[float, Field(ge=-1e10, le=1e10)]

#: The width and height of the thumbnail by which two crops are compared.
THUMBNAIL_SIZE = (4, 8)
MOST_SPOTS = 1000


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Spot(_Model):
    """A box in one frame of a recording, and perhaps its pixels at `THUMBNAIL_SIZE`, as hex."""

    offset_s: _Seconds
    box: tuple[float, float, float, float]
    thumbnail: str | None = Field(default=None, pattern=r"^[0-9a-f]{192}$")


class NewRecording(_Model):
    """A recording that is about to be analysed. `start_s` is on the camera's own clock."""

    sha256: Sha256
    name: str = Field(min_length=1, max_length=512, pattern=r"^[^\x00-\x1f\x7f]*$")
    start_s: _Seconds
    origin: Origin
    length_s: float | None = Field(default=None, ge=0, le=1e10)
    #: Take the place of the same recording with another start. For admins.
    replace: bool = False
    #: With `replace`, also of one with the same start.
    again: bool = False
    #: The answer to `Enrolment.spots`.
    spots: tuple[Spot, ...] | None = Field(default=None, max_length=MOST_SPOTS)


class Recording(_Model):
    """A recording that a camera knows. Those of 0.1.0 have no hash until they come again.

    Its sightings have `name` as their source, lie `offset_s` after `start_s`, and have tracks that
    end in `track_suffix`.
    """

    sha256: str | None
    name: str
    start_s: float
    origin: Origin | None
    #: How often it has been replaced.
    generation: int
    finished: bool
    #: The offset up to which it is known to be analysed.
    reached_s: float | None

    @property
    def track_suffix(self) -> str:
        return f"~{self.generation}" if self.generation else ""

    def made(self, track: str | None) -> bool:
        """Whether a track is of this copy of the recording, and not of one that it replaces."""
        return "".join((track or "").partition("~")[1:]) == self.track_suffix


class Enrolment(_Model):
    """A camera's answer: the recording as it knows it, or else the spots that it must see first.

    It asks for spots to tell whether this is a recording of the same name that 0.1.0 stored.
    """

    recording: Recording | None = None
    #: How many sightings of it are stored, if it is finished.
    sightings: int = 0
    #: The start of the copy that finishing this one will delete.
    replaces_start_s: float | None = None
    spots: tuple[Spot, ...] = ()


class Ending(_Model):
    """Says that all of a recording's sightings are stored."""

    sha256: Sha256
    generation: int = Field(ge=0, le=2**31)
    reached_s: float = Field(ge=0, le=1e10)
    #: Delete the copies that it replaces. For admins.
    replace: bool = False


class RecordingBook(Protocol):
    """One camera's recordings, near or far."""

    def enrol(self, new: NewRecording) -> Enrolment:
        """Note a recording, or raise `ConflictError` if it is known with another start."""

    def finish(self, ending: Ending) -> object:
        """Note that a recording is stored whole."""
