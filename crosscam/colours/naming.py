"""Rough names for the colours of crops, by rules on hue, saturation and brightness.

The rules are soft, and lean towards naming a hue: cameras wash colours out.
"""

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import probability
from crosscam.colours.description import COLOURS, Subject
from crosscam.images import Pixels, resize

HEIGHT, WIDTH = 32, 16
#: Where each part lies in a crop, as shares of its size: the middle's height, and the spreads
#: down and across. A bottom is taken high on the legs, where shorts and skirts are too.
_PLACES: dict[Subject, list[tuple[float, float, float]]] = {
    "people": [(0.30, 0.09, 0.16), (0.62, 0.04, 0.16)],
    "vehicles": [(0.55, 0.16, 0.22)],
}
#: About this share of a part is background, which has the colours of the columns at its sides.
_BACKGROUND, _SIDES = 0.25, [0, 1, -2, -1]
#: Where red, orange, yellow, green, blue, purple and pink are pure, in degrees. They blend between.
_HUES = [(-10, 8), (18, 35), (45, 65), (80, 170), (190, 245), (262, 295), (315, 335)]
#: From this saturation a pixel has a hue. Otherwise its brightness makes it black, grey or white.
_SATURATED, _BLACK, _WHITE = 0.13, 0.24, 0.6
#: A picture with no colour is this close to one faint tint, in levels of 255, at every pixel.
_GREY_LEVELS, _FAINT = 3.0, 0.2


def thumbnail(pixels: Pixels) -> Pixels:
    return resize(pixels, WIDTH, HEIGHT)


def shares(thumbnails: Pixels, subject: Subject) -> NDArray[np.float32]:
    """Return (n, parts, colours): how much of each part of each thumbnail has each colour."""
    down, across = ((np.arange(size) + 0.5) / size for size in (HEIGHT, WIDTH))
    distances = [
        ((down[:, None] - middle) / tall) ** 2 + ((across - 0.5) / wide) ** 2
        for middle, tall, wide in _PLACES[subject]
    ]
    weights = np.exp(-0.5 * np.array(distances, np.float32))
    weights /= weights.sum(axis=(1, 2), keepdims=True)
    sides = weights.sum(axis=2, keepdims=True) * _BACKGROUND / len(_SIDES)
    weights[:, :, _SIDES] -= sides
    weights = weights.reshape(len(weights), -1)
    used = np.abs(weights).max(axis=0) > 5e-4
    found = weights[:, used] @ _names(thumbnails.reshape(-1, HEIGHT * WIDTH, 3)[:, used])
    # A garment goes by the name of its main colour.
    found = np.square(found.clip(0))
    return found / found.sum(axis=-1, keepdims=True)


def colourless(thumbnails: Pixels) -> NDArray[np.bool_]:
    """Return which thumbnails are in shades of one faint tint or of none, as in infrared."""
    pixels = thumbnails.reshape(-1, HEIGHT * WIDTH, 3).astype(np.float32)
    light = pixels.mean(axis=-1, keepdims=True)
    tint = (pixels * light).sum(axis=1) / ((light * light).sum(axis=1) + 1e-6)
    rest = np.abs(pixels - light * tint[:, None]).max(axis=-1)
    return (np.quantile(rest, 0.98, axis=1) < _GREY_LEVELS) & (np.ptp(tint, axis=1) < _FAINT)


def _names(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Share each pixel between `COLOURS`, along a new last axis."""
    r, g, b = np.moveaxis(pixels.astype(np.float32) / 255, -1, 0)
    value = np.maximum(np.maximum(r, g), b)
    saturation = (value - np.minimum(np.minimum(r, g), b)) / (value + 0.15)
    degrees = np.degrees(np.arctan2(3**0.5 * (g - b), 2 * r - g - b)).astype(np.intp) % 360
    ends = np.eye(len(_HUES)).repeat(2, axis=1)
    wheel = [np.interp(np.arange(360), np.ravel(_HUES), each, period=360) for each in ends]
    hued = probability((saturation - _SATURATED) / 0.06)
    red, orange, yellow, green, blue, purple, pink = np.array(wheel, np.float32)[:, degrees] * hued

    def above(level: float, softness: float = 0.08) -> np.ndarray:
        return probability((value - level) / softness)

    black, white, lit = 1 - above(_BLACK, 0.05), above(_WHITE, 0.05), above(0.5)
    pale = above(0.65) * probability((0.4 - saturation) / 0.06)
    vivid = above(0.6) * probability((saturation - 0.45) / 0.06)
    named = {
        "black": (1 - hued) * black,
        "white": (1 - hued) * white,
        "grey": (1 - hued) * (1 - black - white),
        "red": red * (1 - pale) + pink * (1 - lit) / 2,
        "orange": orange * vivid,
        "yellow": yellow * lit,
        "green": green,
        "blue": blue,
        "purple": purple + pink * (1 - lit) / 2,
        "pink": pink * lit + red * pale,
        "brown": orange * (1 - vivid) + yellow * (1 - lit),
    }
    return np.stack([named[colour] for colour in COLOURS], axis=-1)
