"""The open protocol: half of the targets are in no gallery, and each is asked for in four ways."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import BaseModel

from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import Band, bands, calibration_counts

ROUNDS = 5
#: An absent target should be given up within this many rounds.
GIVEN_UP_BY = 3
WINDOW_S = 600.0
FEWEST_IN_A_BAND = 100


class Way(NamedTuple):
    """Whether a photo comes with its camera and time, and whether the search is narrowed."""

    placed: bool
    narrowed: bool

    def __str__(self) -> str:
        photo = "With camera and time" if self.placed else "A photo alone"
        return f"{photo}, {'narrowed' if self.narrowed else 'whole site'}"


WAYS = tuple(Way(placed, narrowed) for placed in (True, False) for narrowed in (False, True))


@dataclass(frozen=True)
class Question:
    """A row of the queries, asked in one way."""

    query: int
    #: `camera`, `time`, `cameras`, `start` and `end`, as a `Query` takes them.
    settings: dict[str, Any]
    #: The gallery's rows that pass the filters and are true matches; none if the target is absent.
    matches: NDArray[np.int64]


class Shown(NamedTuple):
    """What one round told the operator. `rows` are those of the gallery."""

    rows: NDArray[np.int64]
    probabilities: NDArray[np.float32]
    remaining: float
    likely_remaining: bool


class OpenMetrics(BaseModel):
    """One way of asking. Shares are percentages of the absent targets, or of the present."""

    way: str
    absent: int
    present: int
    #: Absent, and a result of any round is above 0.9, or above 0.99.
    stranger_above_90: float
    stranger_above_99: float
    #: Absent, and "no likely match remains" within `GIVEN_UP_BY` rounds.
    given_up: float
    #: Present, and no true match of the first round reaches 0.1; and one passes 0.9.
    missed: float
    found: float
    #: The first round's results from other cameras.
    results: list[Band]
    #: The chance that a true match remains, after each round.
    remaining: list[list[Band]]


def largest_gap(*groups: Sequence[Band]) -> float | None:
    """Return how far stated and true are apart at most, in the tenths that hold enough to say."""
    full = [band for group in groups for band in group if band.results >= FEWEST_IN_A_BAND]
    return max((abs(band.mean_probability - band.true_share) for band in full), default=None)


def half_absent(dataset: Dataset, seed: int = 0) -> Dataset:
    """Take half of the queries' identities out of the gallery."""
    identities = dataset.queries["identity"].unique().drop_null().sort()
    gone = np.random.default_rng(seed).permutation(len(identities))[: len(identities) // 2]
    absent = pc.is_in(dataset.gallery["identity"], identities.take(gone))
    return replace(dataset, gallery=dataset.gallery.filter(pc.invert(absent)))


def questions(dataset: Dataset, way: Way) -> list[Question]:
    """Return each query whose target has a true match, or is nowhere in the gallery.

    A narrowed search is of one camera and ten minutes, around a true match or else any sighting.
    """
    asked, gallery, found = dataset.query_labels, dataset.gallery_labels, []
    for query in range(len(dataset.queries)):
        matches = dataset.true_matches(query)
        if asked.identity[query] < 0 or (len(dataset.sightings_of(query)) and not len(matches)):
            continue
        settings: dict[str, Any] = {"camera": None, "time": None}
        if way.placed:
            camera = dataset.cameras[asked.camera[query]]
            settings = {"camera": camera, "time": float(asked.time[query])}
        if way.narrowed:
            rng = np.random.default_rng(query)
            row = rng.choice(matches) if len(matches) else rng.integers(len(gallery.time))
            start = float(gallery.time[row]) - WINDOW_S / 2
            end = start + WINDOW_S
            cameras = (dataset.cameras[gallery.camera[row]],)
            settings |= {"cameras": cameras, "start": start, "end": end}
            times = gallery.time[matches]
            there = gallery.camera[matches] == gallery.camera[row]
            matches = matches[there & (start <= times) & (times <= end)]
        found.append(Question(query, settings, matches))
    return found


def judge(
    dataset: Dataset, way: Way, searches: Sequence[tuple[Question, Sequence[Shown]]]
) -> OpenMetrics:
    """Return the metrics of searches that ran for `ROUNDS` rounds, or until nothing was left."""
    strangers, given_up, best, results = [], [], [], []
    remaining: list[list[tuple[float, bool]]] = [[] for _ in range(ROUNDS)]
    for question, rounds in searches:
        first, left = rounds[0], question.matches
        true = np.isin(first.rows, left)
        if len(left):
            best.append(first.probabilities[true].max(initial=0))
        else:
            strangers.append(max(each.probabilities.max(initial=0) for each in rounds))
            given_up.append(not all(each.likely_remaining for each in rounds[:GIVEN_UP_BY]))
        own_camera = dataset.query_labels.camera[question.query]
        elsewhere = dataset.gallery_labels.camera[first.rows] != own_camera
        results.append(calibration_counts(first.probabilities[elsewhere], true[elsewhere]))
        for stated, each in zip(remaining, rounds, strict=False):
            left = np.setdiff1d(left, each.rows)
            stated.append((each.remaining, bool(len(left))))
    return OpenMetrics(
        way=str(way),
        absent=len(strangers),
        present=len(best),
        stranger_above_90=_percent(np.array(strangers) > 0.9),
        stranger_above_99=_percent(np.array(strangers) > 0.99),
        given_up=_percent(np.array(given_up)),
        missed=_percent(np.array(best) < 0.1),
        found=_percent(np.array(best) > 0.9),
        results=bands(np.sum(results, axis=0)),
        remaining=[bands(calibration_counts(*np.transpose(each))) for each in remaining if each],
    )


def _percent(flags: np.ndarray) -> float:
    return 100 * float(flags.sum()) / max(len(flags), 1)
