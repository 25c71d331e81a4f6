"""Requests from the cloud to the camera actors, with deadlines and counted bytes."""

import logging
import os
import pickle
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import ray
from ray.actor import ActorProxy

from actors.camera import CameraActor
from actors.nodes import Nodes, Value, on_node
from crosscam.camera.messages import Answer
from crosscam.camera.roster import Roster
from crosscam.cloud import patience
from crosscam.cloud.publication import Publication
from crosscam.errors import CrosscamError, UnavailableError
from crosscam.search.protocol import Lane, Reply, Request
from crosscam.site_folder import SiteFolder

#: What Ray, gRPC and TCP add to each call and to each reply; the cluster test checks the sums.
CALL_OVERHEAD_BYTES = 900
REPLY_OVERHEAD_BYTES = 500
#: How finely the wait for each host is measured.
_TICK_S = 0.05

log = logging.getLogger(__name__)


class RayHosts:
    """The camera actors of the site, as a process on its head sees them."""

    def __init__(self, folder: SiteFolder) -> None:
        self._publication = Publication(folder)
        self._actors: dict[str, ActorProxy[CameraActor]] = {}
        self._overdue: dict[str, ray.ObjectRef] = {}
        for host in self.roster.hosts:
            self._actor(host)

    @property
    def roster(self) -> Roster:
        return self._publication.roster()

    def ask(self, requests: Mapping[str, Request[Reply]], timeout_s: float) -> list[Answer[Reply]]:
        hurried = any(request.lane is Lane.SEARCH for request in requests.values())
        waited_s = patience.waited_s() if hurried else defaultdict(float)
        hosts: dict[ray.ObjectRef, str] = {}
        sizes: dict[str, int] = {}
        for host, request in requests.items():
            actor = self._actor(host)
            if actor and waited_s[host] < timeout_s and not (hurried and self._is_overdue(host)):
                payload = pickle.dumps(request, pickle.HIGHEST_PROTOCOL)
                hosts[_send(actor, request.lane, payload)] = host
                sizes[host] = len(payload) + CALL_OVERHEAD_BYTES
        replies = self._collect(hosts, hurried, timeout_s, waited_s)
        answers = {
            hosts[call]: replace(
                pickle.loads(reply),
                bytes_down=sizes[hosts[call]],
                bytes_up=len(reply) + REPLY_OVERHEAD_BYTES,
            )
            for call, reply in replies.items()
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
        hosts: Mapping[ray.ObjectRef, str],
        hurried: bool,
        timeout_s: float,
        waited_s: dict[str, float],
    ) -> dict[ray.ObjectRef, bytes]:
        """Return the replies that come before their hosts' `waited_s` has grown to `timeout_s`."""
        replies: dict[ray.ObjectRef, bytes] = {}
        waiting, since = list(hosts), time.monotonic()
        while waiting:
            left_s = timeout_s - max(waited_s[hosts[reference]] for reference in waiting)
            wait_s = min(left_s, _TICK_S) if hurried else left_s
            try:  # As a rule all answer, and one call to Ray is enough.
                replies |= zip(waiting, ray.get(waiting, timeout=wait_s), strict=True)
                late: list[ray.ObjectRef] = []
            except ray.exceptions.RayError:
                ready, late = ray.wait(waiting, num_returns=len(waiting), timeout=0)
                replies |= _read(ready, hosts)
            before, since = since, time.monotonic()
            for reference in waiting:
                waited_s[hosts[reference]] += since - before
            waiting = [reference for reference in late if waited_s[hosts[reference]] < timeout_s]
            if hurried:
                self._overdue.update({hosts[each]: each for each in set(late).difference(waiting)})
        return replies

    def _is_overdue(self, host: str) -> bool:
        """Whether a call that missed its deadline is still out, so that another would only wait."""
        reference = self._overdue.get(host)
        if reference is None:
            return False
        if not ray.wait([reference], timeout=0)[0]:
            return True
        self._overdue.pop(host, None)
        return False

    def _actor(self, host: str) -> "ActorProxy[CameraActor] | None":
        if host not in self._actors:
            for gone in self._actors.keys() - self.roster.hosts.keys():
                self._actors.pop(gone, None)
                self._overdue.pop(gone, None)
            with suppress(ValueError):
                self._actors[host] = ray.get_actor(host)
        return self._actors.get(host)


def _send(actor: "ActorProxy[CameraActor]", lane: Lane, request: bytes) -> ray.ObjectRef:
    if lane is Lane.SEARCH:
        return actor.search.remote(request)
    return (actor.ingest if lane is Lane.INGEST else actor.other).remote(request)


def _nicely(work: Callable[[], Value]) -> Value:
    os.nice(19)
    return work()


def _read(
    ready: list[ray.ObjectRef], hosts: Mapping[ray.ObjectRef, str]
) -> dict[ray.ObjectRef, bytes]:
    """Return the replies of the calls that did not fail."""
    try:
        return dict(zip(ready, ray.get(ready, timeout=1), strict=True))
    except ray.exceptions.RayError as error:
        if len(ready) > 1:
            return {key: reply for each in ready for key, reply in _read([each], hosts).items()}
        if isinstance(error, ray.exceptions.RayTaskError):
            log.error("%s failed: %s", hosts[ready[0]], error)
        return {}
