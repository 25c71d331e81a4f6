"""`crosscam tune`: adapt a backbone to a site's own crops."""

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._output import JsonOption, note, print_json, progress
from cluster.commands._site import ModelsOption
from crosscam.client.tuning_models import MOST_SAMPLED, TuningSample
from crosscam.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from crosscam.backbones import Backbone
    from crosscam.client.client import Client
    from crosscam.tuning.settings import Outcome


@client_command
def tune(
    target: Target,
    out: Annotated[Path, typer.Option(metavar="FILE.tuned", help="Where to write the result.")],
    crops: Annotated[
        Path | None,
        typer.Argument(help="A table or a folder of crops. Without it, a running site's own."),
    ] = None,
    backbone: Annotated[
        str | None,
        typer.Option(help="0277, 0287, vehicle, or a model's file. By default, the site's."),
    ] = None,
    models: ModelsOption = None,
    minutes: Annotated[
        float, typer.Option(min=0, max=100_000, help="The time for the whole run.")
    ] = 20,
    passes: Annotated[
        int, typer.Option(min=1, help="End sooner, after showing each crop about so many times.")
    ] = 60,
    sample: Annotated[
        int, typer.Option(min=1, max=MOST_SAMPLED, help="The most crops to use.")
    ] = TuningSample().limit,
    scale: Annotated[
        float | None,
        typer.Option(min=0.25, max=1, help="Shrink the input. By default, as the time requires."),
    ] = None,
    zone: Annotated[str, typer.Option(help="For CROPS' times that name no zone.")] = "UTC",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    as_json: JsonOption = False,
) -> None:
    """Adapt a backbone to a site, with no labels. If it is interrupted, run it again to resume.

    It changes no site: `crosscam reindex` switches one to the result.
    """
    from crosscam.backbones.tuned import SUFFIX

    if out.suffix.lower() != SUFFIX or not out.parent.is_dir():
        raise InputError(
            f"--out must be a file whose name ends in {SUFFIX}, in a folder that exists"
        )
    if out.exists():
        raise InputError(f"{out} exists already")
    from crosscam.tuning import sources
    from crosscam.tuning.run import Run
    from crosscam.tuning.settings import Settings

    settings = Settings(60 * minutes, passes, scale, seed, sample, say=note, bar=progress)
    run = Run(_original(target, backbone, models), out, settings)
    if run.most_crops < sample:
        note(f"On this machine, the time is enough for {run.most_crops:,} crops")
    if crops:
        outcome = run.tune(sources.read_crops(crops, zone, run.most_crops))
    else:
        with target.connect() as client:
            table = _draw(client, TuningSample(limit=run.most_crops, seed=seed))
            outcome = run.tune(table, partial(sources.still_stored, client))
    if as_json:
        print_json(outcome)
    else:
        _print(outcome, "DIR" if crops or target.url else shlex.quote(str(target.folder.path)))


def _original(target: Target, backbone: str | None, models: Path | None) -> "Backbone":
    from crosscam.backbones import BackboneConfig, load_backbone

    if backbone:
        return load_backbone(BackboneConfig.parse(backbone, models))
    if (target.url and not target.site) or not target.folder.config_file.exists():
        raise InputError("name the backbone to tune with --backbone, or its site with --site")
    return load_backbone(target.folder.load().backbone)


def _draw(client: "Client", request: TuningSample) -> "pa.Table":
    from crosscam.tuning.sources import with_crops

    drawn = client.tuning_sample(request)
    with progress("Drawing crops", len(drawn)) as advance:
        table = with_crops(client, drawn, advance)
    note(
        f"Drew {len(table):,} crops, {table['image'].nbytes / 1e6:,.1f} MB, from "
        f"{len(table['camera'].unique()):,} cameras. They are kept in this process's memory only."
    )
    if lacking := len(drawn) - len(table):
        note(f"{lacking:,} sightings gave no crop. Those that have none will stop a switch.")
    return table


def _print(outcome: "Outcome", site: str) -> None:
    check = outcome.check
    print(
        f"Mean average precision on {check.objects:,} held-out objects: {check.original:.1%} with "
        f"{outcome.original}, {check.tuned:.1%} after {outcome.seconds / 60:.1f} minutes of tuning."
    )
    if outcome.file is None:
        print(f"The tuned backbone was declined, and nothing was written. {check.reason}")
        return
    print(f"{outcome.fingerprint} is in {outcome.file}. To switch, stop the site and run:")
    print(f"  crosscam reindex {site} --backbone {shlex.quote(str(outcome.file))}")
