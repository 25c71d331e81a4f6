"""Signing in to the console, and out."""

from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from crosscam.access.credentials import Kind, digest
from crosscam.access.roles import User
from crosscam.access.users import SESSION_S
from crosscam.client.admin_models import SignIn, SignInLink
from crosscam.errors import ForbiddenError
from serve_app.access.callers import AnyUser, Operator
from serve_app.access.gate import CONSOLE_HEADER, COOKIE
from serve_app.context import TheCloud

router = APIRouter(prefix="/v1/session", tags=["session"])


@router.post("")
def sign_in(
    body: SignIn,
    request: Request,
    response: Response,
    cloud: TheCloud,
    _: Annotated[str, Header(alias=CONSOLE_HEADER, description="Any value.")],
) -> User:
    """Trade a token, or a link's code, for a session cookie."""
    user, secret = cloud.users.sign_in(digest(body.secret.strip()))
    # Behind a proxy that provides TLS, only the browser knows the scheme.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        COOKIE, secret, SESSION_S, path="/v1", secure=secure, httponly=True, samesite="strict"
    )
    return user


@router.get("")
async def read_session(user: AnyUser) -> User:
    """Return the caller."""
    return user


@router.delete("", status_code=204)
def sign_out(_: AnyUser, request: Request, response: Response, cloud: TheCloud) -> None:
    """End the caller's session. A token stays valid."""
    cloud.users.sign_out(request.state.proof.digest)
    response.delete_cookie(COOKIE, path="/v1")


@router.post("/links")
def make_link(_: Operator, request: Request, cloud: TheCloud) -> SignInLink:
    """Return a path that opens the console as the caller. Its code is never sent in a URL."""
    if request.state.proof.kind is not Kind.TOKEN:
        raise ForbiddenError("a session cannot make a sign-in link; use a token")
    return SignInLink(path=f"/console/#code={cloud.users.make_link(request.state.proof.digest)}")
