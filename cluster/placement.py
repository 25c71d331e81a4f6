"""Which actor hosts each camera, and on which node."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import psutil

#: An idle actor takes about this much memory, and a call to each takes 2 ms of a core.
_ACTOR_BYTES = 100 * 2**20
_ACTORS_PER_CORE = 4


@dataclass(frozen=True)
class Host:
    """An actor's node, by address, and its cameras."""

    node: str
    cameras: tuple[str, ...]


def place(
    nodes: Mapping[str, str], per_actor: int, present: Mapping[str, Host], names: Iterator[str]
) -> dict[str, Host]:
    """Return the hosts for cameras on these `nodes`. No camera leaves a `present` host needlessly.

    New hosts are named from `names`.
    """
    waiting: dict[str, list[str]] = defaultdict(list)
    kept = {
        name: [camera for camera in host.cameras if nodes.get(camera) == host.node]
        for name, host in present.items()
    }
    placed = {camera for cameras in kept.values() for camera in cameras}
    for camera, node in nodes.items():
        if camera not in placed:
            waiting[node].append(camera)
    hosts = {}
    for name, cameras in kept.items():
        node, room = present[name].node, per_actor - len(cameras)
        if cameras:
            hosts[name] = Host(node, (*cameras, *waiting[node][:room]))
            del waiting[node][:room]
    for node, cameras in waiting.items():
        for start in range(0, len(cameras), per_actor):
            hosts[next(names)] = Host(node, tuple(cameras[start : start + per_actor]))
    return hosts


def machine_size() -> tuple[int, int]:
    """Return the cores that this process may use, and the bytes of memory."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1, psutil.virtual_memory().total


def packing_for(cameras: int, cores: int, memory_bytes: int) -> int:
    """Return the `cameras_per_actor` at which one machine can simulate this many cameras.

    Once they must share, an actor for each core scans as fast as more would, with fewer calls.
    """
    room = max(1, memory_bytes // 4 // _ACTOR_BYTES)
    if cameras <= min(max(8, _ACTORS_PER_CORE * cores), room):
        return 1
    return math.ceil(cameras / min(cores, room))
