"""The file that `crosscam tune` writes, and the backbones that read it.

It is a zip archive of `about.json` and the model: `model.xml` with `model.bin`, which is OpenVINO's
format, or `model.pt2` if the original was one.
"""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, PositiveInt, ValidationError

from crosscam.arrays import Ints64
from crosscam.backbones import runtime
from crosscam.backbones.base import Backbone, file_hash, fingerprint_of
from crosscam.backbones.config import Preprocessing
from crosscam.backbones.openvino_models import OpenVinoBackbone
from crosscam.backbones.torch_programs import TorchBackbone
from crosscam.errors import InputError
from crosscam.sightings import sighting_keys

SUFFIX = ".tuned"
GRAPH, WEIGHTS, PROGRAM = "model.xml", "model.bin", "model.pt2"
_ABOUT = "about.json"


class About(BaseModel):
    """What a tuned model's own files do not say."""

    format: Literal[1] = 1
    runs_on: Literal["openvino", "torch"]
    #: The fingerprint of the backbone that it was made from.
    original: str
    preprocessing: Preprocessing
    dimension: PositiveInt
    #: The `marks` of the sightings that it learned from.
    familiar: Ints64


def marks(table: pa.Table) -> NDArray[np.int64]:
    """Return a hash of each sighting's camera and id."""
    pairs = zip(table["camera"].to_pylist(), table["id"].to_pylist(), strict=True)
    return sighting_keys(f"{camera}\n{name}" for camera, name in pairs)


def pack(about: About, model: Mapping[str, bytes]) -> bytes:
    """Return the content of a file with these parts of a model."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in {_ABOUT: about.model_dump_json().encode(), **model}.items():
            archive.writestr(name, part)
    return content.getvalue()


def load_tuned(path: Path) -> "Tuned":
    digest = file_hash(path)
    try:
        about = About.model_validate_json(_part(path, _ABOUT))
    except (ValidationError, KeyError, TypeError):
        raise _not_tuned(path) from None
    return (_OnTorch if about.runs_on == "torch" else _OnOpenVino)(path, digest, about)


class Tuned(Backbone):
    """A backbone that knows which sightings it learned from."""

    def __init__(self, path: Path, digest: str, about: About) -> None:
        self._path, self.about, self.preprocessing = path, about, about.preprocessing
        #: The first original's name, which may say whether it is for people or for vehicles.
        self.name = about.original.partition("@")[0].removesuffix("-tuned")
        self.fingerprint = fingerprint_of(f"{self.name}-tuned", [digest], about.preprocessing)

    @property
    def dimension(self) -> int:
        return self.about.dimension

    def files(self) -> list[Path]:
        return [self._path]

    def familiar(self, table: pa.Table) -> NDArray[np.bool_]:
        return np.isin(marks(table), self.about.familiar)


class _OnOpenVino(Tuned, OpenVinoBackbone):
    def __init__(self, path: Path, digest: str, about: About) -> None:
        OpenVinoBackbone.__init__(self)
        super().__init__(path, digest, about)

    def graph(self) -> tuple[Any, Preprocessing]:
        parts = (io.BytesIO(_part(self._path, name)) for name in (GRAPH, WEIGHTS))
        try:
            return runtime.import_openvino().Core().read_model(*parts), self.preprocessing
        except RuntimeError:
            raise _not_tuned(self._path) from None


class _OnTorch(Tuned, TorchBackbone):
    def _content(self) -> BinaryIO:
        return io.BytesIO(_part(self._path, PROGRAM))


def _part(path: Path, name: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.read(name)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, OSError, RuntimeError):
        raise _not_tuned(path) from None


def _not_tuned(path: Path) -> InputError:
    return InputError(f"{path} is not a file that `crosscam tune` wrote, or is damaged")
