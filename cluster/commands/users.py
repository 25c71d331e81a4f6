"""`crosscam users`: say who may use a site."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands._connect import SiteOption, TokenFileOption, UrlOption, connect
from cluster.commands._output import JsonOption, note, print_json, print_table
from crosscam.errors import InputError

if TYPE_CHECKING:
    from crosscam.access.roles import User
    from crosscam.access.users import IssuedToken

app = typer.Typer(help="Add and remove users, and their tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The user's name.")]
RoleOption = Annotated[str, typer.Option(help="admin, operator, ingest or metrics.")]
CameraOption = Annotated[
    list[str] | None, typer.Option(help="Limit the user to this camera. Repeat for more.")
]


def _user(name: str, role: str, cameras: list[str] | None) -> "User":
    from pydantic import ValidationError

    from crosscam.access.roles import User

    try:
        return User.model_validate({"name": name, "role": role, "cameras": cameras or None})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(": ".join([*map(str, first["loc"]), first["msg"]])) from error


def _show(issued: "IssuedToken", as_json: bool) -> None:
    if as_json:
        print_json(issued)
    else:
        note(f"Token {issued.id} of {issued.user}. It is shown only this once.")
        typer.echo(issued.token)


@app.command("list")
def list_users(
    as_json: JsonOption = False,
    site: SiteOption = None,
    url: UrlOption = None,
    token_file: TokenFileOption = None,
) -> None:
    """List the users, with the ids of their tokens."""
    with connect(site, url, token_file) as client:
        users = client.users()
    if as_json:
        return print_json(users)
    rows = [
        (u.name, u.role, ", ".join(sorted(u.cameras or ["all"])), " ".join(t.id for t in u.tokens))
        for u in users
    ]
    print_table(["user", "role", "cameras", "tokens"], rows)


@app.command()
def add(
    name: Name,
    role: RoleOption = "operator",
    camera: CameraOption = None,
    as_json: JsonOption = False,
    site: SiteOption = None,
    url: UrlOption = None,
    token_file: TokenFileOption = None,
) -> None:
    """Add a user and print their token."""
    with connect(site, url, token_file) as client:
        _show(client.add_user(_user(name, role, camera)), as_json)


@app.command()
def change(
    name: Name,
    role: RoleOption,
    camera: CameraOption = None,
    site: SiteOption = None,
    url: UrlOption = None,
    token_file: TokenFileOption = None,
) -> None:
    """Replace a user's role and cameras. With no --camera, they get all cameras."""
    from crosscam.access.roles import Rights

    user = _user(name, role, camera)
    with connect(site, url, token_file) as client:
        client.change_user(name, Rights(role=user.role, cameras=user.cameras))
    note(f"{name} has the role {role}, on {', '.join(camera or ['all cameras'])}.")


@app.command()
def remove(
    name: Name, site: SiteOption = None, url: UrlOption = None, token_file: TokenFileOption = None
) -> None:
    """Remove a user, ending their tokens and sessions. The name cannot be used again."""
    with connect(site, url, token_file) as client:
        client.remove_user(name)
    note(f"Removed {name}.")


@app.command()
def token(
    name: Name,
    as_json: JsonOption = False,
    site: SiteOption = None,
    url: UrlOption = None,
    token_file: TokenFileOption = None,
) -> None:
    """Print a further token for a user."""
    with connect(site, url, token_file) as client:
        _show(client.issue_token(name), as_json)


@app.command()
def revoke(
    name: Name,
    token_id: Annotated[str, typer.Argument(help="As `users list` shows it.")],
    site: SiteOption = None,
    url: UrlOption = None,
    token_file: TokenFileOption = None,
) -> None:
    """Revoke one token, and the console sessions that were opened with it."""
    with connect(site, url, token_file) as client:
        client.revoke_token(name, token_id)
    note(f"Revoked token {token_id} of {name}.")


@app.command()
def link(
    site: SiteOption = None, url: UrlOption = None, token_file: TokenFileOption = None
) -> None:
    """Print an address that opens the console as you. It works once, within an hour."""
    with connect(site, url, token_file) as client:
        typer.echo(client.console_link())


@app.command()
def recover(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The site's folder, on the head.")],
) -> None:
    """Write a new admin token into the site's folder, when all are lost."""
    from crosscam.access.audit import AuditLog
    from crosscam.access.roles import Role
    from crosscam.access.users import UserStore, write_secret
    from crosscam.site_folder import SiteFolder

    site = SiteFolder(folder)
    site.load()
    store = UserStore(site.cloud_dir)
    admins = [account.name for account in store.accounts() if account.role is Role.ADMIN]
    if not admins:
        raise InputError(f"{site.path} has no users; it was not made by 'crosscam init'")
    issued = store.issue(admins[0])
    AuditLog(site.cloud_dir).record(issued.user, "recover token", token_id=issued.id)
    write_secret(site.token_file, issued.token)
    note(f"Wrote a new token of {issued.user} to {site.token_file}.")
