"""An evaluation: fit the models, tune the baselines, and run every trial."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from crosscam.errors import InputError
from crosscam.evaluation import plans
from crosscam.evaluation.ablation import Effect
from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.metrics import Metrics, NextVisit, Outcome, summarise
from crosscam.evaluation.open_world import WAYS, OpenMetrics, half_absent
from crosscam.evaluation.trials import LIVE, UNSTATED, Fitting, Trial
from crosscam.evaluation.workers import Submit, Worker, workers
from crosscam.site_model import SiteModel

#: The size of a crop, where the table has no images.
CROP_BYTES = 3000
_QUERIES_A_TASK = 200
_QUERIES_WEIGHED = 10


class Result(BaseModel):
    """A trial, with the settings that tuning chose, and how it went."""

    trial: Trial
    metrics: Metrics
    #: Bytes both ways until a true match has come: a first round's, and mTN - 1 later rounds'.
    #: Those are measured on a few queries, with each camera as a host of its own.
    bytes_sent: float


class Report(BaseModel):
    """What `crosscam evaluate` prints for one data set."""

    data: str
    cameras: int
    gallery: int = 0
    budget: int = 0
    queries: int = 0
    #: Queries left out for having no true match.
    skipped: int = 0
    results: list[Result] = []
    #: The open protocol, for each way of asking.
    open: list[OpenMetrics] = []
    #: Each row of an ablation, over its seeds.
    ablation: list[Effect] = []
    #: What could not be run, and why.
    notes: list[str] = []
    #: Each estimate's mean log density of held-out objects' other cameras and delays, in nats.
    movement: dict[str, float] = {}
    next_visit: dict[str, NextVisit] = {}


def evaluate(
    table: pa.Table,
    strategies: Sequence[str] = (),
    *,
    open_world: bool = False,
    budget: int | None = None,
    queries: int | None = None,
    jobs: int = 1,
) -> Report:
    """Measure searches of a table with `embedding`, `identity` and `split` columns.

    Args:
        strategies: The names of those to fit on the train split and compare. With none, the
            default runs under the live protocol.
        open_world: Whether to add the open protocol, in which half of the targets are absent.
        budget: Crops in a round; three for each camera by default.
        queries: Run only this many, chosen at random.
        jobs: Processes to use.
    """
    if "embedding" not in table.column_names or table["embedding"].null_count:
        raise InputError("evaluation needs an embedding in every row")
    dataset = Dataset.of(table)
    dataset = dataset.with_queries(queries) if queries else dataset
    trials = plans.only(strategies) if strategies else [plans.live()]
    trials = [trial.model_copy(update={"budget": budget}) for trial in trials]
    report, _ = study("table", dataset, trials, jobs)
    if open_world:
        report.open = open_study(dataset, budget or dataset.budget, jobs)
    return report


def needs_model(trial: Trial) -> bool:
    return trial.strategy.order not in ("cosine", "time") or trial.strategy.splits_by_movement


def study(
    name: str,
    dataset: Dataset,
    trials: Sequence[Trial],
    jobs: int = 1,
    advance: Callable[[float], None] = lambda amount: None,
) -> tuple[Report, SiteModel | None]:
    """Return the report, and its main model. Each trial calls `advance` by 1."""
    queries = dataset.answerable()
    fittings = {trial.fitting for trial in trials if needs_model(trial)}
    if not len(dataset.train) and not all(fitting.live for fitting in fittings):
        raise InputError(
            "no row has the split 'train', so only the live and open protocols, appearance, "
            "pattern-c and pattern-ce can run"
        )
    crop_bytes = CROP_BYTES
    if "image" in dataset.gallery.column_names:
        crop_bytes = pc.mean(pc.binary_length(dataset.gallery["image"])).as_py() or CROP_BYTES

    with workers(dataset.without_images(), jobs) as submit:
        fitting = {kind: submit(Worker.fit, kind) for kind in fittings}
        trials = _tuned(trials, submit)
        models, notes = {}, list[str]()
        for kind, future in fitting.items():
            if kind.live and isinstance(error := future.exception(), InputError):
                notes = [f"The live protocol did not run: {error}"]
                trials = [trial for trial in trials if trial.fitting != kind]
            else:
                models[kind] = future.result()
        outcomes = _outcomes(trials, models, queries, submit, advance)
        few = queries[:: -(-len(queries) // _QUERIES_WEIGHED)]
        weighing = [submit(Worker.weigh, t, models.get(t.fitting), few, crop_bytes) for t in trials]
        results = []
        for trial, weighed in zip(trials, weighing, strict=True):
            metrics = summarise(outcomes[trial], trial.budget or dataset.budget)
            first, later = weighed.result()
            sent = first + (metrics.mTN - 1) * later
            results.append(Result(trial=trial, metrics=metrics, bytes_sent=sent))
    model = models.get(Fitting()) or models.get(LIVE) or models.get(UNSTATED)
    report = Report(
        data=name,
        cameras=len(dataset.cameras),
        gallery=len(dataset.gallery),
        budget=next((t.budget for t in trials if t.budget and not t.swept), dataset.budget),
        queries=len(queries),
        skipped=len(dataset.queries) - len(queries),
        results=results,
        notes=notes,
    )
    return report, model


def open_study(dataset: Dataset, budget: int, jobs: int = 1) -> list[OpenMetrics]:
    """Run the open protocol. Raises `InputError` if half of the gallery cannot calibrate."""
    with workers(half_absent(dataset.without_images()), jobs) as submit:
        model = submit(Worker.fit, LIVE).result()
        if not model.calibrated:
            raise InputError("too few objects are left in the gallery to calibrate on")
        asking = [submit(Worker.ask, way, model, budget) for way in WAYS]
        return [future.result() for future in asking]


def _outcomes(
    trials: Sequence[Trial],
    models: Mapping[Fitting, SiteModel],
    queries: Sequence[int],
    submit: Submit,
    advance: Callable[[float], None],
) -> dict[Trial, list[Outcome]]:
    outcomes: dict[Trial, list[Outcome]] = {trial: [] for trial in trials}
    groups = defaultdict(list)
    for trial in outcomes:
        groups[trial.as_run()].append(trial)
    pending = [
        (
            group,
            submit(Worker.run, group, models.get(run.fitting), queries[at : at + _QUERIES_A_TASK]),
        )
        for run, group in groups.items()
        for at in range(0, len(queries), _QUERIES_A_TASK)
    ]
    for group, task in pending:
        for trial, done in zip(group, zip(*task.result(), strict=True), strict=True):
            outcomes[trial] += done
            advance(len(done) / len(queries))
    return outcomes


def _tuned(trials: Sequence[Trial], submit: Submit) -> list[Trial]:
    if not any(trial.tuned for trial in trials):
        return list(trials)
    model = submit(Worker.fit, Fitting(), True).result()
    tuning = {trial: submit(Worker.tune, trial, model) for trial in trials if trial.tuned}
    return [tuning[trial].result() if trial.tuned else trial for trial in trials]
