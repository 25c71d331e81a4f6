"""Middleware for Serve's proxy: a request takes a replica's place only once its body is whole.

The proxy alone would give a place to an upload that has stalled, and buffer bodies without bound.
"""

import asyncio
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosscam.access.limits import MIB, RequestLimits
from crosscam.errors import CrosscamError, TooSlowError, UnavailableError
from serve_app.limits import check_size, replaying
from serve_app.problems import problem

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

    def __init__(self, app: ASGIApp, limits: RequestLimits) -> None:
        self._app = app
        self._limits = limits
        self._arriving: set[_Body] = set()
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        body = _Body(asyncio.timeout(SILENCE_S))
        try:
            await self._collect(body, Headers(scope=scope), receive)
        except CrosscamError as error:
            self._drop(body)
            refusal = problem(error.status, str(error))
            if isinstance(error, TooSlowError):
                refusal.headers["connection"] = "close"
            await refusal(scope, receive, send)
        except ClientDisconnect:
            return
        else:
            await self._app(scope, replaying(body.chunks, receive), send)
        finally:
            self._drop(body)

    async def _collect(self, body: _Body, headers: Headers, receive: Receive) -> None:
        most_bytes, now = self._limits.body_mib * MIB, asyncio.get_running_loop().time
        check_size(headers, 0, most_bytes)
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
                    check_size(headers, body.size, most_bytes)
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


def middlewares() -> list[Middleware]:
    """Serve's proxy calls this at its start; `cluster/ray_env.py` names it."""
    from actors import board

    return [Middleware(Intake, limits=board.latest_roster().config.limits)]
