"""`crosscam users`: say who may use a site."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cluster.commands._connect import Target, client_command
from cluster.commands._output import JsonOption, note, print_json, print_table
from crosscam.errors import InputError

if TYPE_CHECKING:
    from crosscam.access.credentials import IssuedToken
    from crosscam.access.roles import User
    from crosscam.client.client import Client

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


def _note_unknown(client: "Client", cameras: list[str] | None) -> None:
    """A right to a camera that is yet to come is allowed, but it may be a slip."""
    if cameras and (unknown := set(cameras) - {camera.name for camera in client.cameras()}):
        note(f"The site has no camera {', '.join(sorted(unknown))} at present.")


def _show(issued: "IssuedToken", as_json: bool) -> None:
    if as_json:
        print_json(issued)
    else:
        note(f"Token {issued.id} of {issued.user}. It is shown only this once.")
        typer.echo(issued.token)


@app.command("list")
@client_command
def list_users(target: Target, as_json: JsonOption = False) -> None:
    """List the users, with the ids of their tokens."""
    with target.connect() as client:
        users = client.users()
    if as_json:
        return print_json(users)
    rows = [
        (u.name, u.role, ", ".join(sorted(u.cameras or ["all"])), " ".join(t.id for t in u.tokens))
        for u in users
    ]
    print_table(["user", "role", "cameras", "tokens"], rows)


@app.command()
@client_command
def add(
    target: Target,
    name: Name,
    role: RoleOption = "operator",
    camera: CameraOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a user and print their token."""
    with target.connect() as client:
        _show(client.add_user(_user(name, role, camera)), as_json)
        _note_unknown(client, camera)


@app.command()
@client_command
def change(target: Target, name: Name, role: RoleOption, camera: CameraOption = None) -> None:
    """Replace a user's role and cameras. With no --camera, they get all cameras."""
    from crosscam.access.roles import Rights

    user = _user(name, role, camera)
    with target.connect() as client:
        client.change_user(name, Rights(role=user.role, cameras=user.cameras))
        _note_unknown(client, camera)
    note(f"{name} has the role {role}, on {', '.join(camera or ['all cameras'])}.")


@app.command()
@client_command
def remove(target: Target, name: Name) -> None:
    """Remove a user, ending their tokens and sessions. The name cannot be used again."""
    with target.connect() as client:
        client.remove_user(name)
    note(f"Removed {name}.")


@app.command()
@client_command
def token(target: Target, name: Name, as_json: JsonOption = False) -> None:
    """Print a further token for a user."""
    with target.connect() as client:
        _show(client.issue_token(name), as_json)


@app.command()
@client_command
def revoke(
    target: Target,
    name: Name,
    token_id: Annotated[str, typer.Argument(help="As `users list` shows it.")],
) -> None:
    """Revoke one token, and the console sessions that were opened with it."""
    with target.connect() as client:
        client.revoke_token(name, token_id)
    note(f"Revoked token {token_id} of {name}.")


@app.command()
@client_command
def link(target: Target) -> None:
    """Print an address that opens the console as you. It works once, within an hour."""
    with target.connect() as client:
        typer.echo(client.console_link())


@app.command()
def recover(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The site's folder, on the head.")],
) -> None:
    """Write a new admin token into the site's folder, when all are lost."""
    from crosscam.access.audit import AuditLog
    from crosscam.access.credentials import write_secret
    from crosscam.access.roles import Role, User
    from crosscam.access.users import UserStore
    from crosscam.site_database import open_site_database
    from crosscam.site_folder import SiteFolder

    site = SiteFolder(folder)
    site.load()
    database = open_site_database(site.cloud_dir)
    store = UserStore(database)
    admins = [account.name for account in store.accounts() if account.role is Role.ADMIN]
    with database.writing():
        issued = (
            store.issue(admins[0]) if admins else store.add(User(name="admin", role=Role.ADMIN))
        )
        AuditLog(database).record(issued.user, "recover token", token_id=issued.id)
    write_secret(site.token_file, issued.token)
    note(f"Wrote a new token of {issued.user} to {site.token_file}.")
