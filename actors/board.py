"""What the head tells every node, through Ray's key-value store.

An actor that restarts reads the present state here, not the arguments that it first had.
"""

import pickle

import ray
from ray.experimental import internal_kv

from crosscam.camera.roster import Roster

_NAMESPACE = b"crosscam"


def this_node() -> dict[str, float]:
    """Return the `resources` that keep an actor on the caller's node."""
    return on_node(ray.util.get_node_ip_address())


def on_node(address: str) -> dict[str, float]:
    """Return the `resources` that keep an actor or a task on the node at `address`."""
    return {f"node:{address}": 0.0001}


def put(key: str, value: bytes) -> None:
    internal_kv._internal_kv_put(key, value, overwrite=True, namespace=_NAMESPACE)


def get(key: str) -> bytes:
    """Return the value of `key`, which is empty if there is none."""
    return internal_kv._internal_kv_get(key, namespace=_NAMESPACE) or b""


def publish_roster(roster: Roster) -> None:
    put("roster", pickle.dumps(roster))
    put("roster-version", str(roster.version).encode())


def latest_roster(known: Roster | None = None) -> Roster:
    """Return the published roster, which is not fetched again if it is `known`."""
    if known is not None and get("roster-version") == str(known.version).encode():
        return known
    return pickle.loads(get("roster"))
