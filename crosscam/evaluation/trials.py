"""One query of a data set put through the round loop, under stated conditions."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import Outcome, calibration_counts, match_ranks
from crosscam.evaluation.testbed import Testbed, Uploads
from crosscam.search import paper
from crosscam.search.loop import Search
from crosscam.search.strategy import Strategy
from crosscam.site_model import SiteModel

#: A search goes on while results are this likely, so that the calibration counts all such ones.
_UNLIKELY = 0.1
_ROUNDS_WEIGHED = 4
#: Rounds granted at a time, before all the rest. They change the speed and no result.
_STRIDES = (20, 300, 5000)


class Fitting(BaseModel):
    """How a site model is fitted: whether it sees identities, and a part that it leaves out."""

    model_config = ConfigDict(frozen=True)

    labelled: bool = True
    without: str | None = None


class Trial(BaseModel):
    """A strategy, and what it is given besides the query's embedding, camera and time."""

    model_config = ConfigDict(frozen=True)

    label: str
    strategy: Strategy = Strategy()
    #: Three crops for each camera if None.
    budget: int | None = None
    fitting: Fitting = Fitting()
    #: A truthful operator answers on every upload before the next round.
    operator: bool = False
    #: The target time is a true match's, moved by up to this much. None gives no target time.
    blur_s: float | None = None
    #: Rounds are the paper's Eq. 1: a match's place in its camera over that camera's share, which
    #: may be a fraction and is never passed on. OC is told each true match's exact time.
    oracle: bool = False
    #: The strategy's settings are chosen on held-out training identities.
    tuned: bool = False
    #: The setting and its value, if this is one point of a sweep.
    swept: tuple[str, float] | None = None


def run(trial: Trial, testbed: Testbed, dataset: Dataset, query: int) -> Outcome:
    """Search for a query's true matches; with a target time, for the closest one alone."""
    asked, gallery = dataset.query_labels, dataset.gallery_labels
    own, wanted = dataset.sightings_of(query), dataset.true_matches(query)
    search = _start(trial, testbed, dataset, query)
    if (target_time := search.state.query.target_time) is not None:
        distances = np.abs(gallery.time[wanted] - target_time)
        wanted = wanted[distances == distances.min()]
    if trial.operator:
        uploads = Uploads.join(list(answered_rounds(testbed, search, own, wanted)))
    elif trial.strategy.offline_only and target_time is None:
        uploads = testbed.advance(search)
    else:
        uploads = _until_found(testbed, dataset, search, wanted)

    rows = uploads.rows
    found = np.flatnonzero(np.isin(rows, wanted))
    rounds = uploads.rounds[found]
    if trial.oracle:
        rounds = _oracle_rounds(trial, testbed.model, dataset, query, rows, found)
    calibration = calibration_counts(uploads.probabilities, np.isin(rows, own))
    if trial.strategy.split != "bids":
        merged = np.flatnonzero(uploads.scores >= uploads.scores[found].min())
        rows = rows[merged[np.argsort(-uploads.scores[merged], kind="stable")]]
    if target_time is not None:
        return Outcome(rounds[:1], desired_rank=1 + int(np.isin(rows, wanted).argmax()))
    elsewhere = gallery.camera[rows] != asked.camera[query]
    return Outcome(rounds, match_ranks(np.isin(rows, own), elsewhere), calibration=calibration)


def round_bytes(
    trial: Trial, testbed: Testbed, dataset: Dataset, query: int, crop_bytes: float
) -> tuple[float, float]:
    """Return the bytes, both ways, of a query's first round and of a typical later one."""
    search, totals = _start(trial, testbed, dataset, query), []
    for _ in range(_ROUNDS_WEIGHED):
        search.next_round()
        cost = search.state.cost
        totals.append(cost.bytes_down + cost.bytes_up + cost.crops * crop_bytes)
    return totals[0], float(np.diff(totals).mean())


def answered_rounds(
    testbed: Testbed, search: Search, own: NDArray[np.int64], matches: NDArray[np.int64]
) -> Iterator[Uploads]:
    """Yield uploads until all `matches` have come, confirming the rows `own` and no others.

    `Search.advance` stops after any round whose answers matter, so only that one is answered.
    """
    missing, rounds = len(matches), 4
    while missing:
        uploads = testbed.advance(search, rounds, stop_at=own)
        yield uploads
        missing -= int(np.isin(uploads.rows, matches).sum())
        last = uploads.rows[uploads.rounds == uploads.rounds[-1]]
        true = np.isin(last, own)
        search.answer(testbed.refs(last[true]), testbed.refs(last[~true]))
        rounds = 4 * int(uploads.rounds[-1])


def _start(trial: Trial, testbed: Testbed, dataset: Dataset, query: int) -> Search:
    settings: dict[str, object] = {"strategy": trial.strategy}
    if trial.blur_s is not None:
        rng = np.random.default_rng(query)
        exact = dataset.gallery_labels.time[rng.choice(dataset.true_matches(query))]
        blurred = exact + trial.blur_s * rng.uniform(-1, 1)
        settings |= {"target_time": blurred, "tolerance_s": trial.blur_s}
    return testbed.start(query, budget=trial.budget or dataset.budget, **settings)


def _until_found(
    testbed: Testbed, dataset: Dataset, search: Search, matches: NDArray[np.int64]
) -> Uploads:
    """Advance until the uploads hold every match, and all else that the metrics need."""
    query, parts = search.state.query, []
    for rounds in (*_STRIDES, None):
        parts.append(testbed.advance(search, rounds))
        uploads = Uploads.join(parts)
        found = np.isin(uploads.rows, matches)
        if found.sum() < len(matches):
            continue
        if query.strategy.split == "bids":
            if not (uploads.probabilities[-query.budget :] > _UNLIKELY).any():
                break
            continue
        # Merging the scores needs each camera's sightings down to the worst match's score.
        cameras, sizes = dataset.gallery_labels.camera[uploads.rows], dataset.sizes
        done = np.bincount(cameras, minlength=len(sizes)) == sizes
        done[cameras[uploads.scores < uploads.scores[found].min()]] = True
        if done.all():
            break
    return uploads


def _oracle_rounds(
    trial: Trial,
    model: SiteModel | None,
    dataset: Dataset,
    query: int,
    rows: NDArray[np.int64],
    found: NDArray[np.int64],
) -> NDArray[np.int64]:
    """Return Eq. 1 for the uploads `found`: the place in its camera over that camera's share."""
    asked, gallery = dataset.query_labels, dataset.gallery_labels
    cameras, names = gallery.camera[rows], dataset.cameras
    places = np.array([np.count_nonzero(cameras[: at + 1] == cameras[at]) for at in found])
    shares = 1 / len(names)
    if model and trial.strategy.split == "dacm":
        source = names[asked.camera[query]]
        times = [
            _common_time(model, names[gallery.camera[r]], gallery.time[r]) for r in rows[found]
        ]
        delays = np.array(times) - _common_time(model, source, asked.time[query])
        sizes = dict(zip(names, dataset.sizes.tolist(), strict=True))
        logs = paper.log_shares(model, trial.strategy, source, delays, sizes)
        shares = np.exp(logs[np.arange(len(found)), cameras[found]].clip(-100))
    budget = trial.budget or dataset.budget
    rounds = places / (shares * budget) - 1e-9
    if trial.strategy.split == "dacm":
        # A starved camera is served at the latest when all others have sent everything.
        rounds = np.minimum(
            rounds, (len(dataset.gallery) - dataset.sizes[cameras[found]] + places) / budget
        )
    return np.ceil(rounds).astype(np.int64)


def _common_time(model: SiteModel, camera: str, time: float) -> float:
    movement = model.movement
    return float(movement.correct(model.number(camera), np.array(time))) if movement else time
