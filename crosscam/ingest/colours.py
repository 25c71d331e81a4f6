"""Describe boxes by their colours, to tell apart the people in front of one camera.

It needs no model, so it serves wherever video is read: the site's backbone may not be there.
"""

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import unit
from crosscam.images import Pixels, crop, resize

_HEIGHT, _WIDTH, _STRIPES = 32, 16, 8
#: The outer columns, and the stripes of the head and the feet, hold the most background.
_COLUMN_WEIGHTS = np.exp(-0.5 * (np.linspace(-1, 1, _WIDTH) / 0.35) ** 2)
_STRIPE_WEIGHTS = np.r_[0.5, np.ones(_STRIPES - 2), 0.5][:, None]
#: A pixel counts in full once it differs this much from both ends of its row.
_UNLIKE_BACKGROUND = 60


def describe(pixels: Pixels, boxes: np.ndarray) -> NDArray[np.float32]:
    """Return a unit vector for each box: histograms of brightness and tint, stripe by stripe."""
    return _histograms(np.array([_patch(crop(pixels, box)) for box in boxes.tolist()]))


def _patch(pixels: Pixels) -> Pixels:
    step = max(len(pixels) // (2 * _HEIGHT), 1)
    return resize(pixels[::step, ::step], _WIDTH, _HEIGHT)


def _histograms(small: NDArray[np.uint8]) -> NDArray[np.float32]:
    values = small.astype(np.float32)
    red, green, blue = np.moveaxis(values, -1, 0)
    total = red + green + blue
    brightness = _bins(np.sqrt(total / 765), 0.15, 1, 6)
    warmth = _bins((red - blue) / (total + 60), -0.1, 0.1, 5)
    greenness = _bins((green - (red + blue) / 2) / (total + 60), -0.05, 0.05, 3)
    tint = (warmth[..., :, None] * greenness[..., None, :]).reshape(len(small), _STRIPES, -1, 15)
    unlike = np.minimum(*(np.abs(values - values[:, :, [end]]).sum(axis=-1) for end in (0, -1)))
    weights = _COLUMN_WEIGHTS * np.clip(unlike / _UNLIKE_BACKGROUND, 0.1, 1)
    weighted = (brightness * weights[..., None]).reshape(len(small), _STRIPES, -1, 6)
    counts = (weighted.swapaxes(2, 3) @ tint).reshape(len(small), _STRIPES, -1)
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return unit((np.sqrt(shares) * _STRIPE_WEIGHTS).reshape(len(small), -1))


def _bins(values: np.ndarray, low: float, high: float, count: int) -> np.ndarray:
    """Share each value between its two nearest bins, so that a small change stays small."""
    position = np.clip((values - low) / (high - low), 0, 1) * (count - 1)
    return np.maximum(1 - np.abs(position[..., None] - np.arange(count, dtype=np.float32)), 0)
