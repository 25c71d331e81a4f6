"""`crosscam evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands._output import JsonOption, note, print_json, progress
from cluster.commands._site import ModelsOption
from crosscam.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from crosscam.evaluation.study import Report
    from crosscam.evaluation.trials import Trial

_MOST_JOBS = 4


class Protocol(StrEnum):
    LIVE = "live"
    OPEN = "open"


def evaluate(
    data: Annotated[
        list[Path], typer.Argument(help="Tables with identity and split, or data sets' folders.")
    ],
    strategy: Annotated[
        list[str] | None, typer.Option(help="Run only this strategy. May be repeated.")
    ] = None,
    protocol: Annotated[
        list[Protocol] | None, typer.Option(help="Run only this protocol. May be repeated.")
    ] = None,
    seeds: Annotated[
        int, typer.Option(min=1, max=100, help="Repeat live fits and ablations with so many seeds.")
    ] = 1,
    ablation: Annotated[
        bool, typer.Option("--ablation", help="Run the default less each of its parts.")
    ] = False,
    part: Annotated[
        list[str] | None, typer.Option(help="Leave out only this part. May be repeated.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(help="Vary alpha, beta, gamma0, gamma1 or budget: `alpha=0.1,1,10`."),
    ] = None,
    budget: Annotated[
        int | None, typer.Option(min=1, help="Crops in a round; 3 for each camera by default.")
    ] = None,
    queries: Annotated[
        int | None, typer.Option(min=1, help="Run only this many queries, chosen at random.")
    ] = None,
    plots: Annotated[Path | None, typer.Option(help="A folder for plots.", file_okay=False)] = None,
    backbone: Annotated[
        str | None, typer.Option(help="Embed the images with this backbone, such as 0277.")
    ] = None,
    models: ModelsOption = None,
    zone: Annotated[str, typer.Option(help="For times that name no zone.")] = "UTC",
    jobs: Annotated[
        int | None, typer.Option(min=1, max=256, help="Processes; one a core, up to 4, by default.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run the live and open protocols, and every strategy fitted on the train split.

    A table with neither embeddings nor images gets the held-out likelihood of movement alone.
    """
    from cluster.commands._reports import print_report
    from cluster.commands._tables import embedded
    from cluster.placement import machine_size
    from crosscam.evaluation import plans
    from crosscam.evaluation.ablation import ablation_trials, effects
    from crosscam.evaluation.study import Report
    from crosscam.records.tables import read_table

    if ablation and (strategy or sweep):
        raise InputError("--ablation goes with neither --strategy nor --sweep")
    if part and not ablation:
        raise InputError("--part goes with --ablation")
    if protocol and (ablation or strategy or sweep):
        raise InputError("--protocol goes with none of --strategy, --sweep and --ablation")
    opened = Protocol.OPEN in protocol if protocol else not (ablation or strategy or sweep)
    if protocol:
        trials = [plans.live()] * (Protocol.LIVE in protocol)
    elif sweep:
        trials = [trial for text in sweep for trial in plans.sweep(text, strategy or ())]
    elif ablation:
        trials = ablation_trials(part or (), seeds)
    else:
        trials = plans.only(strategy) if strategy else plans.comparison()
    if plans.live() in trials:
        trials += map(plans.live, range(1, seeds))
    trials = [trial.model_copy(update={"budget": trial.budget or budget}) for trial in trials]
    jobs = jobs or min(machine_size()[0], _MOST_JOBS)

    reports = []
    for path in data:
        table = read_table(path, zone=zone, images=True)
        searchable = backbone or {"embedding", "image"}.intersection(table.column_names)
        if searchable:
            table = embedded(table, path, backbone, models)
            report = _search_report(path, table, trials, opened, budget, queries, jobs, plots)
        else:
            note(f"{path} has no embeddings, so only movement is evaluated")
            report = Report(data=str(path), cameras=len(table["camera"].unique()))
        if ablation:
            report.ablation = effects([(each.trial, each.metrics) for each in report.results])
        if (ablation and not part) or not searchable:
            from crosscam.evaluation.movement import TrueRoutes, next_visits

            report.movement = TrueRoutes(table).any_visit()
            report.next_visit = next_visits(table, seeds)
        reports.append(report)
        if not as_json:
            print_report(report)
    if as_json:
        print_json(reports[0] if len(reports) == 1 else reports)


def _search_report(
    path: Path,
    table: "pa.Table",
    trials: "list[Trial]",
    opened: bool,
    budget: int | None,
    queries: int | None,
    jobs: int,
    plots: Path | None,
) -> "Report":
    from crosscam.evaluation.dataset import Dataset
    from crosscam.evaluation.study import open_study, study

    dataset = Dataset.of(table)
    dataset = dataset.with_queries(queries) if queries else dataset
    if plots:
        plots.mkdir(parents=True, exist_ok=True)
    note(f"{path}: fitting, then {len(trials)} runs of {len(dataset.queries):,} queries")
    with progress("Runs", len(trials)) as advance:
        report, model = study(str(path), dataset, trials, jobs, advance)
    if opened:
        note(f"{path}: the open protocol")
        try:
            report.open = open_study(dataset, budget or dataset.budget, jobs)
        except InputError as error:
            report.notes.append(f"The open protocol did not run: {error}")
    if plots:
        from crosscam.evaluation.plots import draw_all

        for drawn in draw_all(report, dataset, model, plots / path.resolve().stem):
            note(f"Drew {drawn}")
    return report
