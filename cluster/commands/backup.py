"""`crosscam backup`."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._output import progress
from cluster.commands._site import AddressOption, SiteArgument


def backup(
    directory: SiteArgument,
    destination: Annotated[Path, typer.Argument(help="A folder that does not exist yet.")],
    address: AddressOption = None,
) -> None:
    """Copy a site, also while it runs. The copy holds crops and secrets: keep it as safe."""
    from cluster.backups import back_up
    from crosscam.errors import UnavailableError
    from crosscam.site_folder import SiteFolder

    folder = SiteFolder(directory)
    cameras = len(folder.load().cameras)
    with progress("Copying galleries", cameras) as advance:
        lost = back_up(folder, destination, address, lambda: advance(1))
    if lost:
        raise UnavailableError(f"{destination} lacks the lost galleries of {', '.join(lost)}")
    typer.echo(f"Backed up {cameras:,} cameras to {destination}.")
