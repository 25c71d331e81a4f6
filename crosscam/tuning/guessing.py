"""Which crops seem to show one object, and which objects are kept out of training."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.errors import InputError
from crosscam.fitting.appearance import fit_appearance
from crosscam.fitting.familiar import new_objects
from crosscam.fitting.fit import group
from crosscam.fitting.fixtures import find_fixtures
from crosscam.fitting.sample import Sample
from crosscam.records.schema import embedding_column

#: An object of fewer crops, or on one camera, teaches little and is often a false detection.
_FEWEST_CROPS = 3
FEWEST_OBJECTS = 60
#: This share of the objects is held out, within these counts.
_HELD_SHARE, _HELD_COUNTS = 0.14, (FEWEST_OBJECTS // 2, 300)


class Guess(NamedTuple):
    """Parallel arrays, with an entry for each row of a table."""

    #: Numbered from 0. It is -1 for a crop of no object that several cameras saw.
    objects: NDArray[np.intp]
    #: What a search would compare, with no knowledge of the objects.
    looks: NDArray[np.float32]
    #: Whether the objects' delays between cameras bear the guess out.
    trusted: bool

    def where(self, kept: NDArray[np.bool_]) -> "Guess":
        return Guess(self.objects[kept], self.looks[kept], self.trusted)


def guess(table: pa.Table, vectors: NDArray[np.float32], rng: np.random.Generator) -> Guess:
    """Group the rows as a fit does, by these embeddings and the table's `places`."""
    sample = Sample.of(table.append_column("embedding", embedding_column(vectors)))
    objects, looks = np.full(len(table), -1), np.zeros_like(vectors)
    if not len(sample) or not len(movers := sample.where(~find_fixtures(sample, rng))):
        return Guess(objects, looks, False)
    visits, found = group(movers, False, (), rng)
    numbers = found.numbers[visits]
    cameras = np.bincount(np.unique([numbers, movers.cameras], axis=1)[0])
    objects[movers.rows] = numbers
    looks[sample.rows] = sample.looks(fit_appearance(movers, visits, visits, (), rng))
    kept = (np.bincount(numbers) >= _FEWEST_CROPS) & (cameras > 1)
    return Guess(only(objects, kept), looks, found.trusted)


def only(objects: np.ndarray, kept: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Number the kept objects from 0, and give the other rows -1."""
    return np.r_[np.where(kept, kept.cumsum() - 1, -1), -1][objects]


def hold_out(first: Guess, familiar: NDArray[np.bool_], rng: np.random.Generator) -> np.ndarray:
    """Return which rows to keep out of training: those of some objects, the least familiar."""
    objects, count = first.objects, int(first.objects.max()) + 1
    if count < FEWEST_OBJECTS:
        raise InputError(
            f"{count} objects seem to be seen by several cameras, and tuning needs "
            f"{FEWEST_OBJECTS}: gather more crops"
        )
    if not first.trusted:
        raise InputError(
            "crops that look alike do not follow each other from camera to camera, so nothing "
            "says which show one object: check the crops' cameras and times"
        )
    known = objects[objects >= 0]
    shares = np.bincount(known, familiar[objects >= 0]) / np.bincount(known)
    order = np.lexsort((rng.random(count), shares))
    return np.isin(objects, order[: int(np.clip(_HELD_SHARE * count, *_HELD_COUNTS))])


def to_learn(objects: np.ndarray, held: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Leave out the held rows, and the objects of which they are more than a small part."""
    clear = np.where(held, -1, only(objects, new_objects(objects, held)))
    return only(clear, np.bincount(clear + 1)[1:] > 1)
