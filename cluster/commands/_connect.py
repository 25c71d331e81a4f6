"""How the client commands find a running site and prove who they are."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from crosscam.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from crosscam.client.client import Client
    from crosscam.site_folder import SiteFolder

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


@dataclass(frozen=True)
class Target:
    """Which site a command talks to, and as whom."""

    site: SiteOption = None
    url: UrlOption = None
    token_file: TokenFileOption = None

    @property
    def folder(self) -> "SiteFolder":
        from crosscam.site_folder import SiteFolder

        return SiteFolder(self.site or Path())

    def connect(self) -> "Client":
        from crosscam.client.client import Client

        folder, url, token_file = self.folder, self.url, self.token_file
        token = None if token_file else os.environ.get(TOKEN_VARIABLE)
        if url is not None and self.site is None and not (token or token_file):
            raise InputError(f"--url needs a token: set {TOKEN_VARIABLE}, or give --token-file")
        if url is None:
            if not folder.config_file.exists():
                raise InputError(f"there is no site in {folder.path}: give --site DIR or --url")
            if not folder.url_file.exists():
                raise UnavailableError(
                    f"the site is not running: run 'crosscam serve {folder.path}'"
                )
            url = _read(folder.url_file)
        token = (token or _read(token_file or folder.token_file)).strip()
        if not (token.isascii() and token.isprintable()):
            raise InputError("the token holds characters that no token has")
        return Client(url, token, certificate=None if self.url else folder.certificate())


def client_command(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Target` in place of its first parameter, which gets them."""
    options = inspect.signature(Target).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**values: Any) -> None:
        command(Target(**{name: values.pop(name) for name in options}), **values)

    run.__signature__ = inspect.Signature([*own, *options.values()])  # type: ignore[attr-defined]
    return run


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip()
