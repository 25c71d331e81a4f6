"""Reaching the nodes that hold a site's galleries, from a command."""

from collections.abc import Iterator
from contextlib import contextmanager

from actors.nodes import Nodes
from cluster.ray_start import cluster_ray
from crosscam.config import SiteConfig
from crosscam.errors import InputError, UnavailableError


@contextmanager
def nodes_of(config: SiteConfig, address: str | None) -> Iterator[Nodes]:
    """Reach every node that holds one of the site's cameras, and any other at `address`."""
    wanted = sorted({camera.node for camera in config.cameras.values() if camera.node})
    if address is None:
        if wanted:
            raise InputError(f"node {wanted[0]} holds galleries: name its cluster with --address")
        yield Nodes({})
        return
    with cluster_ray(address):
        nodes = Nodes.of_cluster()
        if absent := [node for node in wanted if not nodes.reaches(node)]:
            raise UnavailableError(f"node {absent[0]} holds galleries, but is not in the cluster")
        yield nodes
