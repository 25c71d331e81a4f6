"""`crosscam simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._output import JsonOption, print_json
from crosscam.simulation.scenario import HEADING, Hazard, Scenario


def simulate(
    out: Annotated[Path, typer.Option(help="The Parquet file to write.", dir_okay=False)] = Path(
        "simulated.parquet"
    ),
    cameras: Annotated[int, typer.Option(help="Cameras, one at each junction.")] = 20,
    sightings: Annotated[
        int | None, typer.Option(help="Rows in the gallery split; 500 a camera by default.")
    ] = None,
    train: Annotated[
        int | None, typer.Option(help="Rows in the train split; 500 a camera by default.")
    ] = None,
    queries: Annotated[int, typer.Option(help="Rows in the query split.")] = 200,
    hours: Annotated[float, typer.Option(help="Length of the gallery's history.")] = 8.0,
    crops: Annotated[
        bool, typer.Option("--crops", help="Draw crops for a backbone, instead of embeddings.")
    ] = False,
    dimension: Annotated[int, typer.Option(help="Length of the embeddings.")] = 256,
    noise: Annotated[float, typer.Option(help="More makes the embeddings less reliable.")] = 1.0,
    heading: Annotated[float, typer.Option(help="More makes walkers turn less.")] = HEADING,
    hazard: Annotated[
        list[Hazard] | None, typer.Option(help="Add what a live site has. May be repeated.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same table.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Write the labelled sightings of a simulated network of cameras."""
    from cluster.commands._parquet import tracked, write_parquet
    from crosscam.simulation.network import Content, Simulation

    scenario = Scenario(
        cameras=cameras,
        sightings=500 * cameras if sightings is None else sightings,
        hours=hours,
        train_sightings=500 * cameras if train is None else train,
        queries=queries,
        seed=seed,
        dimension=dimension,
        noise=noise,
        heading=heading,
        hazards=frozenset(hazard or ()),
    )
    tables = Simulation(scenario).camera_tables(Content.CROPS if crops else Content.EMBEDDINGS)
    rows = write_parquet(tracked(tables, "Cameras", cameras), out)
    if as_json:
        print_json({"out": out, "cameras": cameras, "sightings": rows})
    else:
        typer.echo(f"Wrote {rows:,} simulated sightings on {cameras} cameras to {out}")
