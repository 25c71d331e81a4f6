"""`crosscam camera`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands._site import SiteArgument

if TYPE_CHECKING:
    from crosscam.site_folder import SiteFolder

app = typer.Typer(help="Add and remove cameras, also while the site runs.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The camera's name.")]


@app.command()
def add(
    directory: SiteArgument,
    name: Name,
    url: Annotated[str | None, typer.Option(help="An RTSP or HTTP stream to record.")] = None,
    watch: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of recordings or crops to watch.")
    ] = None,
    zone: Annotated[str | None, typer.Option(help="In place of the site's time zone.")] = None,
    clock_offset: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="How far its clock runs ahead.")
    ] = None,
    node: Annotated[str | None, typer.Option(help="The address of its node in a cluster.")] = None,
    position: Annotated[
        tuple[float, float] | None, typer.Option(metavar="X Y", help="Its place on the map.")
    ] = None,
    max_size_mb: Annotated[float | None, typer.Option(help="A cap on its gallery.")] = None,
) -> None:
    """Add a camera. One that was removed gets its gallery back."""
    from crosscam.site_file import add_camera
    from crosscam.site_folder import SiteFolder

    source = _given(url=url, folder=watch and str(watch.absolute()))
    settings = _given(
        zone=zone,
        clock_offset_s=clock_offset,
        node=node,
        position=position,
        source=source or None,
        max_size_mb=max_size_mb,
    )
    folder = SiteFolder(directory)
    add_camera(folder, name, settings)
    _finish(folder, f"Added {name}.")


@app.command()
def remove(directory: SiteArgument, name: Name) -> None:
    """Take a camera out of the site. Its gallery stays on disk."""
    from crosscam.site_file import remove_camera
    from crosscam.site_folder import SiteFolder

    folder = SiteFolder(directory)
    remove_camera(folder, name)
    place = folder.camera_dir(name)
    _finish(folder, f"Removed {name}. Its gallery stays in {place} until it expires.")


@app.command()
def reset(directory: SiteArgument, name: Name) -> None:
    """Let a camera whose gallery is lost start an empty one. Nothing is deleted."""
    from crosscam.errors import NotFoundError
    from crosscam.site_folder import SiteFolder

    folder = SiteFolder(directory)
    if name not in folder.load().cameras:
        raise NotFoundError(f"the site has no camera {name}")
    folder.forget_gallery(name)
    folder.config_file.touch()
    _finish(folder, f"{name} starts an empty gallery if it finds none on its node.")


def _given(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}


def _finish(folder: "SiteFolder", message: str) -> None:
    from cluster import run_state

    if run_state.is_running(folder):
        run_state.wait_until_applied(folder)
    typer.echo(message)
