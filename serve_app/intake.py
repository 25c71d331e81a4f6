"""Reading requests' bodies within the site's limits of size, time and memory."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from crosscam.access.limits import MIB, RequestLimits, check_json
from crosscam.errors import InputError, TooLargeError, TooSlowError, UnavailableError

#: How long a body may pause, and how long when another needs its room.
SILENCE_S, CROWDED_SILENCE_S = 30.0, 2.0
#: Bodies up to this size, such as a search's photo, have some room that batches cannot take.
SMALL_BYTES, KEPT_FOR_SMALL_BYTES = 4 * MIB, 32 * MIB


@dataclass(eq=False)
class _Body:
    timer: asyncio.Timeout
    heard_at: float = field(default_factory=time.monotonic)
    chunks: list[bytes] = field(default_factory=list)
    size: int = 0


class Intake:
    """Holds at most two of the largest bodies' worth, from their first byte to their reply."""

    def __init__(self, limits: RequestLimits) -> None:
        self._limits = limits
        self._arriving: set[_Body] = set()
        self._held_bytes = 0

    @asynccontextmanager
    async def body(
        self, headers: Headers, receive: Receive, most_bytes: int
    ) -> AsyncIterator[Receive]:
        """Read and check a body before any parser sees it. Yield a `receive` that hands it over."""
        if headers.get("content-encoding", "identity") != "identity":
            raise InputError("a compressed body is not accepted; send it without Content-Encoding")
        declared = headers.get("content-length", "")
        _check_size(float(declared) if declared.isdecimal() else 0, most_bytes)
        body = _Body(asyncio.timeout(SILENCE_S))

        async def replay() -> Message:
            if body.chunks:
                return {"type": "http.request", "body": body.chunks.pop(), "more_body": False}
            return await receive()

        try:
            await self._collect(body, receive, most_bytes)
            body.chunks = [b"".join(body.chunks)]
            if body.size and "json" in headers.get("content-type", "json").lower():
                if body.size < MIB:
                    check_json(body.chunks[0], self._limits)
                else:
                    await run_in_threadpool(check_json, body.chunks[0], self._limits)
            yield replay
        finally:
            self._drop(body)

    async def _collect(self, body: _Body, receive: Receive, most_bytes: int) -> None:
        now = asyncio.get_running_loop().time
        deadline, more = now() + self._limits.body_s, True
        self._arriving.add(body)
        try:
            async with body.timer:
                while more:
                    body.timer.reschedule(min(now() + SILENCE_S, deadline))
                    message: Message = await receive()
                    if message["type"] != "http.request":
                        raise ClientDisconnect
                    if body not in self._arriving:
                        raise TimeoutError
                    more = message.get("more_body", False)
                    self._add(body, message.get("body", b""))
                    _check_size(body.size, most_bytes)
        except TimeoutError:
            raise TooSlowError(
                f"the body stopped coming, or took over {self._limits.body_s:g} s; send it again"
            ) from None
        finally:
            self._arriving.discard(body)

    def _add(self, body: _Body, chunk: bytes) -> None:
        body.heard_at = time.monotonic()
        room = 2 * self._limits.body_mib * MIB
        room += KEPT_FOR_SMALL_BYTES if body.size + len(chunk) <= SMALL_BYTES else 0
        while chunk and self._held_bytes + len(chunk) > room:
            self._evict(silent_since=body.heard_at - CROWDED_SILENCE_S)
        body.chunks.append(chunk)
        body.size += len(chunk)
        self._held_bytes += len(chunk)

    def _evict(self, silent_since: float) -> None:
        stalled = [each for each in self._arriving if each.size and each.heard_at < silent_since]
        if not stalled:
            raise UnavailableError("the site holds as many uploads as it can; try again")
        largest = max(stalled, key=lambda each: each.size)
        self._drop(largest)
        if not largest.timer.expired():
            largest.timer.reschedule(0)

    def _drop(self, body: _Body) -> None:
        self._arriving.discard(body)
        self._held_bytes -= body.size
        body.chunks.clear()
        body.size = 0


def _check_size(size: float, most_bytes: int) -> None:
    if size > most_bytes:
        raise TooLargeError(f"the body is larger than the limit of {most_bytes:,} bytes")
