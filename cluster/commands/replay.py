"""`crosscam replay`."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._output import JsonOption, print_json
from cluster.commands._site import ModelsOption
from crosscam.errors import InputError


def replay(
    model: Annotated[Path, typer.Option(help="A site model, from `crosscam fit`.")],
    gallery: Annotated[Path, typer.Option(help="The sightings to search.")],
    queries: Annotated[Path, typer.Option(help="The sightings to search for.")],
    out: Annotated[Path, typer.Option(help="The Parquet file to write.", dir_okay=False)],
    strategy: Annotated[
        str, typer.Option(help="A name, and any settings: `appearance`, `oc+oe,alpha=1,gamma0=1`.")
    ] = "default",
    budget: Annotated[
        int | None, typer.Option(min=1, help="Crops in a round; 3 for each camera by default.")
    ] = None,
    backbone: Annotated[
        str | None, typer.Option(help="Embed the tables' images with this backbone, such as 0277.")
    ] = None,
    models: ModelsOption = None,
    zone: Annotated[str, typer.Option(help="For times that name no zone.")] = "UTC",
    as_json: JsonOption = False,
) -> None:
    """Run each query until the gallery is exhausted, without labels, and write the uploads.

    Of a table that has both gallery and query splits, each option takes its own.
    """
    import pyarrow as pa
    from pydantic import ValidationError

    from cluster.commands._parquet import tracked, write_parquet
    from cluster.commands._tables import embedded
    from crosscam.client.wire import describe_faults
    from crosscam.evaluation.dataset import split_of
    from crosscam.evaluation.replay import replay
    from crosscam.records.provenance import backbone_of
    from crosscam.records.tables import read_table
    from crosscam.search.strategy import Strategy
    from crosscam.site_model import SiteModel

    name, *settings = strategy.split(",")
    try:
        chosen = Strategy.model_validate(
            {"name": name} | dict(setting.partition("=")[::2] for setting in settings)
        )
    except ValidationError as error:
        raise InputError(f"--strategy {describe_faults(error.errors())}") from None
    site_model = SiteModel.load(model)

    def read(path: Path, split: str) -> pa.Table:
        table = read_table(path, zone=zone, images=backbone is not None)
        if "split" in table.column_names and {"query", "gallery"}.issubset(
            table["split"].unique().to_pylist()
        ):
            table = split_of(table, split)
        table = embedded(table, path, backbone, models)
        stated, fitted = backbone_of(table), site_model.fingerprint
        if stated and fitted and stated != fitted:
            raise InputError(f"{path} was embedded by {stated}, but {model} is for {fitted}")
        return table

    searched, asked = read(gallery, "gallery"), read(queries, "query")
    uploads = replay(site_model, searched, asked, chosen, budget)
    rows = write_parquet(tracked(uploads, "Queries", len(asked)), out)
    if as_json:
        print_json({"out": out, "queries": len(asked), "uploads": rows})
    else:
        typer.echo(f"Wrote {rows:,} uploads for {len(asked):,} queries to {out}")
