"""Calls to camera actors that are under way, and the wait for them."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Protocol, TypeVar

import ray
from ray.actor import ActorProxy

from actors.camera import CameraActor
from crosscam.search.protocol import Lane

Call = TypeVar("Call")

log = logging.getLogger(__name__)


class Carrier(Protocol[Call]):
    """A way to reach hosts. It is safe on any thread."""

    def send(self, host: str, lane: Lane, request: bytes) -> Call | None:
        """Start a call, unless the host is known to be away."""

    def wait(self, calls: Mapping[str, Call], timeout_s: float) -> dict[str, bytes | None]:
        """Wait for each host's call. Return the replies so far, with None where a call failed."""

    def give_up(self, call: Call) -> None:
        """Wait no longer for a call. Its host may still carry it out."""

    def has_ended(self, call: Call) -> bool:
        """Whether the host is done with a call that was given up."""

    def forget(self, host: str) -> None:
        """Drop whatever is kept for a host that has left the site."""


class RayCalls:
    """Reaches an actor on any node."""

    def __init__(self) -> None:
        self._actors: dict[str, ActorProxy[CameraActor]] = {}

    def find(self, host: str) -> "ActorProxy[CameraActor] | None":
        if host not in self._actors:
            with suppress(ValueError):
                self._actors[host] = ray.get_actor(host)
        return self._actors.get(host)

    def send(self, host: str, lane: Lane, request: bytes) -> ray.ObjectRef | None:
        if not (actor := self.find(host)):
            return None
        if lane is Lane.SEARCH:
            return actor.search.remote(request)
        return (actor.ingest if lane is Lane.INGEST else actor.other).remote(request)

    def wait(self, calls: Mapping[str, ray.ObjectRef], timeout_s: float) -> dict[str, bytes | None]:
        waiting = list(calls.values())
        try:  # As a rule all answer, and one call to Ray is enough.
            return dict(zip(calls, ray.get(waiting, timeout=timeout_s), strict=True))
        except ray.exceptions.RayError:
            ready = set(ray.wait(waiting, num_returns=len(waiting), timeout=0)[0])
            return {host: _read(host, call) for host, call in calls.items() if call in ready}

    def give_up(self, call: ray.ObjectRef) -> None:
        """Ray needs no word of it."""

    def has_ended(self, call: ray.ObjectRef) -> bool:
        return bool(ray.wait([call], timeout=0)[0])

    def forget(self, host: str) -> None:
        self._actors.pop(host, None)


def _read(host: str, call: ray.ObjectRef) -> bytes | None:
    try:
        return ray.get(call, timeout=1)
    except ray.exceptions.RayError as error:
        if isinstance(error, ray.exceptions.RayTaskError):
            log.error("%s failed: %s", host, error)
        return None
