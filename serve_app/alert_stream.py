"""Alerts as server-sent events. A listener holds no thread: one task looks for changes for all."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse

from crosscam.access.roles import Role, User
from crosscam.client.follow_models import EVENT_STREAM, FollowInfo
from crosscam.cloud.cloud import Cloud
from crosscam.cloud.follows.follows import PAGE, News
from crosscam.errors import CredentialError, CrosscamError, NotFoundError, TooManyRequestsError
from serve_app.access.callers import Proof

#: One user's, on one replica.
MOST_STREAMS = 32
_LOOK_EVERY_S = 0.05
_CHECK_CREDENTIAL_EVERY_S = 1.0
_HEARTBEAT_S = 10.0


@dataclass
class Listening:
    """Who listens to what, and the number of the last alert that they have."""

    proof: Proof
    after: int
    search_id: str | None
    images: bool

    def user(self, cloud: Cloud) -> User:
        """Return the user as they are now, for as long as they may listen."""
        user = cloud.stores.users.find(self.proof.digest, self.proof.kind)
        if user is None or user.role not in (Role.OPERATOR, Role.ADMIN):
            raise CredentialError(f"the {self.proof.kind} has expired or was revoked")
        return user

    def read(self, cloud: Cloud) -> tuple[User, News]:
        user = self.user(cloud)
        return user, cloud.follows.news(user, self.after, self.search_id, images=self.images)


class Streams:
    """The open streams of one replica."""

    def __init__(self) -> None:
        self._open: Counter[str] = Counter()
        self._changed = asyncio.Event()
        self._looking: asyncio.Task[None] | None = None

    async def open(self, cloud: Cloud, listening: Listening) -> StreamingResponse:
        """Return the response, or raise whatever refuses it."""
        if self._open[listening.proof.user.name] >= MOST_STREAMS:
            raise TooManyRequestsError(f"a user has at most {MOST_STREAMS} streams; close some")
        if listening.search_id is not None:
            await run_in_threadpool(cloud.searches.load, listening.proof.user, listening.search_id)
        headers = {"x-accel-buffering": "no"}  # Or else nginx would hold events back.
        return StreamingResponse(self._counted(cloud, listening), 200, headers, EVENT_STREAM)

    async def _counted(self, cloud: Cloud, listening: Listening) -> AsyncIterator[str]:
        name = listening.proof.user.name
        self._open[name] += 1
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._look(cloud))
        try:
            yield ": open\n\n"
            with suppress(CrosscamError):  # The listener learns the cause when it comes back.
                async for text in self._events(cloud, listening):
                    yield text
        finally:
            self._open[name] -= 1

    async def _events(self, cloud: Cloud, listening: Listening) -> AsyncIterator[str]:
        told: dict[str, FollowInfo] = {}
        beat_at = time.monotonic() + _HEARTBEAT_S
        while True:
            changed, gone = self._changed, False
            try:
                user, news = await run_in_threadpool(listening.read, cloud)
            except NotFoundError:
                news, gone = News([], []), True
            for alert in news.alerts:
                listening.after = alert.number
                yield f"event: alert\nid: {alert.number}\ndata: {alert.model_dump_json()}\n\n"
            if len(news.alerts) == PAGE:
                continue
            before, told = told, {follow.search_id: follow for follow in news.follows}
            for follow in _changes(before, told):
                yield f"event: follow\ndata: {follow.model_dump_json()}\n\n"
            if gone:
                return
            while True:
                if time.monotonic() > beat_at:
                    beat_at = time.monotonic() + _HEARTBEAT_S
                    yield ":\n\n"
                if await _is_set(changed) or await run_in_threadpool(listening.user, cloud) != user:
                    break

    async def _look(self, cloud: Cloud) -> None:
        """Wake the listeners whenever a follow has changed, for as long as there are any."""
        seen: object = None
        while self._open.total():
            with suppress(CrosscamError):
                if (stamp := await run_in_threadpool(cloud.follows.stamp)) != seen:
                    seen, changed, self._changed = stamp, self._changed, asyncio.Event()
                    changed.set()
            await asyncio.sleep(_LOOK_EVERY_S)


async def _is_set(event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), _CHECK_CREDENTIAL_EVERY_S)
    return event.is_set()


def _changes(before: dict[str, FollowInfo], now: dict[str, FollowInfo]) -> list[FollowInfo]:
    """A follow whose search no longer opens for the listener is, to them, closed."""
    lost = [follow for search, follow in before.items() if search not in now and not follow.ended]
    closed = [follow.model_copy(update={"ended": "closed"}) for follow in lost]
    return closed + [follow for search, follow in now.items() if before.get(search) != follow]
