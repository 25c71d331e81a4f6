"""`crosscam init`."""

from typing import Annotated

import typer

from cluster.commands._site import BACKBONE_HELP, ModelsOption, SiteArgument


def init(
    directory: SiteArgument,
    camera: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A camera. Give one for each.")
    ] = None,
    backbone: Annotated[str, typer.Option(help=BACKBONE_HELP)] = "0277",
    models: ModelsOption = None,
    zone: Annotated[str, typer.Option(help="The site's time zone, as in Europe/Berlin.")] = "UTC",
    retention: Annotated[
        str, typer.Option(help="How long sightings are kept after they arrive, or `forever`.")
    ] = "30 days",
    clips: Annotated[
        str, typer.Option(help="How long the video of each visit is kept, or `none`.")
    ] = "7 days",
    port: Annotated[int, typer.Option(help="The port to listen on; 0 takes any.")] = 8000,
) -> None:
    """Write a new site: its site.yaml, and an administrator's token."""
    import math
    import shlex

    from crosscam.backbones.config import BackboneConfig
    from crosscam.site_file import create_site
    from crosscam.site_folder import SiteFolder

    folder = SiteFolder(directory)
    chosen = BackboneConfig.parse(backbone, models).model_dump(mode="json", exclude_none=True)
    config = create_site(
        folder,
        {
            "name": folder.path.name[:100],
            "zone": zone,
            "retention": retention,
            "clips": clips,
            "backbone": chosen,
            **({"detector": {"folder": str(models.absolute())}} if models else {}),
            "server": {"host": "127.0.0.1", "port": port},
            "cameras": {name: {} for name in camera or ()},
        },
    )
    kept = f"deleted {retention} after they arrive" if config.retention_s else "kept for ever"
    where = shlex.quote(str(directory))
    typer.echo(f"Wrote {directory / 'site.yaml'}. Sightings are {kept}.")
    if config.clips:
        shorter = config.clips_s < (config.retention_s or math.inf)
        typer.echo(
            "The site will keep video of each visit at its camera, "
            f"{f'for {clips}' if shorter else 'as long as its sightings'}. "
            "To keep none, set `clips: none` in site.yaml."
        )
    typer.echo(f"The administrator's token is in {directory / 'token'}.")
    typer.echo(f"Start the site with: crosscam serve {where}")
    typer.echo("Then sign in with that token in a browser, and add cameras and users there.")
