"""Whether a tuned backbone finds held-out objects better than the original does.

There are no labels, and each backbone is flattered by the objects that were guessed with it. So
both search for the objects of both guesses, and the two figures count alike.
"""

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from crosscam.fitting.familiar import new_objects
from crosscam.tuning.guessing import Guess, only

_FEWEST_OBJECTS = 20
_SEARCHES_AN_OBJECT = 6
#: A gain must be at least this large, and this many times its standard error.
_LEAST_GAIN, _STANDARD_ERRORS = 0.01, 2.0


class Check(BaseModel):
    """The figures are mean average precisions, from 0 to 1, for matches on other cameras."""

    passed: bool
    reason: str
    objects: int
    original: float
    tuned: float


def check(
    original: Guess,
    tuned: Guess,
    cameras: np.ndarray,
    held: NDArray[np.bool_],
    familiar: NDArray[np.bool_],
    rng: np.random.Generator,
) -> Check:
    """Search for the objects of the `held` rows, among the rows that are not `familiar`."""
    new = ~familiar
    looks = [each.looks[new] for each in (original, tuned)]
    by_guess = [
        _precisions(only(objects, ~new_objects(objects, held))[new], cameras[new], looks, rng)
        for objects in (original.objects, tuned.objects)
    ]
    count = min(map(len, by_guess))
    before, after = np.mean([each.mean(axis=0) for each in by_guess], axis=0) if count else (0, 0)
    objection = None
    if count < _FEWEST_OBJECTS:
        objection = "Too few held-out objects were seen on two cameras to check it."
    elif not tuned.trusted:
        objection = "The crops that it finds alike do not follow each other between cameras."
    else:
        error = np.mean([np.diff(each).std() / np.sqrt(len(each)) for each in by_guess])
        if after - before < max(_LEAST_GAIN, _STANDARD_ERRORS * error):
            objection = "It finds held-out objects no better than the original does."
    return Check(
        passed=objection is None,
        reason=objection or "It finds held-out objects better than the original does.",
        objects=count,
        original=before,
        tuned=after,
    )


def _precisions(
    objects: np.ndarray, cameras: np.ndarray, looks: list[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Return (objects, 2): how well each set of looks finds each object of several cameras."""
    results = []
    for number in range(objects.max(initial=-1) + 1):
        same = objects == number
        if len(set(cameras[same])) > 1:
            rows = rng.permutation(np.flatnonzero(same))[:_SEARCHES_AN_OBJECT]
            searches = [(row, cameras != cameras[row]) for row in rows]
            results.append(
                [
                    np.mean(
                        [_precision((each @ each[row])[far], same[far]) for row, far in searches]
                    )
                    for each in looks
                ]
            )
    return np.reshape(results, (-1, len(looks)))


def _precision(scores: np.ndarray, matches: NDArray[np.bool_]) -> float:
    places = np.flatnonzero(matches[np.argsort(-scores)]) + 1
    return float(np.mean(np.arange(1, len(places) + 1) / places))
