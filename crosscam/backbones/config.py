"""The `backbone` section of a site file."""

from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, model_validator

from crosscam.errors import InputError

Settings = TypeVar("Settings", bound=BaseModel)

DEFAULT_INTEL_NAME = "person-reidentification-retail-0277"
_SHORT_NAMES = {
    "0277": DEFAULT_INTEL_NAME,
    "0287": "person-reidentification-retail-0287",
    "vehicle": "vehicle-reid-0001",
}
_FILE_KINDS = {".onnx": "onnx", ".pt2": "torch", ".tuned": "tuned"}
_SETTINGS = {
    "intel": {"name", "folder"},
    "onnx": {"path", "preprocessing"},
    "torch": {"path", "preprocessing"},
    "tuned": {"name", "path"},
    "colour": set(),
    "precomputed": {"name", "dimension"},
}


class Preprocessing(BaseModel):
    """How a crop becomes a model's (1, 3, height, width) input; by default, as in Torchreid.

    The crop is stretched bilinearly, and each 0-255 value becomes `(value - mean) / deviation`.
    `mean` and `deviation` are in the order of `channels`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    height: int = Field(default=256, ge=1, le=4096)
    width: int = Field(default=128, ge=1, le=4096)
    channels: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, float, float] = (123.675, 116.28, 103.53)
    deviation: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (58.395, 57.12, 57.375)

    @classmethod
    def raw(cls, height: int, width: int, channels: Literal["rgb", "bgr"]) -> Self:
        """Return the preprocessing of a model that takes 0-255 values as they are."""
        return cls(height=height, width=width, channels=channels, mean=(0,) * 3, deviation=(1,) * 3)


class BackboneConfig(BaseModel):
    """Which backbone a site uses.

    Attributes:
        name: For `intel`, the model, and for `tuned`, its original. For `precomputed`, any label
            for what made the embeddings.
        folder: For `intel`, where the model's files are, in place of a download.
        path: For `onnx`, `torch` and `tuned`, the model's file, which is trusted as code is.
        dimension: For `precomputed`, the embeddings' length.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    kind: Literal["intel", "onnx", "torch", "tuned", "colour", "precomputed"] = "intel"
    name: str | None = Field(default=None, min_length=1, max_length=200)
    folder: Path | None = None
    path: Path | None = None
    preprocessing: Preprocessing | None = None
    dimension: int | None = Field(default=None, ge=1, le=16_384)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        given = {name for name, value in self if value is not None} - {"kind"}
        if extra := given - _SETTINGS[self.kind]:
            raise ValueError(f"a backbone of kind {self.kind} takes no {min(extra)}")
        if missing := (_SETTINGS[self.kind] & {"path", "dimension"}) - given:
            raise ValueError(f"a backbone of kind {self.kind} needs a {min(missing)}")
        if self.kind == "intel" and self.name not in (None, *_SHORT_NAMES.values()):
            raise ValueError(f"name must be one of {', '.join(_SHORT_NAMES.values())}")
        return self

    @classmethod
    def parse(cls, text: str, folder: Path | None = None) -> Self:
        """Read a command's option. `folder` holds Intel's files, if they are not to be fetched."""
        kind, _, dimension = text.lower().partition(":")
        name = _SHORT_NAMES.get(text.lower(), text)
        if name in _SHORT_NAMES.values():
            return cls(name=name, folder=folder.absolute() if folder else None)
        if text.lower() in ("colour", "color"):
            return cls(kind="colour")
        if kind == "precomputed" and dimension.isdecimal() and 1 <= int(dimension) <= 16_384:
            return cls(kind="precomputed", dimension=int(dimension))
        if file_kind := _FILE_KINDS.get(Path(text).suffix.lower()):
            return cls.model_validate({"kind": file_kind, "path": Path(text).absolute()})
        raise InputError(
            f"unknown backbone {text!r}: use 0277, 0287, vehicle, colour, precomputed:LENGTH, "
            "or an .onnx, .pt2 or .tuned file"
        )

    def relative_to(self, folder: Path) -> Self:
        """Return the settings with relative paths taken from `folder`."""
        return anchored(self, folder)


def anchored(settings: Settings, folder: Path) -> Settings:
    """Return a copy of the settings in which each relative path starts from `folder`."""
    paths = {
        name: folder / value.expanduser() for name, value in settings if isinstance(value, Path)
    }
    return settings.model_copy(update=paths)
