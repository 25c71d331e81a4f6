"""Calls from a replica to the camera actors, with deadlines and counted bytes."""

import logging
import pickle
import time
from collections.abc import Mapping
from typing import Any

import ray

from actors import board
from actors.hosts import Call, Lane, Outcome
from actors.nodes import Nodes
from crosscam.camera.roster import Roster
from crosscam.errors import UnavailableError

#: What Ray, gRPC and TCP add to each call and to each reply; the cluster test checks the sums.
CALL_OVERHEAD_BYTES = 900
REPLY_OVERHEAD_BYTES = 500

log = logging.getLogger(__name__)


class RayHosts:
    """The camera actors of the site, as a process on its head sees them."""

    def __init__(self) -> None:
        roster = board.latest_roster()
        self._folder = roster.folder
        self._latest = -1, roster
        self._handles: dict[str, Any] = {}
        self._overdue: dict[str, ray.ObjectRef] = {}
        for host in roster.hosts:
            self._handle(host)

    @property
    def roster(self) -> Roster:
        stamp = board.roster_stamp(self._folder)
        known, roster = self._latest
        if stamp != known:
            roster = board.latest_roster()
            self._latest = stamp, roster
            for host in self._handles.keys() - roster.hosts.keys():
                self._handles.pop(host, None)
                self._overdue.pop(host, None)
        return roster

    def nodes(self) -> Nodes:
        return Nodes.of_cluster()

    def publish_model(self, model: bytes) -> None:
        board.put("model", model)

    def call(self, calls: Mapping[str, Call], lane: Lane, timeout_s: float) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        sent: dict[ray.ObjectRef, tuple[str, int]] = {}
        for host, call in calls.items():
            handle = self._handle(host)
            if handle is None or (lane.hurried and self._is_overdue(host)):
                outcomes[host] = Outcome(error=UnavailableError("it is not answering"))
                continue
            payload = pickle.dumps(call, pickle.HIGHEST_PROTOCOL)
            reference = getattr(handle, lane.value).remote(payload)
            sent[reference] = host, len(payload) + CALL_OVERHEAD_BYTES
        if not sent:
            return outcomes
        deadline = time.monotonic() + timeout_s
        try:
            replies = dict(zip(sent, ray.get(list(sent), timeout=timeout_s), strict=True))
        except ray.exceptions.RayError:
            replies = self._salvage(sent, lane, max(0.0, deadline - time.monotonic()))
        for reference, (host, size) in sent.items():
            if reply := replies.get(reference):
                value, error = pickle.loads(reply)
                outcomes[host] = Outcome(value, error, size, len(reply) + REPLY_OVERHEAD_BYTES)
            else:
                outcomes[host] = Outcome(None, UnavailableError("it is not answering"), size)
        return outcomes

    def _salvage(
        self, sent: Mapping[ray.ObjectRef, tuple[str, int]], lane: Lane, timeout_s: float
    ) -> dict[ray.ObjectRef, bytes]:
        """Return the replies that do come, after a host has failed or is slow."""
        ready, late = ray.wait(list(sent), num_returns=len(sent), timeout=timeout_s)
        if lane.hurried:
            self._overdue.update({sent[reference][0]: reference for reference in late})
        replies = {}
        for reference in ready:
            try:
                replies[reference] = ray.get(reference, timeout=0)
            except ray.exceptions.RayTaskError as error:
                log.error("%s failed: %s", sent[reference][0], error)
            except ray.exceptions.RayError:
                continue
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

    def _handle(self, host: str) -> Any:
        if host not in self._handles:
            try:
                self._handles[host] = ray.get_actor(host)
            except ValueError:
                return None
        return self._handles.get(host)
