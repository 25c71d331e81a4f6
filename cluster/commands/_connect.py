"""How the client commands find a running site and prove who they are."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crosscam.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from crosscam.client.client import Client

TOKEN_VARIABLE = "CROSSCAM_TOKEN"
_PANEL = "Which site"

SiteOption = Annotated[
    Path | None,
    typer.Option(
        "--site",
        envvar="CROSSCAM_SITE",
        help="The folder of a site that runs on this machine. The default is the current one.",
        rich_help_panel=_PANEL,
    ),
]
UrlOption = Annotated[
    str | None,
    typer.Option(
        "--url", envvar="CROSSCAM_URL", help="The site's address.", rich_help_panel=_PANEL
    ),
]
TokenFileOption = Annotated[
    Path | None,
    typer.Option(
        "--token-file",
        help=f"A file that holds your token. Otherwise ${TOKEN_VARIABLE}, or the site's own.",
        rich_help_panel=_PANEL,
    ),
]


def connect(site: Path | None, url: str | None, token_file: Path | None) -> "Client":
    """Return a client for the three options above."""
    from crosscam.client.client import Client
    from crosscam.site_folder import SiteFolder

    folder = SiteFolder(site or Path())
    token = None if token_file else os.environ.get(TOKEN_VARIABLE)
    if url is not None and site is None and not (token or token_file):
        raise InputError(f"--url needs a token: set {TOKEN_VARIABLE}, or give --token-file")
    if url is None:
        if not folder.config_file.exists():
            raise InputError(f"there is no site in {folder.path}: give --site DIR or --url")
        if not folder.url_file.exists():
            raise UnavailableError(f"the site is not running: run 'crosscam serve {folder.path}'")
        url = _read(folder.url_file)
    token = (token or _read(token_file or folder.token_file)).strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("the token holds characters that no token has")
    return Client(url, token)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip()
