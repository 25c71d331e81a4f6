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
    too_large = f"the body is larger than the limit of {most_bytes:,} bytes"
    declared = headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > most_bytes:
        raise TooLargeError(too_large)

    chunks, size, more = [], 0, True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunks.append(message.get("body", b""))
        more = message.get("more_body", False)
        size += len(chunks[-1])
        if size > most_bytes:
            raise TooLargeError(too_large)
    body = b"".join(chunks)

    if body and "json" in headers.get("content-type", "json").lower():
        if size < MIB:
            check_json(body, limits)
        else:
            await run_in_threadpool(check_json, body, limits)
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
