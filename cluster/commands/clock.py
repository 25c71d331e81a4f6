"""`crosscam clock`."""

from typing import Annotated

import typer

from cluster.commands._connect import Target, client_command
from crosscam.errors import UnavailableError

app = typer.Typer(help="Answer the site's doubts about a clock.", no_args_is_help=True)


@app.command()
@client_command
def trust(
    target: Target,
    node: Annotated[str | None, typer.Option(help="Only this node, as `status` names it.")] = None,
) -> None:
    """Say that the clocks are right. Expiry that was held after a long stop goes ahead now."""
    with target.connect() as client:
        missing = client.trust_clock(node).missing
    if missing:
        raise UnavailableError(f"done, but for cameras that did not answer: {', '.join(missing)}")
    typer.echo("The clock is trusted, and no expiry is held.")
