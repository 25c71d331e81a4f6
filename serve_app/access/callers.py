"""The one authorisation dependency, in a form for each audience: `def route(user: Operator)`."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from crosscam.access.credentials import Kind
from crosscam.access.roles import Role, User
from crosscam.errors import ForbiddenError


@dataclass(frozen=True)
class Proof:
    """Who the gate found the caller to be, and the digest of the secret that showed it."""

    user: User
    kind: Kind
    digest: str


class Allow(HTTPBearer):
    """Give a route its caller, if they are an admin or have one of `roles`."""

    def __init__(self, *roles: Role) -> None:
        super().__init__(scheme_name="token")
        self.roles = (*roles, Role.ADMIN)

    async def __call__(self, request: Request) -> User:  # type: ignore[override]
        user: User = request.state.proof.user
        if user.role not in self.roles:
            needed = " or ".join(self.roles)
            raise ForbiddenError(f"this needs the role {needed}; {user.name} has {user.role}")
        return user


Admin = Annotated[User, Depends(Allow())]
Operator = Annotated[User, Depends(Allow(Role.OPERATOR))]
Ingester = Annotated[User, Depends(Allow(Role.INGEST))]
Viewer = Annotated[User, Depends(Allow(Role.OPERATOR, Role.INGEST))]
Monitor = Annotated[User, Depends(Allow(Role.METRICS))]
AnyUser = Annotated[User, Depends(Allow(Role.OPERATOR, Role.INGEST, Role.METRICS))]
