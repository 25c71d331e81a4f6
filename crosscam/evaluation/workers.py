"""The steps of an evaluation, and processes that run them side by side."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from multiprocessing import get_context
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from crosscam.evaluation import tuning
from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import Metrics, Outcome, summarise
from crosscam.evaluation.open_world import OpenMetrics, Way, judge, questions
from crosscam.evaluation.runner import Runner
from crosscam.evaluation.trials import Fitting, Trial
from crosscam.site_model import SiteModel

#: Baselines are tuned on as many queries as are evaluated, but from 100 to this many.
TUNING_QUERIES = 300

Submit = Callable[..., Future]


class Worker:
    """A data set, and the cameras that one process has built from it."""

    def __init__(self, dataset: Dataset):
        self._dataset = dataset

    def fit(self, fitting: Fitting, held_out: bool = False) -> SiteModel:
        from crosscam.fitting.fit import fit

        dataset = self._held_out if held_out else self._dataset
        rows = dataset.gallery if fitting.live else dataset.train
        without: list[Any] = [fitting.without] if fitting.without else []
        rows = rows if fitting.labelled else rows.drop_columns("identity")
        return fit(
            rows,
            without=without,
            two_cameras=fitting.two_cameras,
            probabilities=fitting.probabilities and not held_out,
            seed=fitting.seed,
        )

    def ask(self, way: Way, model: SiteModel, budget: int) -> OpenMetrics:
        """Run every query in one way of the open protocol."""
        runner = self._runner
        runner.testbed.use(model)
        asked = questions(self._dataset, way)
        return judge(self._dataset, way, [(each, runner.shown(each, budget)) for each in asked])

    def tune(self, trial: Trial, model: SiteModel) -> Trial:
        """Choose settings on the training identities that `model` was not fitted on."""
        runner = self._tuner
        queries = runner.dataset.answerable()
        runner.testbed.use(model)
        uploads = lru_cache(len(queries))(runner.uploads)

        def measure(tried: Trial) -> Metrics:
            outcomes = [runner.outcome(tried, q, uploads(tried.as_run(), q)) for q in queries]
            return summarise(outcomes, trial.budget or runner.dataset.budget)

        return tuning.tune(trial, measure)

    def run(
        self, trials: Sequence[Trial], model: SiteModel | None, queries: Sequence[int]
    ) -> list[list[Outcome]]:
        """Return each query's outcome in each of some trials that have the same `as_run`."""
        runner, outcomes = self._runner, []
        runner.testbed.use(model)
        for query in queries:
            uploads = runner.uploads(trials[0], query)
            outcomes.append([runner.outcome(trial, query, uploads) for trial in trials])
        return outcomes

    def weigh(
        self, trial: Trial, model: SiteModel | None, queries: Sequence[int], crop_bytes: float
    ) -> list[float]:
        """Return the mean bytes of a first round and of a later one."""
        self._network.testbed.use(model)
        weights = [self._network.round_bytes(trial, query, crop_bytes) for query in queries]
        return np.mean(weights, axis=0).tolist()

    @cached_property
    def _held_out(self) -> Dataset:
        return self._dataset.held_out(min(max(len(self._dataset.queries), 100), TUNING_QUERIES))

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self._dataset)

    @cached_property
    def _network(self) -> Runner:
        return Runner(self._dataset, networked=True)

    @cached_property
    def _tuner(self) -> Runner:
        return Runner(self._held_out)


@contextmanager
def workers(dataset: Dataset, jobs: int) -> Iterator[Submit]:
    """Yield a function that takes a method of `Worker` and its arguments, and returns a future."""
    pool: Executor
    if jobs == 1:
        pool, call = ThreadPoolExecutor(1), partial(_call, Worker(dataset))
    else:
        pool, call = (
            ProcessPoolExecutor(jobs, get_context("spawn"), _begin, (dataset,)),
            partial(_call, None),
        )
    try:
        yield partial(pool.submit, call)
    finally:
        pool.shutdown(cancel_futures=True)


#: In a process of the pool, its own worker.
_worker: Worker


def _begin(dataset: Dataset) -> None:
    global _worker
    _worker = Worker(dataset)
    threadpool_limits(1)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"


def _call(worker: Worker | None, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(worker or _worker, *arguments)
