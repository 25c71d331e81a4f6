"""The admin's routes: users and their tokens."""

from typing import Annotated

from fastapi import APIRouter, Path

from crosscam.access.credentials import Account, IssuedToken
from crosscam.access.roles import Rights, User, UserName
from serve_app.access.callers import Admin
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1", tags=["users"])

Named = Annotated[UserName, Path()]


@router.get("/users")
def list_users(_: Admin, cloud: TheCloud) -> list[Account]:
    """Return the users, with the ids of their tokens."""
    return cloud.users.accounts()


@router.post("/users", status_code=201)
def add_user(user: User, admin: Admin, cloud: TheCloud) -> IssuedToken:
    """Add a user. The reply is the only place where their first token is shown."""
    return cloud.users.add(admin, user)


@router.put("/users/{name}")
def change_user(name: Named, rights: Rights, admin: Admin, cloud: TheCloud) -> User:
    """Replace a user's role and cameras."""
    return cloud.users.change(admin, User(name=name, **dict(rights)))


@router.delete("/users/{name}", status_code=204)
def remove_user(name: Named, admin: Admin, cloud: TheCloud) -> None:
    """Remove a user, ending their tokens and sessions. The name cannot be used again."""
    cloud.users.remove(admin, name)


@router.post("/users/{name}/tokens", status_code=201)
def issue_token(name: Named, admin: Admin, cloud: TheCloud) -> IssuedToken:
    """Give a user a further token."""
    return cloud.users.issue_token(admin, name)


@router.delete("/users/{name}/tokens/{token_id}", status_code=204)
def revoke_token(name: Named, token_id: str, admin: Admin, cloud: TheCloud) -> None:
    """Revoke a token, and the sessions that were opened with it."""
    cloud.users.revoke_token(admin, name, token_id)
