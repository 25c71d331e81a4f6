"""Calls from a replica to the camera actors, with deadlines and counted bytes."""

import logging
import pickle
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import ray

from actors import board
from actors.hosts import Call, Lane, Outcome
from actors.nodes import Nodes
from crosscam.camera.roster import Roster
from crosscam.cloud import patience
from crosscam.errors import UnavailableError

#: What Ray, gRPC and TCP add to each call and to each reply; the cluster test checks the sums.
CALL_OVERHEAD_BYTES = 900
REPLY_OVERHEAD_BYTES = 500
#: How finely the wait for each host is measured.
_TICK_S = 0.05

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
        waited_s = patience.waited_s() if lane.hurried else defaultdict(float)
        for host, call in calls.items():
            handle = self._handle(host)
            spent = waited_s[host] >= timeout_s
            if handle is None or spent or (lane.hurried and self._is_overdue(host)):
                outcomes[host] = Outcome(error=UnavailableError("it is not answering"))
                continue
            payload = pickle.dumps(call, pickle.HIGHEST_PROTOCOL)
            reference = getattr(handle, lane.value).remote(payload)
            sent[reference] = host, len(payload) + CALL_OVERHEAD_BYTES
        if not sent:
            return outcomes
        hosts = {reference: host for reference, (host, _) in sent.items()}
        replies = self._collect(hosts, lane, timeout_s, waited_s)
        for reference, (host, size) in sent.items():
            if reply := replies.get(reference):
                value, error = pickle.loads(reply)
                outcomes[host] = Outcome(value, error, size, len(reply) + REPLY_OVERHEAD_BYTES)
            else:
                outcomes[host] = Outcome(None, UnavailableError("it is not answering"), size)
        return outcomes

    def _collect(
        self,
        hosts: Mapping[ray.ObjectRef, str],
        lane: Lane,
        timeout_s: float,
        waited_s: dict[str, float],
    ) -> dict[ray.ObjectRef, bytes]:
        """Return the replies that come before their hosts' `waited_s` has grown to `timeout_s`."""
        replies: dict[ray.ObjectRef, bytes] = {}
        waiting, since = list(hosts), time.monotonic()
        while waiting:
            left_s = timeout_s - max(waited_s[hosts[reference]] for reference in waiting)
            wait_s = min(left_s, _TICK_S) if lane.hurried else left_s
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
            if lane.hurried:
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

    def _handle(self, host: str) -> Any:
        if host not in self._handles:
            try:
                self._handles[host] = ray.get_actor(host)
            except ValueError:
                return None
        return self._handles.get(host)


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
