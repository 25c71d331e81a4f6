"""Privacy masks: parts of a camera's frame in which nothing is detected or stored."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydantic import AfterValidator, Field

from crosscam.images import Pixels, clip_box

MAX_MASKS = 32
MAX_POINTS = 100
GREY = 114
#: Video shares colour between neighbouring pixels, so this many around a mask are hidden too.
MARGIN = 4

#: x to the right and y down, as fractions of the displayed frame's width and height.
Point = tuple[Annotated[float, Field(ge=0, le=1)], Annotated[float, Field(ge=0, le=1)]]


def _with_area(points: tuple[Point, ...]) -> tuple[Point, ...]:
    if np.linalg.matrix_rank(np.array(points) - points[0], tol=1e-9) < 2:
        raise ValueError("a mask's points lie on one line, so it covers nothing")
    return points


Polygon = Annotated[
    tuple[Point, ...], Field(min_length=3, max_length=MAX_POINTS), AfterValidator(_with_area)
]
Masks = Annotated[tuple[Polygon, ...], Field(max_length=MAX_MASKS)]


def blanked(pixels: Pixels, masks: Masks, margin: int = MARGIN) -> Pixels:
    """Return a whole frame with its masks filled grey."""
    if not masks:
        return pixels
    pixels, inside = pixels.copy(), _inside(masks, pixels.shape[1], pixels.shape[0], margin)
    pixels.view("V3")[inside] = bytes([GREY] * 3)
    return pixels


def blank_planes(planes: Sequence[NDArray[np.uint8]], masks: Masks, margin: int) -> None:
    """Fill the masks grey in a frame's brightness, and in its two half-size planes of colour."""
    for plane, grey in zip(planes, (GREY, 128, 128), strict=True) if masks else ():
        plane[_inside(masks, plane.shape[1], plane.shape[0], margin)] = grey


def masked_share(box: Sequence[float], masks: Masks, frame_size: tuple[int, int]) -> float:
    """Return the part of a box, in the frame's pixels, that lies inside the masks."""
    clipped = clip_box(box, *frame_size)
    if not masks or clipped is None:
        return 0.0
    left, top, right, bottom = clipped
    return float(_inside(masks, *frame_size, 0)[top:bottom, left:right].mean())


@lru_cache(maxsize=128)
def _inside(masks: Masks, width: int, height: int, margin: int) -> NDArray[np.bool_]:
    """Return (height, width). Where an outline crosses itself, all that it encloses is inside."""
    from scipy import ndimage

    inside = np.zeros((height, width), bool)
    for polygon in masks:
        outline = Image.new("1", (width + 2, height + 2))
        points = [
            (1 + min(x * width, width - 1), 1 + min(y * height, height - 1)) for x, y in polygon
        ]
        ImageDraw.Draw(outline).polygon(points, fill=1, outline=1)
        regions, _ = ndimage.label(~np.asarray(outline))
        inside |= (regions != regions[0, 0])[1:-1, 1:-1]
    return ndimage.maximum_filter(inside, 2 * margin + 1)
