"""A street plan with a camera at every junction."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BLOCK_M = 80.0
SIDE_STREETS_KEPT = 0.75


@dataclass(frozen=True)
class Streets:
    """A connected graph of junctions.

    Attributes:
        names: The camera at each junction.
        positions: (cameras, 2) metres east and north.
        neighbours: (cameras, 4) junctions one street away, padded with -1.
        appeal: (cameras, 4) how much walkers like each of those streets; 0 for padding.
    """

    names: list[str]
    positions: NDArray[np.float64]
    neighbours: NDArray[np.int64]
    appeal: NDArray[np.float64]


def lay_streets(cameras: int, rng: np.random.Generator) -> Streets:
    """Return a crooked grid with blocks of uneven size and some side streets missing."""
    width = math.ceil(math.sqrt(cameras))
    row, column = np.divmod(np.arange(cameras), width)
    eastings, northings = np.cumsum(BLOCK_M * rng.uniform(0.6, 1.4, (2, width)), axis=1)
    positions = np.column_stack([eastings[column], northings[row]])
    positions += rng.uniform(-0.15, 0.15, positions.shape) * BLOCK_M

    neighbours = np.full((cameras, 4), -1)
    appeal = np.zeros((cameras, 4))
    for junction in range(1, cameras):
        west = [(junction - 1, 0)] if column[junction] else []
        south = [(junction - width, 1)] if row[junction] else []
        streets = west + south
        # One street back towards the first junction always stays, which connects the plan.
        essential = rng.integers(len(streets))
        for index, (other, axis) in enumerate(streets):
            if index == essential or rng.random() < SIDE_STREETS_KEPT:
                neighbours[junction, axis], neighbours[other, axis + 2] = other, junction
                appeal[junction, axis] = appeal[other, axis + 2] = rng.lognormal(0, 0.5)

    digits = max(2, len(str(cameras)))
    names = [f"cam{number:0{digits}d}" for number in range(1, cameras + 1)]
    return Streets(names, positions, neighbours, appeal)
