"""The `source` and `detector` sections of a site file."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from crosscam.backbones.config import anchored
from crosscam.errors import InputError
from crosscam.ingest.path_patterns import PathPattern

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
#: The COCO classes that move between cameras, and their numbers.
COCO_CLASSES = {"person": 0, "bicycle": 1, "car": 2, "motorcycle": 3, "bus": 5, "truck": 7}


class DetectorConfig(BaseModel):
    """How objects are found in video, and how many crops are kept.

    Attributes:
        folder: For `intel`, where the model's files are, in place of a download.
        path: For `yolox`, the ONNX file.
        classes: For `yolox`, COCO names or class numbers.
        confidence: What a detection needs to start a track or to be kept as a crop.
        frames_per_s: How often the detector runs while something moves. Raise it for objects
            that are in view for less than a second.
        min_height: The smallest crop to keep, in pixels.
        crops_per_track: The most crops kept of one track in each 30 seconds.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    kind: Literal["intel", "yolox"] = "intel"
    folder: Path | None = None
    path: Path | None = None
    classes: tuple[Annotated[int | str, Field(union_mode="left_to_right")], ...] = Field(
        default=("person",), min_length=1
    )
    confidence: float = Field(default=0.7, gt=0, lt=1)
    frames_per_s: float = Field(default=5, ge=0.2, le=120)
    min_height: int = Field(default=48, ge=1)
    crops_per_track: int = Field(default=6, ge=1, le=100)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "yolox" and (self.path is None or self.folder is not None):
            raise ValueError("a yolox detector needs a path, and takes no folder")
        if self.kind == "intel" and (self.path is not None or self.classes != ("person",)):
            raise ValueError("Intel's detector finds only people: path and classes need kind yolox")
        for name in self.classes:
            if name not in COCO_CLASSES and not (isinstance(name, int) and name >= 0):
                raise ValueError(f"class {name!r} is not a number or {', '.join(COCO_CLASSES)}")
        return self

    def check_against(self, backbone: str) -> None:
        """Refuse classes that a backbone, given by its name or fingerprint, is not made for."""
        numbers = {COCO_CLASSES.get(str(name), name) for name in self.classes}
        people = {COCO_CLASSES["person"]}
        if backbone.startswith("person-") and numbers != people:
            raise InputError(
                "the detector's classes are not only people, but the site's backbone tells only "
                "people apart: vehicles need a site of their own, with a vehicle backbone"
            )
        if backbone.startswith("vehicle-") and numbers & people:
            raise InputError(
                "the detector finds people, but the site's backbone tells only vehicles apart: "
                "use a yolox detector with classes such as [car, bus, truck]"
            )

    def relative_to(self, folder: Path) -> Self:
        """Return the settings with relative paths taken from `folder`."""
        return anchored(self, folder)


class SourceConfig(BaseModel):
    """Where a camera's footage comes from: exactly one of `url`, `url_env` and `folder`.

    Attributes:
        url: An RTSP or HTTP stream. It may hold a password, so it is never shown whole.
        url_env: The environment variable, on the camera's node, that holds the URL.
        folder: A folder to watch for recordings, crops and tables.
        pattern: Where a watched recording's path has its start, and perhaps its channel.
        channel: The recorder's channel to take, from a folder that has several.
        frame_rate: The frames a second of the raw streams in a watched folder.
        settle_s: How long a watched file must stay unchanged before it is read.
        timeout_s: How long a stream may be silent before it counts as dropped.
        certificate_sha256: Trusts the camera's certificate with this fingerprint, and no other.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    url: SecretStr | None = None
    url_env: str | None = Field(default=None, pattern=r"^[A-Za-z_]\w*$")
    folder: Path | None = None
    pattern: Annotated[str, AfterValidator(lambda text: PathPattern(text).text)] | None = None
    channel: str | None = None
    frame_rate: float | None = Field(default=None, ge=0.001, le=1000)
    settle_s: float = Field(default=5, ge=0)
    timeout_s: float = Field(default=10, gt=0, le=300)
    certificate_sha256: str | None = None

    @field_validator("url")
    @classmethod
    def _is_a_stream(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            _check_url(url.get_secret_value())
        return url

    @field_validator("certificate_sha256")
    @classmethod
    def _is_a_fingerprint(cls, text: str | None) -> str | None:
        digits = text and re.sub(r"[:\s]", "", text).lower()
        if digits is not None and not re.fullmatch(r"[0-9a-f]{64}", digits):
            raise ValueError("a SHA-256 fingerprint is 64 hexadecimal digits")
        return digits

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if sum(place is not None for place in (self.url, self.url_env, self.folder)) != 1:
            raise ValueError("a source needs exactly one of url, url_env and folder")
        return self

    @property
    def label(self) -> str:
        """A name that is safe to show. Of a URL it keeps the scheme, host and port only."""
        if self.url is None:
            return f"${self.url_env}" if self.url_env else str(self.folder)
        parts = urlsplit(self.url.get_secret_value())
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    def stream_url(self) -> str:
        """Return the whole URL, password included."""
        if self.url is not None:
            return self.url.get_secret_value()
        url = os.environ.get(self.url_env or "")
        if not url:
            raise InputError(f"the environment variable {self.url_env} is not set")
        return _check_url(url)

    def relative_to(self, folder: Path) -> Self:
        """Return the settings with relative paths taken from `folder`."""
        return anchored(self, folder)


def _check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        # Any other @ or # may be part of a password, and then the host is not the one meant.
        plain = "#" not in url and url.count("@") == parts.netloc.count("@") <= 1
        if plain and parts.scheme in STREAM_SCHEMES and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise InputError(
        "a stream's URL must look like rtsp://user:password@host:554/path or http://host/path, "
        "with @ written as %40 and # as %23, and in the password / as %2F and ? as %3F"
    )
