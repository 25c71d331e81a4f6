"""What the head tells every node, through Ray's key-value store.

An actor that restarts reads the present state here, not the arguments that it first had.
"""

import pickle

import ray
from ray.experimental import internal_kv

from crosscam.camera.roster import Roster
from crosscam.site_folder import SiteFolder

_NAMESPACE = b"crosscam"
_STAMP_FILE = "rosters"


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
    """Publish a roster from the head, whose other processes notice by `roster_stamp`."""
    put("roster", pickle.dumps(roster))
    with (roster.folder.run_dir / _STAMP_FILE).open("ab") as stamp:
        stamp.write(b".")


def latest_roster() -> Roster:
    return pickle.loads(get("roster"))


def roster_stamp(folder: SiteFolder) -> int:
    """Return a number that grows with each roster. It costs no call to Ray, but needs the head."""
    return (folder.run_dir / _STAMP_FILE).stat().st_size
