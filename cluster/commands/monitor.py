"""`crosscam monitor`: Prometheus and Grafana for a running site."""

import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._output import note


@client_command
def monitor(
    target: Target,
    folder: Annotated[
        Path | None,
        typer.Option(help="Where to keep the config and the data. The default is SITE/monitor."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Prometheus's port.")] = 9090,
    grafana_port: Annotated[int, typer.Option(min=1, max=65535, help="Grafana's port.")] = 3000,
    config_only: Annotated[
        bool, typer.Option("--config-only", help="Write Prometheus's files and start nothing.")
    ] = False,
) -> None:
    """Run Prometheus, and Grafana if it is installed, on loopback until Ctrl-C."""
    from cluster import monitoring

    folder = (folder or target.folder.path / "monitor").resolve()
    with target.connect() as client:
        monitoring.prepare(folder, client)
    if config_only:
        return note(f"Wrote prometheus.yml, alerts.yml and token to {folder}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        servers = [stack.enter_context(monitoring.prometheus(folder, port))]
        if monitoring.has_grafana():
            servers.append(
                stack.enter_context(monitoring.grafana(folder, grafana_port, servers[0].url))
            )
        else:
            note("Grafana is not installed, so there are no dashboards.")
        for server in servers:
            typer.echo(f"{server.name}: {server.url}")
        while True:
            time.sleep(1)
            for server in servers:
                server.check()
