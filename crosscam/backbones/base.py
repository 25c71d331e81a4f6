"""The interface that every backbone has."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crosscam.backbones.config import Preprocessing
from crosscam.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa


class Backbone(ABC):
    """Turns crops into embeddings. It is cheap to make, loads on first use, and is thread-safe."""

    #: Names the weights and the preprocessing. Only embeddings of one fingerprint compare.
    fingerprint: str

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The length of an embedding."""

    def files(self) -> list[Path]:
        """Return the model's files, after fetching and verifying them where that applies."""
        return []

    def graph(self) -> tuple[Any, Preprocessing]:
        """Return the model in OpenVINO's form, for tuning, and how its input is made."""
        raise InputError(f"the backbone {self.fingerprint} has no weights to tune")

    def familiar(self, table: "pa.Table") -> NDArray[np.bool_]:
        """Return which of a table's sightings it was tuned on."""
        return np.zeros(len(table), bool)

    def embed(self, images: Iterable[NDArray[np.uint8]]) -> NDArray[np.float32]:
        """Return (n, dimension) unit vectors for RGB crops of shape (height, width, 3).

        `images` is read while the model runs, so a generator can decode them meanwhile.
        A crop for which the model gives zeros or NaN gets a row of NaN.
        """
        outputs = self._run(images)
        if not len(outputs):
            return np.empty((0, self.dimension), np.float32)
        vectors = np.asarray(outputs, np.float32).reshape(len(outputs), -1)
        with np.errstate(all="ignore"):
            return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    @abstractmethod
    def _run(self, images: Iterable[NDArray[np.uint8]]) -> list[NDArray]:
        """Return the model's output for each crop."""


def fingerprint_of(label: str, hashes: Iterable[str], preprocessing: Preprocessing) -> str:
    """Return a fingerprint that starts with a readable label."""
    content = " ".join([*hashes, preprocessing.model_dump_json(), "bilinear"])
    return f"{label}@{hashlib.sha256(content.encode()).hexdigest()[:12]}"


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    """Return a file's hash as `algorithm:hex`."""
    try:
        with path.open("rb") as file:
            return f"{algorithm}:{hashlib.file_digest(file, algorithm).hexdigest()}"
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
