"""The admin's routes: users, their tokens, and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Path, Query

from crosscam.access.audit import Entry
from crosscam.access.roles import Rights, User, UserName
from crosscam.access.users import Account, IssuedToken
from serve_app.access.callers import Admin
from serve_app.access.stores import Records

router = APIRouter(prefix="/v1", tags=["users"])

Named = Annotated[UserName, Path()]


@router.get("/users")
def list_users(_: Admin, records: Records) -> list[Account]:
    """Return the users, with the ids of their tokens."""
    return records.users.accounts()


@router.post("/users", status_code=201)
def add_user(user: User, admin: Admin, records: Records) -> IssuedToken:
    """Add a user. The reply is the only place where their first token is shown."""
    issued = records.changes.add_user(admin, user)
    records.roster.forget()
    return issued


@router.put("/users/{name}")
def change_user(name: Named, rights: Rights, admin: Admin, records: Records) -> User:
    """Replace a user's role and cameras."""
    user = User(name=name, **dict(rights))
    records.changes.change_user(admin, user)
    records.roster.forget()
    return user


@router.delete("/users/{name}", status_code=204)
def remove_user(name: Named, admin: Admin, records: Records) -> None:
    """Remove a user, ending their tokens and sessions. The name cannot be used again."""
    records.changes.remove_user(admin, name)
    records.roster.forget()


@router.post("/users/{name}/tokens", status_code=201)
def issue_token(name: Named, admin: Admin, records: Records) -> IssuedToken:
    """Give a user a further token."""
    issued = records.changes.issue_token(admin, name)
    records.roster.forget()
    return issued


@router.delete("/users/{name}/tokens/{token_id}", status_code=204)
def revoke_token(name: Named, token_id: str, admin: Admin, records: Records) -> None:
    """Revoke a token, and the sessions that were opened with it."""
    records.changes.revoke_token(admin, name, token_id)
    records.roster.forget()


@router.get("/audit")
def read_audit(
    _: Admin,
    records: Records,
    after: Annotated[int, Query(ge=0, lt=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 1000,
) -> list[Entry]:
    """Return the entries of the audit log that follow number `after`, in order."""
    return records.audit.entries(after, limit)
