"""A replica's copy of the credentials, which spares each request a call to the cloud's state."""

import asyncio
import math
import time
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool

from crosscam.access.roles import User
from crosscam.access.users import Credential, Kind

#: The longest that a replica honours a credential after it was revoked through another replica.
MAX_AGE_S = 2.0


class Roster:
    """Credentials by digest, read again when they are older than `MAX_AGE_S`."""

    def __init__(
        self,
        fetch: Callable[[], dict[str, Credential]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._fetch = fetch
        self._clock = clock
        self._credentials: dict[str, Credential] = {}
        self._read_at = self._changed_at = -math.inf
        self._reading = asyncio.Lock()

    def forget(self) -> None:
        """Make a change to users that this replica has just made take effect here at once."""
        self._changed_at = self._clock()

    async def find(self, digest: str, kind: Kind, *, look_again: bool) -> User | None:
        """Return a credential's user. With `look_again`, one that was just issued is found too."""
        now = self._clock()
        unknown = look_again and digest not in self._credentials
        await self._read_after(now if unknown else max(now - MAX_AGE_S, self._changed_at))
        found = self._credentials.get(digest)
        return found.user if found and found.kind is kind and found.expires > time.time() else None

    async def _read_after(self, moment: float) -> None:
        if self._read_at > moment:
            return
        async with self._reading:
            if self._read_at <= moment:
                started = self._clock()
                self._credentials = await run_in_threadpool(self._fetch)
                self._read_at = started
