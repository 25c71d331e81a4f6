"""`crosscam fit`: learn how objects look and move on a site."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._models import describe_check, describe_model
from cluster.commands._output import JsonOption, note, print_json, print_table
from cluster.commands._requests import build
from cluster.commands._site import ModelsOption
from cluster.commands.status import local_time
from crosscam.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from crosscam.client.site_models import ModelInfo

_LINKS_SHOWN = 20


@client_command
def fit(
    target: Target,
    table: Annotated[
        Path | None,
        typer.Argument(help="Sightings, or a data set's folder. Without it, a running site's own."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Where to write TABLE's model.")] = None,
    labels: Annotated[bool, typer.Option(help="Use TABLE's identity column, if any.")] = True,
    backbone: Annotated[
        str | None, typer.Option(help="Embed TABLE's images with this backbone, such as 0277.")
    ] = None,
    models: ModelsOption = None,
    zone: Annotated[str, typer.Option(help="For TABLE's times that name no zone.")] = "UTC",
    load: Annotated[
        Path | None,
        typer.Option(help="Fit nothing: put this model to use, and pause self-fitting."),
    ] = None,
    sample: Annotated[
        int, typer.Option(help="The most sightings to draw from a running site.")
    ] = 50_000,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn a site model from a table, or from a running site, which uses it if it is better.

    Of a table with a split column, only the train rows are used.
    """
    from crosscam.client.site_models import FitRequest

    if (table is None) != (out is None) or (table and load):
        raise InputError("give TABLE with --out, or --load, or neither to fit a running site")
    if table and out:
        if not out.parent.is_dir() or out.is_dir():
            raise InputError(f"--out {out} must be a file in a folder that exists")
        info = _fit_table(_read(table, zone, labels, backbone, models), out, seed)
        outcome = f"is in {out}"
    else:
        with target.connect() as client:
            zone, outcome = client.site().zone, f"is in use at {client.url}"
            if load:
                info = client.load_model(load.read_bytes())
                note("The site fits no model by itself until `crosscam model resume`.")
            else:
                note("Sampling the galleries and fitting...")
                reply = client.fit(build(FitRequest, sample=sample, seed=seed))
                info = reply.model
                note(f"Operators' confirmations used: {reply.confirmations:,}")
                if reply.missing:
                    note(f"Left out, for they did not answer: {', '.join(reply.missing)}")
                if reply.outcome != "accepted":
                    note(f"The new model was declined. {reply.reason}")
                    note(describe_check(reply.check))
                    outcome = f"stays in use at {client.url}"
    if as_json:
        print_json(info)
    else:
        _print(info, outcome, zone)


def _read(
    path: Path, zone: str, labels: bool, backbone: str | None, models: Path | None
) -> "pa.Table":
    from cluster.commands._tables import embedded
    from crosscam.evaluation.dataset import split_of
    from crosscam.records.tables import read_table

    table = read_table(path, zone=zone, images=backbone is not None)
    if "split" in table.column_names and table["split"].null_count < len(table):
        table = split_of(table, "train")
        if not len(table):
            raise InputError(f"{path} has a split column, but no train rows to fit on")
    if not labels:
        table = table.select([name for name in table.column_names if name != "identity"])
    return embedded(table, path, backbone, models)


def _fit_table(table: "pa.Table", out: Path, seed: int) -> "ModelInfo":
    note(f"Fitting on {len(table):,} sightings")
    from crosscam.cloud.models.info import model_info
    from crosscam.fitting.fit import fit
    from crosscam.records.provenance import backbone_of

    model = fit(table, fingerprint=backbone_of(table), seed=seed, progress=note)
    model.save(out)
    return model_info(model)


def _print(info: "ModelInfo", outcome: str, zone: str) -> None:
    print(f"Site model {info.version} {outcome}. {describe_model(info)}")
    print(describe_check(info.check))
    if info.check and not info.check.passed:
        print(info.check.reason)
    if links := info.links[:_LINKS_SHOWN]:
        print(f"\nThe {len(links)} strongest of {len(info.links):,} links between cameras:")
        print_table(
            ["from", "to", "share", "usual delay"],
            ([k.source, k.target, f"{k.share:.0%}", f"{k.delay_s:+,.0f} s"] for k in links),
        )
    else:
        print("It found no movement between cameras.")
    print("\nClocks that look wrong:" if info.clocks else "\nNo clock looks wrong.")
    for clock in info.clocks:
        offset = f"{abs(clock.offset_s):,.0f} s {'ahead' if clock.offset_s > 0 else 'behind'}"
        since = f"jumped {offset} at {local_time(clock.since, zone)}"
        print(f"  {clock.camera} {since if clock.since else f'is {offset}'}")
