"""`crosscam load`: simulated cameras and operators, so that the dashboards have work to show."""

from typing import Annotated

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._output import JsonOption, print_json, print_table, progress
from crosscam.errors import InputError


@client_command
def load(
    target: Target,
    seconds: Annotated[int, typer.Option(min=1, max=86_400, help="How long to run.")] = 60,
    operators: Annotated[int, typer.Option(min=0, max=256, help="How many search at once.")] = 2,
    rate: Annotated[
        float, typer.Option(min=0.1, max=1e6, help="Sightings a second, over all cameras.")
    ] = 20,
    think: Annotated[
        float, typer.Option(min=0, max=600, help="An operator's pause before a request, seconds.")
    ] = 0.5,
    dimension: Annotated[
        int | None, typer.Option(help="Send embeddings of this length, not crops to embed.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Run on a site that is not simulated.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Store simulated sightings in a running site, and search for them as operators would."""
    from crosscam.monitoring.load import Load, LoadRun

    with target.connect() as client:
        if not (force or client.site().simulated):
            raise InputError("this would store simulated people in a real site; --force allows it")
        run = LoadRun(client, Load(operators, rate, think, dimension=dimension))
        with progress("Seconds", seconds) as advance:
            report = run.run(seconds, done=lambda: bool(advance(0.25)))
    figures = {
        **report.totals,
        "repeated_requests": report.repeated.total(),
        "longest_wait_s": round(report.longest_wait_s, 3),
    }
    if as_json:
        print_json(figures)
    else:
        print_table(["Figure", "Value"], ((k.replace("_", " "), v) for k, v in figures.items()))
