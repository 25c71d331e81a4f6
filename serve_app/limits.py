"""Reading a request's body within the site's limits, before any parser sees it."""

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from crosscam.access.limits import MIB, RequestLimits, json_shape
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
            _check_json(body, limits)
        else:
            await run_in_threadpool(_check_json, body, limits)
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _check_json(body: bytes, limits: RequestLimits) -> None:
    if b"\0" in body:  # Python would read it as UTF-16 or UTF-32, which `json_shape` does not.
        raise InputError("the body is not JSON in UTF-8")
    depth, values = json_shape(body)
    if depth > limits.json_depth:
        raise TooLargeError(f"the JSON is nested deeper than the limit of {limits.json_depth}")
    if values > limits.json_values:
        raise TooLargeError(
            f"the JSON has more than the limit of {limits.json_values:,} values;"
            " send smaller batches, or Arrow"
        )
