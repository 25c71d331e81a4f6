"""`crosscam ingest`: add tables, crops and recordings to a running site."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._ingest_options import IngestOptions, Split
from cluster.commands._output import JsonOption, note, print_json, print_table

_REFUSALS_SHOWN = 20
_VIDEO = "Video"


@client_command
def ingest(
    target: Target,
    inputs: Annotated[
        list[Path],
        typer.Argument(
            help="Sightings tables (Parquet, CSV, JSON Lines), folders of crops with one table, "
            "Market-1501 or VeRi-776 folders, video files, folders of them, or images.",
            metavar="INPUT...",
        ),
    ],
    camera: Annotated[
        str | None, typer.Option(help="The camera of a video, an image, or rows that name none.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(help="The time of an image, or of a video's first frame, unless in its name."),
    ] = None,
    zone: Annotated[
        str | None, typer.Option(help="The zone of times that state none. Default: the camera's.")
    ] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026.")
    ] = None,
    split: Annotated[
        Split, typer.Option(help="Which rows to take, where rows have a split.")
    ] = Split.GALLERY,
    tracks: Annotated[
        Path | None,
        typer.Option(
            help="MOTChallenge text to use in place of detection.", rich_help_panel=_VIDEO
        ),
    ] = None,
    detector: Annotated[
        Path | None,
        typer.Option(
            help="A YOLOX ONNX file. Default: the site file's detector, or Intel's.",
            rich_help_panel=_VIDEO,
        ),
    ] = None,
    classes: Annotated[
        str | None,
        typer.Option(help="What YOLOX looks for, such as car,bus,truck.", rich_help_panel=_VIDEO),
    ] = None,
    models: Annotated[
        Path | None,
        typer.Option(help="A folder that holds Intel's detector.", rich_help_panel=_VIDEO),
    ] = None,
    restart: Annotated[
        bool,
        typer.Option(
            "--restart",
            help="Analyse recordings from the start, also finished ones.",
            rich_help_panel=_VIDEO,
        ),
    ] = False,
    pattern: Annotated[
        str | None,
        typer.Option(
            help="Where paths have the channel and the start, as in '{channel}/%Y%m%d/%H%M%S'. "
            "Frigate's, Dahua's and Hikvision's are known.",
            rich_help_panel=_VIDEO,
        ),
    ] = None,
    channels: Annotated[
        list[str] | None,
        typer.Option(
            "--channel",
            metavar="CHANNEL=CAMERA",
            help="The camera of a recorder's channel; with none, it is left out. Repeatable.",
            rich_help_panel=_VIDEO,
        ),
    ] = None,
    frame_rate: Annotated[
        float | None,
        typer.Option(
            min=0.001, max=1000, help="Frames a second of raw streams.", rich_help_panel=_VIDEO
        ),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run",
            help="Store nothing: list each recording's camera and start, and where that was read.",
            rich_help_panel=_VIDEO,
        ),
    ] = False,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace",
            help="Replace a recording that is stored with another start. For admins.",
            rich_help_panel=_VIDEO,
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Add sightings to a running site. Giving the same input again adds nothing.

    Video is analysed on this machine. Crops are sent, and clips if the site keeps them. If some
    rows or files are refused, the others are still stored, and the exit status is 1.
    """
    from cluster.commands._ingesting import Ingest

    options = IngestOptions(
        target.folder,
        *(camera, start, zone, day_first, split, tracks, detector, classes, models, restart),
        *(pattern, channels or [], frame_rate, dry_run, replace),
    )
    with target.connect() as client:
        run = Ingest(client, options)
        run.run(inputs)
    totals = run.totals
    refused = len(totals.refused)
    if as_json:
        print_json(
            {
                "stored": totals.stored,
                "duplicates": totals.duplicates,
                "refused": [{"name": row.name, "reason": row.reason} for row in totals.refused],
                "recordings": run.placed,
            }
        )
    elif dry_run:
        rows = [(each.file, each.camera, each.start, each.origin) for each in run.placed]
        print_table(("File", "Camera", "Start", "From"), rows)
        for refusal in totals.refused:
            note(f"would refuse {refusal}")
    else:
        for refusal in totals.refused[:_REFUSALS_SHOWN]:
            note(f"refused {refusal}")
        if refused > _REFUSALS_SHOWN:
            note(f"and {refused - _REFUSALS_SHOWN:,} more; --json lists them all")
        typer.echo(
            f"{totals.stored:,} stored, {totals.duplicates:,} already there, {refused:,} refused"
        )
    if refused:
        raise typer.Exit(1)
