"""The middleware that every request passes: credential, rate, then the body's size and shape.

It refuses by default, so a route is closed unless `is_public` names it, and it reads no body
before it knows the caller.
"""

from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosscam.access.limits import MIB, RateLimiter, RequestLimits
from crosscam.access.users import Kind, digest
from crosscam.errors import CredentialError, CrosscamError, ForbiddenError, TooManyRequestsError
from serve_app.access.callers import Proof
from serve_app.access.roster import Roster
from serve_app.limits import checked_body

COOKIE = "crosscam_session"
#: A page of another origin cannot send this header, because the site grants no CORS preflight.
CONSOLE_HEADER = "x-crosscam-console"
SIGN_IN = ("POST", "/v1/session")
_SIGN_IN_BYTES = 1024
_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
        b" img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        b" require-trusted-types-for 'script'",
    ),
]


def is_public(method: str, path: str) -> bool:
    """Say whether a request needs no credential at all."""
    return method == "GET" and (
        path in ("/", "/healthz", "/openapi.json", "/console") or path.startswith("/console/")
    )


class Gate:
    """ASGI middleware that leaves the caller's `Proof` in the request's state."""

    def __init__(self, app: ASGIApp, roster: Roster, limits: RequestLimits) -> None:
        self._app = app
        self._roster = roster
        self._limits = limits
        self._requests = RateLimiter(limits.requests_per_s)
        self._failures = RateLimiter(limits.failed_sign_ins_per_s)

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

        try:
            if not public:
                receive = await self._admit(HTTPConnection(scope), receive)
        except CrosscamError as error:
            await _refusal(error)(scope, receive, send_with_headers)
        except ClientDisconnect:
            await JSONResponse({"detail": "the body was cut short"}, 400)(scope, receive, send)
        else:
            await self._app(scope, receive, send_with_headers)

    async def _admit(self, request: HTTPConnection, receive: Receive) -> Receive:
        address = request.client.host if request.client else ""
        if (request.scope["method"], request.scope["path"]) == SIGN_IN:
            _require_console(request)
            self._count_attempt(address)
            return await checked_body(request.headers, receive, _SIGN_IN_BYTES, self._limits)
        proof = request.state.proof = await self._identify(request, address)
        if self._requests.wait_s(proof.user.name):
            rate = self._limits.requests_per_s
            raise TooManyRequestsError(f"more than {rate:g} requests a second; slow down")
        self._requests.spend(proof.user.name)
        most_bytes = self._limits.body_mib * MIB
        return await checked_body(request.headers, receive, most_bytes, self._limits)

    async def _identify(self, request: HTTPConnection, address: str) -> Proof:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            key, kind = digest(token.strip()), Kind.TOKEN
        elif COOKIE in request.cookies:
            _require_console(request)
            key, kind = digest(request.cookies[COOKIE]), Kind.SESSION
        else:
            raise CredentialError("this needs a token: send 'Authorization: Bearer TOKEN'")
        user = await self._roster.find(key, kind, look_again=not self._failures.wait_s(address))
        if user is None:
            self._count_attempt(address)
            raise CredentialError(f"the {kind} is wrong, expired or revoked")
        return Proof(user, kind, key)

    def _count_attempt(self, address: str) -> None:
        if self._failures.wait_s(address):
            raise TooManyRequestsError("too many attempts to sign in; wait a moment")
        self._failures.spend(address)


def _require_console(request: HTTPConnection) -> None:
    if CONSOLE_HEADER not in request.headers:
        raise ForbiddenError(f"a console session needs the header {CONSOLE_HEADER}")


def _refusal(error: CrosscamError) -> JSONResponse:
    hints = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}
    return JSONResponse({"detail": str(error)}, error.status, hints.get(error.status))
