"""Requests from the cloud to the camera actors, with deadlines and counted bytes."""

import os
import pickle
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import ray

from actors.calls import Call, Carrier, RayCalls
from actors.head import CALL_OVERHEAD_BYTES, REPLY_OVERHEAD_BYTES
from actors.nodes import Nodes, Value, on_node
from actors.sockets import SocketCalls
from crosscam.camera.messages import Answer
from crosscam.camera.roster import Roster
from crosscam.cloud import patience
from crosscam.cloud.publication import Publication
from crosscam.errors import CrosscamError, UnavailableError
from crosscam.search.protocol import Lane, Reply, Request
from crosscam.site_folder import SiteFolder

#: How finely the wait for each host is measured.
_TICK_S = 0.05


class RayHosts:
    """The camera actors of the site, as a process on its head sees them.

    With a Ray of its own, a site's searches go over Unix sockets, unless `only_ray` is set.
    """

    def __init__(self, folder: SiteFolder, only_ray: bool = False) -> None:
        self._publication = Publication(folder)
        roster, self._ray = self.roster, RayCalls()
        self._hosts = roster.hosts
        self._quick: Carrier[Any] = self._ray
        if roster.sockets and not only_ray:
            self._quick = SocketCalls(roster.sockets)
        else:
            for host in roster.hosts:
                self._ray.find(host)
        #: For each host, the search's call that missed its deadline.
        self._overdue: dict[str, object] = {}

    @property
    def roster(self) -> Roster:
        return self._publication.roster()

    def ask(self, requests: Mapping[str, Request[Reply]], timeout_s: float) -> list[Answer[Reply]]:
        self._forget_the_gone()
        hurried = any(request.lane is Lane.SEARCH for request in requests.values())
        carrier: Carrier[Any] = self._quick if hurried else self._ray
        waited_s = patience.waited_s() if hurried else defaultdict(float)
        calls: dict[str, object] = {}
        sizes: dict[str, int] = {}
        for host, request in requests.items():
            if waited_s[host] < timeout_s and not (hurried and self._is_overdue(host)):
                payload = pickle.dumps(request, pickle.HIGHEST_PROTOCOL)
                if call := carrier.send(host, request.lane, payload):
                    calls[host], sizes[host] = call, len(payload) + CALL_OVERHEAD_BYTES
        replies = self._collect(carrier, calls, hurried, timeout_s, waited_s)
        answers = {
            host: replace(
                pickle.loads(reply),
                bytes_down=sizes[host],
                bytes_up=len(reply) + REPLY_OVERHEAD_BYTES,
            )
            for host, reply in replies.items()
            if reply
        }
        return [
            answers.get(host) or Answer.failed(request, bytes_down=sizes.get(host, 0))
            for host, request in requests.items()
        ]

    def on_node(self, node: str | None, work: Callable[[], Value]) -> Value:
        return Nodes.of_cluster().run(node, work)

    def apart(self, work: Callable[[], Value]) -> Value:
        """It runs at low priority, in a process that then ends and gives back its memory."""
        task: Any = ray.remote(num_cpus=0, resources=on_node(), max_retries=0, max_calls=1)(_nicely)
        try:
            return ray.get(task.remote(work))
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, CrosscamError):
                raise error.cause from None
            raise
        except ray.exceptions.RayError as error:
            raise UnavailableError(
                "the process that did the work died; try a smaller one"
            ) from error

    def _collect(
        self,
        carrier: Carrier[Call],
        calls: dict[str, Call],
        hurried: bool,
        timeout_s: float,
        waited_s: dict[str, float],
    ) -> dict[str, bytes | None]:
        """Return the replies that come before their hosts' `waited_s` has grown to `timeout_s`."""
        replies: dict[str, bytes | None] = {}
        since = time.monotonic()
        while calls:
            left_s = timeout_s - max(waited_s[host] for host in calls)
            replies |= carrier.wait(calls, min(left_s, _TICK_S) if hurried else left_s)
            before, since = since, time.monotonic()
            for host in list(calls):
                waited_s[host] += since - before
                if host in replies:
                    del calls[host]
                elif waited_s[host] >= timeout_s:
                    carrier.give_up(late := calls.pop(host))
                    if hurried:
                        self._overdue[host] = late
        return replies

    def _is_overdue(self, host: str) -> bool:
        """Whether a call that missed its deadline is still out, so that another would only wait."""
        call = self._overdue.get(host)
        if call is None:
            return False
        if not self._quick.has_ended(call):
            return True
        self._overdue.pop(host, None)
        return False

    def _forget_the_gone(self) -> None:
        before, self._hosts = self._hosts, self.roster.hosts
        if before is not self._hosts:
            for host in before.keys() - self._hosts.keys():
                self._ray.forget(host)
                self._quick.forget(host)
                self._overdue.pop(host, None)


def _nicely(work: Callable[[], Value]) -> Value:
    os.nice(19)
    return work()
