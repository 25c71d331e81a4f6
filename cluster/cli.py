"""The `crosscam` command.

Each public module of `cluster.commands` is a command: its function of the same name, or its
Typer group `app`.
"""

import importlib
import pkgutil
import sys
from collections.abc import Iterable

import typer

from cluster import commands
from crosscam.errors import CrosscamError

_PANELS = {
    "Run a site": (
        "demo",
        "init",
        "serve",
        "camera",
        "reindex",
        "backup",
        "restore",
        "node",
        "capacity",
    ),
    "Use a site": ("ingest", "search", "status", "fit", "model", "tune", "cases"),
    "Govern and watch a site": ("users", "audit", "erase", "clock", "monitor", "load"),
    "Research": ("simulate", "replay", "evaluate"),
}


def command_names() -> list[str]:
    found = {module.name for module in pkgutil.iter_modules(commands.__path__)}
    listed = [name for names in _PANELS.values() for name in names if name in found]
    return listed + sorted(name for name in found.difference(listed) if not name.startswith("_"))


def build(names: Iterable[str] | None = None) -> typer.Typer:
    """Return the application with these commands; by default, all."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def crosscam(
        version: bool = typer.Option(
            False, "--version", help="Print the version.", is_eager=True, callback=_print_version
        ),
    ) -> None:
        """Find one person or vehicle across a network of cameras."""

    for name in command_names() if names is None else names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        panel = next((title for title, members in _PANELS.items() if name in members), None)
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(getattr(module, name))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run one command. A failure that the user can act on ends in one line and status 1."""
    arguments = sys.argv[1:] if arguments is None else arguments
    chosen = [name for name in arguments[:1] if name in command_names()]
    try:
        build(chosen or None)(arguments, prog_name="crosscam")
    except CrosscamError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("crosscam"))
        raise typer.Exit


def _fail(message: str) -> None:
    typer.echo(f"error: {' '.join(message.splitlines()).strip()}", err=True)
    sys.exit(1)
