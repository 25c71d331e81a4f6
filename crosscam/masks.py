"""Privacy masks: parts of a camera's frame in which nothing is detected or stored."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

MAX_MASKS = 32
MAX_POINTS = 100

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
