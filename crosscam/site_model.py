"""The site model: what `fit` learns, in a form that needs only numpy to use."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError, model_validator

from crosscam.arrays import Floats32
from crosscam.errors import InputError, TooLargeError
from crosscam.gallery.appearance import Appearance, CameraAppearance
from crosscam.movement.model import Movement, Table

#: What a score is based on: a photo alone, a photo with its place and time, and either of them
#: together with the likely matches found so far.
Stage = Literal["photo", "placed", "photo-trail", "placed-trail"]
STAGES: tuple[Stage, ...] = get_args(Stage)

#: What the score weighs; `crosscam.search.scoring.odds` computes them.
FEATURES = (
    "likeness",  # the cosine of looks, of the sighting and of its visit
    "unlikeness",  # (likeness - 1) cubed, which lets the weight of likeness level off
    "movement",  # the log of the movement prior
    "visit size",  # its log
    "commonness",
    "same camera",  # the share of the probe that was seen by the sighting's camera
    "probe commonness",
    "support",
    "sureness",
    "constant",
)

MAX_BYTES = 1 << 30


class Link(NamedTuple):
    """Objects seen at `source` are often seen at `target`, most often `delay_s` later."""

    source: str
    target: str
    share: float
    delay_s: float


class ClockFault(BaseModel):
    """A camera's clock seems ahead by `offset_s`; or, with `since`, to have jumped by it then."""

    camera: str
    offset_s: float
    #: UTC seconds on the camera's own clock.
    since: float | None = None


class Odds(NamedTuple):
    """Weights for the features of `crosscam.search.planning.chances`, for one way of asking."""

    #: That the target is among the sightings that pass the filters.
    presence: Floats32
    #: Given that: that a result shows the target, and that one which does is yet to come.
    match: Floats32
    remaining: Floats32


class Calibration(BaseModel):
    """The odds for a photo with its place and time and for one without: whole, then narrowed."""

    placed: tuple[Odds, Odds]
    photo: tuple[Odds, Odds]
    #: Added to the log-odds of presence for a stored sighting, whose own visit is no news.
    stored: float

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        for odds in (*self.placed, *self.photo):
            if [each.shape for each in odds] != [(11,), (10,), (8,)]:
                raise ValueError("its odds do not fit their features")
        return self


class Check(BaseModel):
    """How well a new model found objects that were held out of its fit, beside its rivals.

    Each figure is a mean average precision, from 0 to 1.
    """

    passed: bool
    reason: str
    objects: int
    score: float
    appearance: float
    current: float | None = None


class SiteModel(BaseModel):
    """How a site's objects look and move, and how to turn that evidence into probabilities."""

    format: Literal[1] = 1
    #: The backbone that it belongs to, where the table that it was fitted on said so.
    fingerprint: str | None = None
    cameras: tuple[str, ...]
    #: How many sightings it was fitted on, in all and by camera, and whether they had identities.
    sightings: int
    counts: dict[str, int] = {}
    labelled: bool
    appearance: Appearance
    #: None where the sightings showed no movement between cameras.
    movement: Movement | None
    #: For each stage, a weight for each of `FEATURES`.
    weights: dict[Stage, Floats32]
    #: Added to the log of the movement prior, it gives the log-odds that a sighting shows the
    #: target although nothing in the crop says so.
    unrecognisable: float = -100.0
    #: The share of the movement prior that each estimate earned on held-out objects.
    mixture: dict[str, float] = {}
    clocks: list[ClockFault] = []
    #: None where there were too few objects to calibrate on.
    calibration: Calibration | None = None
    check: Check | None = None

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        count, appearance = len(self.cameras), self.appearance
        if (
            appearance.projection.shape != (self.dimension, *appearance.variances.shape)
            or appearance.means.shape != (count + 1, self.dimension)
            or (self.movement and self.movement.count != count)
            or [w.shape for w in self.weights.values()] != [(len(FEATURES),)] * len(STAGES)
        ):
            raise ValueError("its parts do not fit each other")
        return self

    @property
    def dimension(self) -> int:
        return len(self.appearance.projection)

    @property
    def calibrated(self) -> bool:
        """Whether searches with it state probabilities."""
        return self.calibration is not None

    @cached_property
    def version(self) -> str:
        """A short hash of the content."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.cameras)}

    def number(self, camera: str | None) -> int:
        """Return a camera's place in the tables; all unknown cameras share the last."""
        return self._numbers.get(camera or "", len(self.cameras))

    def numbers(self, cameras: Iterable[str]) -> NDArray[np.intp]:
        return np.fromiter(map(self._numbers.get, cameras, repeat(len(self.cameras))), np.intp)

    def appearance_at(self, camera: str | None) -> CameraAppearance:
        return self.appearance.at(self.number(camera))

    def density(
        self, source: str, target: str, delays: np.ndarray, table: Table = "mixture"
    ) -> np.ndarray:
        """Return a movement table's values for two cameras at signed delays in seconds."""
        if not self.movement:
            return np.zeros(len(delays), np.float32)
        row = self.movement.rows(self.number(source), self.number(target))
        return self.movement.values(table, row, self.movement.columns(delays))

    def links(self, most: int = 3) -> list[Link]:
        """Return each camera's `most` strongest links to other cameras, strongest first."""
        if not (movement := self.movement):
            return []
        found = []
        for source, name in enumerate(self.cameras):
            rows = np.arange(len(movement.links))[movement.outgoing(source)]
            rows = rows[movement.targets[rows] != source]
            for row in rows[np.argsort(-movement.shares[rows])[:most]]:
                peak = movement.middles[1 + movement.mixture[row, 1:-1].argmin()]
                target = self.cameras[movement.targets[row]]
                found.append(Link(name, target, float(movement.shares[row]), float(peak)))
        return sorted(found, key=lambda link: -link.share)

    def to_bytes(self) -> bytes:
        """Return the stored form: gzipped JSON."""
        return gzip.compress(self.model_dump_json().encode(), compresslevel=1, mtime=0)

    @classmethod
    def from_bytes(cls, data: bytes) -> "SiteModel":
        try:
            unpacker = zlib.decompressobj(wbits=31)
            text = unpacker.decompress(data, MAX_BYTES)
            if unpacker.unconsumed_tail:
                raise TooLargeError(f"a site model may unpack to {MAX_BYTES >> 20} MiB at most")
            model = cls.model_validate_json(text)
        except (zlib.error, ValidationError, KeyError, TypeError) as error:
            raise InputError(
                "not a site model of format 1, or a damaged one; make one with `crosscam fit`"
            ) from error
        model.__dict__["version"] = hashlib.sha256(text).hexdigest()[:12]
        return model

    def save(self, path: Path | str) -> None:
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: Path | str) -> "SiteModel":
        try:
            return cls.from_bytes(Path(path).read_bytes())
        except (OSError, InputError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
