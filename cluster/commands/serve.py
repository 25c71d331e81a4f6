"""`crosscam serve`."""

from typing import Annotated

import typer

from cluster.commands._output import note
from cluster.commands._site import AddressOption, SiteArgument


def serve(
    directory: SiteArgument,
    address: AddressOption = None,
    port: Annotated[int | None, typer.Option(help="In place of the site file's port.")] = None,
) -> None:
    """Run a site until Ctrl-C: on a Ray of its own, or on a cluster."""
    from cluster.site import running_site
    from crosscam.site_folder import SiteFolder

    try:
        folder = SiteFolder(directory)
        with running_site(folder, address=address, port=port, say=note, restarts=True) as site:
            typer.echo(f"The site is up at {site.url}")
            note(f"Open it in a browser, and sign in with the token in {directory / 'token'}")
            site.supervise()
    except KeyboardInterrupt:
        note("Stopped.")
