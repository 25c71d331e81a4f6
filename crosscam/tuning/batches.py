"""What the network is shown: a few crops each of a few objects, each crop a little altered."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

OBJECTS, CROPS_EACH = 16, 4
BATCH = OBJECTS * CROPS_EACH
#: A crop moves by up to this share of its height, in either direction.
_SHIFT = 0.04
#: This share of crops have a rectangle erased, of an area between these shares.
_ERASED, _ERASED_AREA = 0.5, (0.02, 0.3)
_GREY = 116


def batches(
    objects: np.ndarray, cameras: np.ndarray, rng: np.random.Generator
) -> Iterator[NDArray[np.intp]]:
    """Yield (objects, `CROPS_EACH`) rows for ever, given each row's object, or -1.

    Each of an object's cameras is as likely as another, however many crops it took.
    """
    members = np.split(np.argsort(objects, kind="stable"), np.bincount(objects + 1).cumsum())[1:-1]
    chances = []
    for rows in members:
        _, own, counts = np.unique(cameras[rows], return_inverse=True, return_counts=True)
        chances.append(1 / counts[own] / len(counts))
    weights = np.sqrt([len(rows) for rows in members])
    while True:
        chosen = rng.choice(
            len(members), min(OBJECTS, len(members)), False, weights / weights.sum()
        )
        yield np.array(
            [
                rng.choice(
                    members[each], CROPS_EACH, len(members[each]) < CROPS_EACH, chances[each]
                )
                for each in chosen
            ]
        )


def altered(crops: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """Return (n, height, width, 3) crops mirrored, shifted and partly erased, at random."""
    _, height, width, _ = crops.shape
    shift = round(_SHIFT * height)
    padded = np.pad(crops, [(0, 0), (shift, shift), (shift, shift), (0, 0)], "edge")
    results = np.empty_like(crops)
    for result, crop in zip(results, padded, strict=True):
        top, left = rng.integers(2 * shift + 1, size=2)
        result[:] = crop[top : top + height, left : left + width][:, :: rng.choice([1, -1])]
        if rng.random() < _ERASED:
            side, stretch = np.sqrt(rng.uniform(*_ERASED_AREA)), np.exp(rng.uniform(-0.6, 0.6))
            tall, wide = int(height * side * stretch), int(width * side / stretch)
            top, left = rng.integers([height - tall + 1, width - wide + 1])
            result[top : top + tall, left : left + wide] = _GREY
    return results
