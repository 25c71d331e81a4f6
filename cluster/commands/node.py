"""`crosscam node`: what ray_cluster.yaml and the service unit run on each machine."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._output import note

app = typer.Typer(help="Keep this machine in a cluster. `ray up` and `ray down` run these for you.")


@app.command()
def start(
    ray_start: Annotated[list[str], typer.Argument(help="After --, the `ray start` command.")],
    site: Annotated[Path | None, typer.Option(help="On the head: the site to serve.")] = None,
) -> None:
    """Run Ray in the background, and start it again whenever it ends."""
    from cluster.node import control
    from cluster.node.files import NodeFiles, Plan

    if url := control.start(NodeFiles(), Plan(ray_start=ray_start, site=site and site.resolve())):
        note(f"The site listens on the head at {url}")


@app.command()
def settings(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="The site file to deploy.")],
    site: Annotated[Path, typer.Option(help="The site's folder on the head.")],
    check: Annotated[bool, typer.Option("--check", help="Change nothing.")] = False,
) -> None:
    """On the head: take up a site file, but keep the edits that were made here."""
    from cluster.deployed_settings import deploy_settings
    from crosscam.site_folder import SiteFolder

    kept = deploy_settings(source, SiteFolder(site), check_only=check)
    if kept and not check:
        note(f"Kept the head's own edits of: {', '.join(kept)}")


@app.command()
def run() -> None:
    """Run in the foreground what `start` last ran, as a service manager needs."""
    from cluster.node.files import NodeFiles
    from cluster.node.supervisor import supervise

    supervise(NodeFiles())


@app.command()
def pause() -> None:
    """On the head: stop the site and leave Ray running, as `restore` and `reindex` need."""
    from cluster.node import control
    from cluster.node.files import NodeFiles

    control.pause(NodeFiles())
    note("The site is stopped until 'crosscam node resume'. Streams are still recorded.")


@app.command()
def resume() -> None:
    """On the head: start the site again after `pause`."""
    from cluster.node import control
    from cluster.node.files import NodeFiles

    note(f"The site listens on the head at {control.resume(NodeFiles())}")


@app.command()
def stop() -> None:
    """Stop every Ray process on this machine and, from the head, on the edge nodes."""
    from cluster.node import control
    from cluster.node.files import NodeFiles

    for address in control.stop(NodeFiles()):
        note(f"Could not stop {address}. When it is back, run 'crosscam node stop' on it.")
