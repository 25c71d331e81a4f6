"""Synthetic embeddings with the faults of a real re-identification backbone."""

import numpy as np
from numpy.typing import NDArray

#: Real features fill few of their dimensions, and some of those far more than others.
LATENT = 64
OUTFITS = 2_000

# The length of each part of an embedding, before the sum is normalised.
COMMON = 0.8
OUTFIT = 0.8
PERSON = 0.6
CAMERA = 0.30
VISIT = 0.52
SIGHTING = 0.5
GRAIN = 0.2


class Features:
    """Embeds walkers: a shared outfit plus a person, blurred by camera, visit and sighting."""

    def __init__(self, walkers: int, dimension: int, noise: float, rng: np.random.Generator):
        latent = min(LATENT, dimension)
        spectrum = 1 / np.sqrt(4 + np.arange(latent))
        axes = np.linalg.qr(rng.standard_normal((dimension, latent)))[0].T
        self._basis = (axes * spectrum[:, None] / np.linalg.norm(spectrum)).astype(np.float32)
        self._common = (COMMON / np.sqrt(dimension) * rng.standard_normal(dimension)).astype("f4")
        self._noise = noise
        popularity = 1 / (10 + np.arange(OUTFITS))
        outfit = rng.choice(OUTFITS, walkers, p=popularity / popularity.sum())
        self._looks = OUTFIT * self._draw(OUTFITS, rng)[outfit] + PERSON * self._draw(walkers, rng)

    def embed(
        self, walker: NDArray[np.int64], visit: NDArray[np.int64], rng: np.random.Generator
    ) -> NDArray[np.float32]:
        """Return (n, dimension) unit vectors for all the sightings of one camera."""
        visits, visit = np.unique(visit, return_inverse=True)
        error = (
            CAMERA * self._draw(1, rng)
            + VISIT * self._draw(len(visits), rng, unevenness=0.25)[visit]
            + SIGHTING * self._draw(len(walker), rng, unevenness=0.35)
        )
        vectors = (self._looks[walker] + self._noise * error) @ self._basis + self._common
        grain = rng.standard_normal(vectors.shape, dtype=np.float32)
        vectors += grain * np.float32(self._noise * GRAIN / np.sqrt(vectors.shape[1]))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _draw(
        self, count: int, rng: np.random.Generator, unevenness: float = 0.0
    ) -> NDArray[np.float32]:
        """Return latent vectors; `unevenness` makes some long, as an occlusion does."""
        scale = rng.lognormal(0, unevenness, (count, 1)).astype(np.float32)
        return scale * rng.standard_normal((count, len(self._basis)), dtype=np.float32)
