"""HTTP to one site: the credential, retries, and refusals raised as `crosscam.errors`."""

import ssl
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter

from crosscam import errors

Reply = TypeVar("Reply")

_RETRIED = {408, 429, 502, 503}
_ERRORS = {
    kind.status: kind
    for kind in (
        errors.CredentialError,
        errors.ForbiddenError,
        errors.TooManyRequestsError,
        errors.ConflictError,
        errors.InputError,
        errors.NotFoundError,
        errors.StorageFullError,
        errors.TooLargeError,
        errors.TooSlowError,
        errors.UnavailableError,
    )
}


def segment(name: str) -> str:
    """Return a name as one segment of a URL's path, whatever characters it holds."""
    return quote(name, safe="").replace(".", "%2E")


def _given(params: Mapping[str, Any] | None) -> dict[str, Any] | None:
    return {key: value for key, value in (params or {}).items() if value is not None} or None


@cache
def _adapter(reply: Any) -> TypeAdapter[Any]:
    return TypeAdapter(reply)


def _trusting_only(certificate: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(certificate)
    return context


def refusal(response: httpx.Response) -> errors.CrosscamError:
    """Return the error that a failed response stands for."""
    status = response.status_code
    if response.headers.get("content-type") != "application/json":
        # Not the application's reply: that of a proxy in front of the site.
        if status == 404:
            return errors.UnavailableError("the site is starting, or this is not its address")
        kind = errors.UnavailableError if status >= 500 else errors.CrosscamError
        return kind(f"the site answered {status} {response.reason_phrase}")
    error = _ERRORS.get(status, errors.CrosscamError)(response.json()["detail"])
    error.status = status
    return error


class Transport:
    """A connection to a site.

    Args:
        url: The site's address, such as `http://127.0.0.1:8000`.
        token: A user's bearer token.
        timeout_s: How long to wait for one reply.
        retries: How often to repeat, with back-off, a request that is safe to repeat when the
            site is busy or does not answer.
        certificate: A PEM file with the site's own certificate, to accept under any name, and
            in place of any other.
        http: A client to use instead of a new one, for TLS settings or tests.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        timeout_s: float = 300.0,
        retries: int = 4,
        certificate: Path | None = None,
        http: httpx.Client | None = None,
    ) -> None:
        self.url = url.rstrip("/")
        self.retries = retries
        self._headers = {"authorization": f"Bearer {token}"} if token else {}
        self.certificate = certificate
        self._http = http or httpx.Client(
            timeout=httpx.Timeout(timeout_s, connect=10.0),
            verify=_trusting_only(certificate) if certificate else True,
        )

    def request(
        self,
        method: str,
        path: str,
        *,
        content: bytes | None = None,
        content_type: str = "application/json",
        params: Mapping[str, Any] | None = None,
        repeatable: bool | None = None,
        tolerated: Collection[int] = (),
    ) -> httpx.Response:
        """Send a request and return its response, if that is a success or `tolerated`.

        `repeatable` says that sending it twice does no harm; by default all but a POST are.
        """
        repeatable = method != "POST" if repeatable is None else repeatable
        headers = self._headers | ({} if content is None else {"content-type": content_type})

        def attempt() -> httpx.Response:
            with self._reaching():
                response = self._http.request(
                    method, self.url + path, content=content, headers=headers, params=_given(params)
                )
            if response.is_success or response.status_code in tolerated:
                return response
            raise refusal(response)

        return self.retrying(attempt, repeatable)

    def retrying(self, attempt: Callable[[], Reply], repeatable: bool = True) -> Reply:
        """Return what `attempt` does, after repeating it while the site is busy or away."""
        retries = self.retries
        while True:
            try:
                return attempt()
            except errors.CrosscamError as error:
                refused_unread = error.status in (408, 429)
                if not (retries and error.status in _RETRIED and (repeatable or refused_unread)):
                    raise
            time.sleep(0.25 * 2 ** min(self.retries - retries, 4))
            retries -= 1

    def call(
        self,
        reply: type[Reply],
        method: str,
        path: str,
        body: BaseModel | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        repeatable: bool | None = None,
    ) -> Reply:
        """Send `body` as JSON, and return the response read as `reply`."""
        content = None if body is None else body.model_dump_json(exclude_defaults=True).encode()
        response = self.request(method, path, content=content, params=params, repeatable=repeatable)
        return _adapter(reply).validate_json(response.content)  # type: ignore[arg-type]

    @contextmanager
    def stream(
        self, path: str, params: Mapping[str, Any], accept: str, silence_s: float
    ) -> Iterator[httpx.Response]:
        """Yield a successful response to one GET, whose body is read as it comes."""
        headers, url = self._headers | {"accept": accept}, self.url + path
        with (
            self._reaching(),
            self._http.stream(
                "GET", url, headers=headers, params=_given(params), timeout=silence_s
            ) as response,
        ):
            if not response.is_success:
                response.read()
                raise refusal(response)
            yield response

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (httpx.UnsupportedProtocol, httpx.InvalidURL) as error:
            raise errors.InputError(f"{self.url!r} is not a site's address: {error}") from error
        except httpx.TransportError as error:
            raise errors.UnavailableError(f"no answer from {self.url}: {error}") from error

    def close(self) -> None:
        """Close the connection."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
