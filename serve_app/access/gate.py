"""The middleware that every request passes: credential, rate, then the body's size and shape.

It refuses by default, so a route is closed unless `is_public` names it, and it reads no body
before it knows the caller.
"""

import asyncio
from contextlib import AsyncExitStack

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosscam.access.credentials import Kind, digest
from crosscam.access.limits import MIB, RateLimiter, RequestLimits
from crosscam.access.users import UserStore
from crosscam.client.follow_models import EVENT_STREAM
from crosscam.errors import (
    CredentialError,
    CrosscamError,
    ForbiddenError,
    TooManyRequestsError,
    UnavailableError,
)
from serve_app.access.callers import Proof
from serve_app.intake import Intake
from serve_app.problems import problem

COOKIE = "crosscam_session"
#: A page of another origin cannot send this header, because the site grants no CORS preflight.
CONSOLE_HEADER = "x-crosscam-console"
#: Tabs share one cookie. This names the user that the page shows, so that none acts as another.
USER_HEADER = "x-crosscam-user"
SIGN_IN = ("POST", "/v1/session")
_SIGN_IN_BYTES = 1024
#: The requests that a replica works on, and that may wait. A place is taken once the body is whole.
MOST_ONGOING, MOST_QUEUED = 32, 64
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
        b" img-src 'self' data: blob:; media-src blob:; base-uri 'none'; form-action 'none';"
        b" frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
]


def is_public(method: str, path: str) -> bool:
    """Say whether a request needs no credential at all."""
    return method == "GET" and (
        path in ("/", "/healthz", "/openapi.json", "/console") or path.startswith("/console/")
    )


class Gate:
    """ASGI middleware that leaves the caller's `Proof` in the request's state."""

    def __init__(self, app: ASGIApp, users: UserStore, limits: RequestLimits) -> None:
        self._app, self._users, self._limits = app, users, limits
        self._requests = RateLimiter(limits.requests_per_s)
        self._failures = RateLimiter(limits.failed_sign_ins_per_s)
        self._intake = Intake(limits)
        self._places, self._admitted = asyncio.Semaphore(MOST_ONGOING), 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        public = is_public(scope["method"], scope["path"])
        added = [*_HEADERS, (b"cache-control", b"no-cache" if public else b"no-store")]

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        if public:
            return await self._app(scope, receive, send_with_headers)
        request = HTTPConnection(scope)
        try:
            async with self._intake.body(request.headers, receive, self._admit(request)) as body:
                await self._in_turn(scope, body, send_with_headers)
        except CrosscamError as error:
            await problem(error.status, str(error))(scope, receive, send_with_headers)
        except ClientDisconnect:
            await problem(400, "the body was cut short")(scope, receive, send_with_headers)

    async def _in_turn(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._admitted >= MOST_ONGOING + MOST_QUEUED:
            raise UnavailableError("the site is busy; try again")

        async def send_and_make_way(message: Message) -> None:
            """A stream of events lasts for hours, and gives up its place as it begins."""
            kind = Headers(raw=message.get("headers", [])).get("content-type", "")
            if kind.startswith(EVENT_STREAM):
                await place.aclose()
            await send(message)

        async with AsyncExitStack() as place:
            self._admitted += 1
            place.callback(self._leave)
            await place.enter_async_context(self._places)
            await self._app(scope, receive, send_and_make_way)

    def _leave(self) -> None:
        self._admitted -= 1

    def _admit(self, request: HTTPConnection) -> int:
        """Check the caller and their rate, and return the most bytes that their body may have."""
        address = request.client.host if request.client else ""
        if (request.scope["method"], request.scope["path"]) == SIGN_IN:
            _require_console(request)
            self._count_attempt(address)
            return _SIGN_IN_BYTES
        proof = request.state.proof = self._identify(request, address)
        if self._requests.wait_s(proof.user.name):
            rate = self._limits.requests_per_s
            raise TooManyRequestsError(f"more than {rate:g} requests a second; slow down")
        self._requests.spend(proof.user.name)
        return self._limits.body_mib * MIB

    def _identify(self, request: HTTPConnection, address: str) -> Proof:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            key, kind = digest(token.strip()), Kind.TOKEN
        elif COOKIE in request.cookies:
            _require_console(request)
            key, kind = digest(request.cookies[COOKIE]), Kind.SESSION
        else:
            raise CredentialError("this needs a token: send 'Authorization: Bearer TOKEN'")
        user = self._users.find(key, kind)
        if user is None:
            self._count_attempt(address)
            raise CredentialError(f"the {kind} is wrong, expired or revoked")
        if request.headers.get(USER_HEADER, user.name) != user.name:
            raise CredentialError(f"the {kind} is now another user's")
        return Proof(user, kind, key)

    def _count_attempt(self, address: str) -> None:
        if self._failures.wait_s(address):
            raise TooManyRequestsError("too many attempts to sign in; wait a moment")
        self._failures.spend(address)


def _require_console(request: HTTPConnection) -> None:
    if CONSOLE_HEADER not in request.headers:
        raise ForbiddenError(f"a console session needs the header {CONSOLE_HEADER}")
