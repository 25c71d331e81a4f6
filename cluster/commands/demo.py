"""`crosscam demo`."""

from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._output import note, progress


def demo(
    cameras: Annotated[int, typer.Option(min=2, max=2000, help="How many to simulate.")] = 8,
    port: Annotated[
        int | None, typer.Option(help="The port to listen on: 8000, or with --check any free one.")
    ] = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Run a search and a follow, and exit 0 only if both work."),
    ] = False,
    compare: Annotated[
        bool,
        typer.Option("--compare", help="Run that search with OC+OE at the paper's settings too."),
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other streets.")] = 0,
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the site here, to serve it again.")
    ] = None,
) -> None:
    """Start a site of simulated cameras and walkers. Nothing is downloaded."""
    import tempfile
    import time
    from contextlib import ExitStack

    from cluster import demo_follow, demo_search, demo_site
    from cluster.placement import machine_size, packing_for
    from cluster.site import free_port, running_site, stop_on_signals
    from crosscam.client.client import Client
    from crosscam.errors import NotFoundError
    from crosscam.simulation.live import LiveWalkers
    from crosscam.simulation.network import Simulation
    from crosscam.site_file import set_section
    from crosscam.site_folder import SiteFolder

    port = free_port("127.0.0.1", (0 if check else 8000) if port is None else port)
    cores, memory = machine_size()
    per_actor = packing_for(cameras, cores, memory)
    packing = "one actor each" if per_actor == 1 else f"packed {per_actor} to an actor"
    note("All of this data is simulated: the streets, the walkers and their drawn crops.")
    note(f"{cameras} cameras, {packing}, on {cores} cores with {memory / 2**30:.0f} GiB.")
    stop_on_signals()
    with ExitStack() as stack:
        scratch = keep or stack.enter_context(tempfile.TemporaryDirectory(prefix="crosscam-demo-"))
        folder = SiteFolder(Path(scratch))
        settings = {"cameras_per_actor": per_actor, "server": {"port": port}}
        start = time.time() // 1 - (demo_follow.CHECK_AGO_S if check else 0)
        with progress("Drawing and embedding crops", cameras) as advance:
            scenario = demo_site.demo_scenario(cameras, seed)
            truth, train = demo_site.write_demo_site(
                folder, scenario, settings, camera_done=lambda: advance(1), ending=start
            )
        walkers = LiveWalkers(Simulation(scenario), start, demo_site.SAMPLE_QUERIES)
        if not check:
            samples = (
                demo_follow.first_sighting(walkers, n) for n in range(demo_site.SAMPLE_QUERIES)
            )
            set_section(folder, "sample_queries", [sample.model_dump() for sample in samples])
        note(f"Stored {len(truth.gallery):,} sightings. Fitting on {len(train):,} earlier ones.")
        demo_site.fit_demo_model(folder, train)
        note("Starting Ray, the cameras and the service.")
        site = stack.enter_context(running_site(folder, say=note))
        client = stack.enter_context(Client(site.url, folder.token_file.read_text().strip()))
        if check or compare:
            found = demo_search.run(client, truth, "default", typer.echo)
            if compare:
                demo_search.run(client, truth, "oc+oe", typer.echo)
            if check:
                followed = demo_follow.run(client, walkers, typer.echo)
                stack.close()
                if not found:
                    raise NotFoundError("the search did not find its target")
                if not followed:
                    raise NotFoundError("the follow missed its target, or raised false alerts")
                return
        stack.enter_context(demo_follow.walking(client, walkers))
        typer.echo(f"The site is up at {site.url}, from {folder.path}. Ctrl-C stops it.")
        typer.echo(
            "People keep walking, and one is being followed: each camera that they pass alerts."
        )
        typer.echo(f"Open the console, signed in and with sample queries:\n{client.console_link()}")
        try:
            site.supervise()
        except KeyboardInterrupt:
            note("Stopped.")
