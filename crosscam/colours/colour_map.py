"""From an embedding to the colours of its crop, with no further model and nothing more stored.

Embeddings already hold colour. A ridge regression from them to the rough colour names of a sample
of crops names colours better than those do, since it cannot learn their noise.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from crosscam.arrays import Floats16, Floats32, unit
from crosscam.colours.description import COLOURS, PARTS, Description, Subject
from crosscam.errors import ConflictError

#: More crops than this teach little more.
LESSONS = 2000
#: Fewer than this say too little about other sightings.
_FEWEST = 50
#: The regression's penalty, in units of the embeddings' total variance.
_PENALTY = 3.0
#: Added to each share, so that one part that is hidden or misread does not rule a sighting out.
_FLOOR = 0.01
#: The share of sightings that pass the rough score, and what a unit of that is worth.
_SHORTLISTED, _NATS_A_SPREAD = 0.01, 0.6
#: Most of what sets a camera's mean apart is its light and its background, but not all: its crowd
#: may dress differently. The mean of this many crops is half believed.
_LIGHTING, _HALF_BELIEVED = 0.75, 20


class Lesson(NamedTuple):
    """What a camera sends of some crops, in their place."""

    #: (n, d) embeddings.
    vectors: NDArray[np.int8]
    #: (n, parts, colours): the share of each colour in each part; NaN where there is no colour.
    shares: NDArray[np.float16]


class ColourQuery(BaseModel):
    """A description as cameras score it: a row of `weights` and an offset for each part given."""

    weights: Floats16
    offsets: list[float]
    #: One vector for all parts. Its product with the best few of the site's sightings passes
    #: `bar`, at which a sighting scores about `score_at_bar`.
    rough: Floats16
    bar: float
    score_at_bar: float

    def estimates(self, margins: NDArray[np.float32]) -> NDArray[np.float32]:
        """Return about the scores of sightings whose rough products are so far above `bar`."""
        return margins * np.float32(_NATS_A_SPREAD) + np.float32(self.score_at_bar)

    def scores(self, products: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
        """Return the log of how well sightings fit, from their products with each row."""
        fit = np.ones(len(products[0]), np.float32)
        for product, offset in zip(products, self.offsets, strict=True):
            fit *= (product + np.float32(offset)).clip(0, 1) + np.float32(_FLOOR)
        return np.log(fit)


class ColourMap(BaseModel):
    """The share of each colour in each part, as a linear function of a unit embedding."""

    subject: Subject
    #: (parts, colours, d) and (parts, colours).
    weights: Floats32
    offsets: Floats32
    #: (parts, colours): the mean and the spread of the shares that it predicts on the site.
    usual: Floats32
    spreads: Floats32
    #: The sum of the parts' standard scores that `_SHORTLISTED` of the site's sightings reach. It
    #: has an axis of colours for each part, whose last place stands for any colour.
    bars: Floats32

    @classmethod
    def learn(cls, subject: Subject, lessons: Sequence[Lesson], sightings: int) -> Self:
        """Fit the map for a site of so many sightings, or raise `ConflictError`."""
        lessons = [lesson for lesson in lessons if len(lesson.vectors)]
        coloured = sum(np.count_nonzero(~np.isnan(lesson.shares[:, 0, 0])) for lesson in lessons)
        if not coloured or coloured < min(_FEWEST, sightings / 2):
            raise ConflictError(
                f"a search by description learns from crops in colour, and needs {_FEWEST}; the "
                f"cameras that answered gave {coloured}"
            )
        vectors = unit(np.concatenate([lesson.vectors for lesson in lessons]))
        shares = np.concatenate([lesson.shares for lesson in lessons], dtype=np.float32)
        # An infrared crop may be of any colour. Read as grey, such crops would fill some searches.
        usual = np.nanmean(shares, axis=0)
        targets = np.nan_to_num(shares - usual).reshape(len(shares), -1)
        mean = vectors.mean(axis=0)
        vectors -= mean
        as_seen = vectors.copy()
        in_colour = ~np.isnan(shares[:, 0, 0])
        cameras = np.arange(len(lessons)).repeat([len(lesson.vectors) for lesson in lessons])
        for values in (vectors, targets):
            values[in_colour] -= _lighting(values[in_colour], cameras[in_colour])
        penalty = _PENALTY * float(np.square(vectors).sum()) / len(vectors) + 1e-6
        weights = _ridge(vectors, targets, penalty)
        predicted = (as_seen @ weights).reshape(shares.shape)
        weights, spreads = weights.T.reshape(*usual.shape, -1), predicted.std(axis=0) + 1e-4
        return cls(
            subject=subject,
            weights=weights,
            offsets=usual - weights @ mean,
            usual=usual,
            spreads=spreads,
            bars=_bars(predicted / spreads),
        )

    def query(self, description: Description) -> ColourQuery:
        description.check_for(self.subject)
        named = [getattr(description, part) for part in PARTS[self.subject]]
        parts = [part for part, colour in enumerate(named) if colour]
        colours = [COLOURS.index(colour) for colour in named if colour]
        weights, offsets, usual, spreads = (
            each[parts, colours] for each in (self.weights, self.offsets, self.usual, self.spreads)
        )
        bar = self.bars[tuple(COLOURS.index(colour) if colour else -1 for colour in named)]
        return ColourQuery(
            weights=weights.astype(np.float16),
            offsets=offsets.tolist(),
            rough=((1 / spreads) @ weights).astype(np.float16),
            bar=float(bar + ((usual - offsets) / spreads).sum()),
            score_at_bar=float(np.log((usual + spreads * bar / len(parts)).clip(0) + _FLOOR).sum()),
        )


def _bars(standard: np.ndarray) -> np.ndarray:
    """Return `ColourMap.bars`, given a sample's (n, parts, colours) standard scores."""
    first, *others = np.pad(standard, [(0, 0), (0, 0), (0, 1)]).swapaxes(0, 1)
    sums = first[:, :, None] + others[0][:, None] if others else first
    return np.quantile(sums, 1 - _SHORTLISTED, axis=0)


def _lighting(values: np.ndarray, cameras: np.ndarray) -> np.ndarray:
    """Return what its camera adds to each row, as far as the camera's rows tell."""
    counts = np.bincount(cameras)
    sums = np.zeros((len(counts), values.shape[1]), np.float32)
    np.add.at(sums, cameras, values - values.mean(axis=0))
    return _LIGHTING * (sums / (counts[:, None] + _HALF_BELIEVED))[cameras]


def _ridge(inputs: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Solve the smaller of the two equal systems: embeddings can be longer than the sample."""
    rows, columns = inputs.shape
    if rows < columns:
        return inputs.T @ np.linalg.solve(inputs @ inputs.T + penalty * np.eye(rows), targets)
    return np.linalg.solve(inputs.T @ inputs + penalty * np.eye(columns), inputs.T @ targets)
