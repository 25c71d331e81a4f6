"""`crosscam model`: overrule a site's own fitting, and hand it back."""

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._output import JsonOption, note, print_json

app = typer.Typer(help="Put back or drop the site model; resume fitting.", no_args_is_help=True)

_PAUSED = "The site fits no model by itself until `crosscam model resume`."


@app.command("put-back")
@client_command
def put_back(target: Target, as_json: JsonOption = False) -> None:
    """Swap the site model with the one before it."""
    with target.connect() as client:
        model = client.put_back_model()
    if as_json:
        return print_json(model)
    note(f"Site model {model.version} is in use again. {_PAUSED}")


@app.command()
@client_command
def drop(target: Target) -> None:
    """Search on appearance alone."""
    with target.connect() as client:
        client.drop_model()
    note(f"The site searches on appearance alone. {_PAUSED}")


@app.command()
@client_command
def resume(target: Target) -> None:
    """Let the site fit itself again, after a model was loaded, dropped or put back."""
    with target.connect() as client:
        fitting = client.resume_fitting()
    off = "Self-fitting is no longer paused, but `fitting.automatic` in site.yaml turns it off."
    note(off if fitting.state == "off" else "The site fits itself again.")
