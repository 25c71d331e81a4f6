"""Reading a request's body within the site's limits, before any parser sees it."""

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from crosscam.access.limits import MIB, RequestLimits, check_json
from crosscam.errors import InputError, TooLargeError


async def checked_body(
    headers: Headers, receive: Receive, most_bytes: int, limits: RequestLimits
) -> Receive:
    """Read and check the body, and return a `receive` that hands it over again."""
    if headers.get("content-encoding", "identity") != "identity":
        raise InputError("a compressed body is not accepted; send it without Content-Encoding")
    check_size(headers, 0, most_bytes)
    chunks, size, more = [], 0, True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        more = message.get("more_body", False)
        size += len(chunks[-1])
        check_size(headers, size, most_bytes)
    body = b"".join(chunks)

    if body and "json" in headers.get("content-type", "json").lower():
        if size < MIB:
            check_json(body, limits)
        else:
            await run_in_threadpool(check_json, body, limits)
    return replaying([body], receive)


def check_size(headers: Headers, received: int, most_bytes: int) -> None:
    """Refuse a body that is too large, by what has come of it or by its declared length."""
    declared = headers.get("content-length", "")
    if max(received, float(declared) if declared.isdecimal() else 0) > most_bytes:
        raise TooLargeError(f"the body is larger than the limit of {most_bytes:,} bytes")


def replaying(chunks: list[bytes], receive: Receive) -> Receive:
    """Return a `receive` that first hands over a body that was read, taking it from `chunks`."""
    chunks.reverse()

    async def replay() -> Message:
        if not chunks:
            return await receive()
        return {"type": "http.request", "body": chunks.pop(), "more_body": bool(chunks)}

    return replay
