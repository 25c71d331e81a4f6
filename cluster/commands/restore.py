"""`crosscam restore`."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._output import note
from cluster.commands._site import AddressOption, SiteArgument


def restore(
    backup: Annotated[Path, typer.Argument(help="A folder that `crosscam backup` wrote.")],
    directory: SiteArgument,
    replace: Annotated[
        bool, typer.Option("--replace", help="Also replace the galleries that the site still has.")
    ] = False,
    address: AddressOption = None,
) -> None:
    """Put back what a stopped site lacks, or all of it in a new folder."""
    from cluster import backups
    from crosscam.site_folder import SiteFolder

    outcome = backups.restore(SiteFolder(backup), SiteFolder(directory), address, replace)
    typer.echo(f"Restored {len(outcome.restored):,} galleries as they were at {outcome.made_at}.")
    if outcome.kept:
        typer.echo(f"Kept {len(outcome.kept):,} that the site still had; --replace replaces them.")
    if not outcome.knew_erasures:
        note(
            "This folder knows of no erasure after that time. If you have a newer "
            "cloud/erasures.sqlite, copy it here before you start the site."
        )
