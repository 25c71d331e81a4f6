"""One query of a data set put through the round loop, under a trial's conditions."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import Outcome, calibration_counts, match_ranks
from crosscam.evaluation.open_world import ROUNDS, Question, Shown
from crosscam.evaluation.oracle import oracle_rounds
from crosscam.evaluation.testbed import Testbed, Uploads
from crosscam.evaluation.trials import Trial
from crosscam.search.loop import Search
from crosscam.site_model import SiteModel

#: A search goes on while results are this likely, so that the calibration counts all such ones.
_UNLIKELY = 0.1
_ROUNDS_WEIGHED = 4
#: Rounds granted at a time, before all the rest. They change the speed and no result.
_STRIDES = (20, 300, 5000)


class Runner:
    """A data set's cameras. With `networked`, each is a host whose messages are counted."""

    def __init__(self, dataset: Dataset, model: SiteModel | None = None, networked: bool = False):
        self.dataset = dataset
        self.testbed = Testbed(dataset.gallery, dataset.queries, model, networked)

    def start(self, trial: Trial, query: int) -> Search:
        settings = {}
        if trial.blur_s is not None:
            settings = {
                "target_time": self._target_time(trial.blur_s, query),
                "tolerance_s": trial.blur_s,
            }
        budget = trial.budget or self.dataset.budget
        return self.testbed.start(query, strategy=trial.strategy, budget=budget, **settings)

    def uploads(self, trial: Trial, query: int) -> Uploads:
        """Search until the uploads hold all that `outcome` needs."""
        search, wanted = self.start(trial.as_run(), query), self._wanted(trial, query)
        if trial.operator:
            return Uploads.join(list(self.answered(search, query, wanted)))
        if trial.strategy.offline_only and trial.blur_s is None:
            return self.testbed.advance(search)
        parts = []
        for rounds in (*_STRIDES, None):
            parts.append(self.testbed.advance(search, rounds))
            if self._suffice(uploads := Uploads.join(parts), search, wanted):
                break
        return uploads

    def outcome(self, trial: Trial, query: int, uploads: Uploads | None = None) -> Outcome:
        """Judge a query's uploads, which may be those of any trial with the same `as_run`."""
        dataset, uploads = self.dataset, uploads or self.uploads(trial, query)
        own, wanted = dataset.sightings_of(query), self._wanted(trial, query)
        rows = uploads.rows
        found = np.flatnonzero(np.isin(rows, wanted))
        rounds = uploads.rounds[found]
        if trial.oracle:
            rounds = oracle_rounds(trial, self.testbed.model, dataset, query, rows, found)
        if trial.strategy.splits_beforehand:
            merged = np.flatnonzero(uploads.scores >= uploads.scores[found].min())
            rows = rows[merged[np.argsort(-uploads.scores[merged], kind="stable")]]
        if trial.blur_s is not None:
            return Outcome(rounds[:1], desired_rank=1 + int(np.isin(rows, wanted).argmax()))
        same = np.isin(rows, own)
        elsewhere = dataset.gallery_labels.camera[rows] != dataset.query_labels.camera[query]
        calibration = None
        if not np.isnan(uploads.probabilities[0]):
            calibration = calibration_counts(uploads.probabilities[elsewhere], same[elsewhere])
        return Outcome(rounds, match_ranks(same, elsewhere), calibration=calibration)

    def answered(self, search: Search, query: int, wanted: NDArray[np.int64]) -> Iterator[Uploads]:
        """Yield uploads until the rows `wanted` have come, while an operator answers truthfully.

        `Search.advance` stops after any round whose answers matter, so only that one is answered.
        """
        testbed, own = self.testbed, self.dataset.sightings_of(query)
        missing, rounds = len(wanted), 1
        while missing:
            yield (uploads := testbed.advance(search, rounds, stop_at=own))
            missing -= int(np.isin(uploads.rows, wanted).sum())
            last = uploads.rows[uploads.rounds == uploads.rounds[-1]]
            rounds = 1 if self.answer(search, query, last) else 8 * int(uploads.rounds[-1])

    def answer(self, search: Search, query: int, rows: NDArray[np.int64]) -> bool:
        """Confirm those of the uploaded rows that show the target, if any, and reject the rest."""
        true = np.isin(rows, self.dataset.sightings_of(query))
        search.answer(self.testbed.refs(rows[true]), self.testbed.refs(rows[~true]))
        return bool(true.any())

    def shown(self, question: Question, budget: int) -> list[Shown]:
        """Return what each round of a search under the open protocol tells the operator."""
        search, rounds = self.testbed.start(question.query, budget=budget, **question.settings), []
        for _ in range(ROUNDS):
            done = search.next_round()
            rows = self.testbed.rows([match.crop for match in done.matches])
            chances = np.array([match.probability for match in done.matches], np.float32)
            rounds.append(Shown(rows, chances, done.remaining or 0, bool(done.likely_remaining)))
            if done.exhausted:
                break
        return rounds

    def round_bytes(self, trial: Trial, query: int, crop_bytes: float) -> tuple[float, float]:
        """Return the bytes, both ways, of a query's first round and of a typical later one."""
        search, totals = self.start(trial, query), []
        for _ in range(_ROUNDS_WEIGHED):
            search.next_round()
            cost = search.state.cost
            totals.append(cost.bytes_down + cost.bytes_up + cost.crops * crop_bytes)
        return totals[0], float(np.diff(totals).mean())

    def _target_time(self, blur_s: float, query: int) -> float:
        rng = np.random.default_rng(query)
        exact = self.dataset.gallery_labels.time[rng.choice(self.dataset.true_matches(query))]
        return exact + blur_s * rng.uniform(-1, 1)

    def _wanted(self, trial: Trial, query: int) -> NDArray[np.int64]:
        """Return the query's true matches; with a target time, only the closest."""
        matches = self.dataset.true_matches(query)
        if trial.blur_s is None:
            return matches
        times = self.dataset.gallery_labels.time[matches]
        distances = np.abs(times - self._target_time(trial.blur_s, query))
        return matches[distances == distances.min()]

    def _suffice(self, uploads: Uploads, search: Search, wanted: NDArray[np.int64]) -> bool:
        query, found = search.state.query, np.isin(uploads.rows, wanted)
        if found.sum() < len(wanted):
            return False
        if not query.strategy.splits_beforehand:
            return not (uploads.probabilities[-query.budget :] > _UNLIKELY).any()
        # Merging the scores needs each camera's sightings down to the worst match's score.
        cameras, sizes = self.dataset.gallery_labels.camera[uploads.rows], self.dataset.sizes
        done = np.bincount(cameras, minlength=len(sizes)) == sizes
        done[cameras[uploads.scores < uploads.scores[found].min()]] = True
        return bool(done.all())
