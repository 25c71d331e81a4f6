"""A backbone with no weights: histograms of colour in horizontal stripes."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from crosscam.backbones.base import Backbone
from crosscam.images import Pixels, resize

_HEIGHT, _WIDTH = 32, 16
_STRIPES = 4
_LEVELS = 4
#: The middle columns hold the object, and the outer ones mostly background.
_COLUMN_WEIGHTS = np.exp(-0.5 * (np.linspace(-1, 1, _WIDTH) / 0.45) ** 2).astype(np.float32)


class ColourBackbone(Backbone):
    """For simulated and tiny cameras. It tells outfits apart, not people in similar clothes.

    A crop is stretched to 32x16. Each of 4 stripes gives a 4x4x4 RGB histogram, in which a pixel
    is shared between neighbouring bins so that a small change of light is a small change of
    embedding. The square root makes the cosine a Bhattacharyya coefficient.
    """

    fingerprint = "colour@1"

    @property
    def dimension(self) -> int:
        return _STRIPES * _LEVELS**3

    def _run(self, images: Iterable[Pixels]) -> list[NDArray]:
        return [_describe(resize(image, _WIDTH, _HEIGHT)) for image in images]


def _shares() -> NDArray[np.float32]:
    """Return (256, levels): how each value of a channel is shared between the levels."""
    position = np.arange(256)[:, None] / 255 * (_LEVELS - 1)
    return np.maximum(1 - np.abs(position - np.arange(_LEVELS)), 0).astype(np.float32)


_SHARES = _shares()


def _describe(pixels: Pixels) -> NDArray[np.float32]:
    red, green, blue = (_SHARES.take(pixels[..., channel], axis=0) for channel in range(3))
    weighted = (red * _COLUMN_WEIGHTS[:, None]).reshape(_STRIPES, -1, _LEVELS)
    others = (green[..., :, None] * blue[..., None, :]).reshape(_STRIPES, -1, _LEVELS**2)
    return np.sqrt(weighted.transpose(0, 2, 1) @ others).ravel()
