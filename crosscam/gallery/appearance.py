"""How a site compares embeddings."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from crosscam.arrays import Floats32, unit


@dataclass(frozen=True, eq=False)
class CameraAppearance:
    """One camera's view of `Appearance`."""

    mean: NDArray[np.float32]
    projection: NDArray[np.float32]
    variances: NDArray[np.float32]
    visit_threshold: float

    @cached_property
    def digest(self) -> int:
        """A 64-bit hash of the content."""
        own = self.mean.tobytes() + self.variances.tobytes() + repr(self.visit_threshold).encode()
        return zlib.crc32(own) << 32 | zlib.crc32(self.projection.tobytes())

    def project(self, embeddings: np.ndarray) -> NDArray[np.float32]:
        return (unit(embeddings) - self.mean) @ self.projection

    def looks(self, embeddings: np.ndarray) -> NDArray[np.float32]:
        """Return the *look* of each embedding: a unit vector that compares across cameras."""
        return unit(self.project(embeddings))

    def commonness(self, looks: np.ndarray) -> NDArray[np.float32]:
        """Return the spread of each look's cosines with strangers: a common look resembles many."""
        return np.sqrt(np.square(looks) @ self.variances)


class Appearance(BaseModel):
    """Takes out what a camera adds to every embedding, and damps what varies in one object."""

    #: (cameras + 1, d): each camera's mean unit embedding, then the site's, for other cameras.
    means: Floats32
    #: (d, k), k <= d.
    projection: Floats32
    #: (k,): the variance of the site's looks along each axis. The axes are uncorrelated.
    variances: Floats32
    #: The cosine of looks above which neighbours in time belong to one visit.
    visit_threshold: float
    #: The usual cosine of two looks of one visit.
    visit_cosine: float

    def at(self, camera: int) -> CameraAppearance:
        mean = self.means[camera]
        return CameraAppearance(mean, self.projection, self.variances, self.visit_threshold)
