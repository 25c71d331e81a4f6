"""The zones and positions of cameras, which searches and cases need after a camera has left."""

from collections.abc import Collection

from crosscam.client.open_search_models import RemovedCamera
from crosscam.cloud.network import Network


def removed_cameras(network: Network, among: Collection[str] | None) -> list[RemovedCamera]:
    """Return those of some cameras, or with None of all, that the site once had."""
    config = network.config
    if among is not None and config.cameras.keys() >= set(among):
        return []
    return [
        RemovedCamera(name=name, zone=last.zone or config.zone, position=last.position)
        for name, last in network.folder.removed(config.cameras).items()
        if among is None or name in among
    ]
