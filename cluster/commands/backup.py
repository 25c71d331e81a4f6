"""`crosscam backup`."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._output import note, progress
from cluster.commands._site import AddressOption, SiteArgument


def backup(
    directory: SiteArgument,
    destination: Annotated[Path, typer.Argument(help="A folder that does not exist yet.")],
    clips: Annotated[
        bool, typer.Option("--clips", help="Also copy the clips. Nothing expires in a backup.")
    ] = False,
    address: AddressOption = None,
) -> None:
    """Copy a site, also while it runs. The copy holds crops and secrets: keep it as safe."""
    from cluster.backups import back_up
    from crosscam.errors import UnavailableError
    from crosscam.site_folder import SiteFolder

    folder = SiteFolder(directory)
    config = folder.load()
    cameras = config.cameras
    with progress("Copying galleries", len(cameras) + len(folder.removed(cameras))) as advance:
        lacking = back_up(folder, destination, address, lambda: advance(1), clips)
    if removed := [name for name in lacking if name not in cameras]:
        note(f"The galleries of these removed cameras were not found: {', '.join(removed)}")
    if lost := [name for name in lacking if name in cameras]:
        raise UnavailableError(f"{destination} lacks the lost galleries of {', '.join(lost)}")
    left_out = " Its clips are left out; --clips copies them." if config.clips and not clips else ""
    typer.echo(f"Backed up the site to {destination}.{left_out}")
