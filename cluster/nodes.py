"""Running a function where a camera's gallery is: here, or on a node of the cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from cluster.ray_start import cluster_ray
from crosscam.backbones.config import BackboneConfig
from crosscam.config import SiteConfig
from crosscam.errors import CrosscamError, InputError, UnavailableError
from crosscam.site_folder import SiteFolder

Value = TypeVar("Value")


class Nodes:
    """A `node` of None is this machine."""

    def __init__(self, addresses: dict[str | None, str]) -> None:
        self._addresses = addresses

    def run(self, node: str | None, function: Callable[..., Value], *args: Any) -> Value:
        (value,) = self.stream(node, _once, function, *args)
        return value

    def stream(
        self, node: str | None, generator: Callable[..., Iterator[Value]], *args: Any
    ) -> Iterator[Value]:
        """Yield what `generator(*args)` yields on `node`, which keeps only a little ahead."""
        if node is None:
            yield from generator(*args)
            return
        import ray

        from actors.board import on_node

        task = ray.remote(generator).options(
            num_cpus=0,
            max_retries=0,
            resources=on_node(self._addresses[node]),
            _generator_backpressure_num_objects=2,
        )
        try:
            for reference in task.remote(*args):
                yield ray.get(reference)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, CrosscamError | OSError):
                raise UnavailableError(f"on node {node}: {error.cause}") from None
            raise
        except ray.exceptions.RayError as error:
            raise UnavailableError(f"node {node} stopped answering") from error

    def carry(
        self, node: str | None, backbone: BackboneConfig, files: list[Path], site: SiteFolder
    ) -> BackboneConfig:
        """Copy a backbone's files to `node`, and return its settings there."""
        if node is None or not files:
            return backbone
        from actors import model_files

        hashes = model_files.publish({backbone: files})[backbone]
        return self.run(node, model_files.fetch, backbone, hashes, site)


@contextmanager
def nodes_of(config: SiteConfig, address: str | None) -> Iterator[Nodes]:
    """Reach every node that holds one of the site's galleries."""
    wanted = sorted({camera.node for camera in config.cameras.values() if camera.node})
    if not wanted:
        yield Nodes({})
        return
    if address is None:
        raise InputError(f"node {wanted[0]} holds galleries: name its cluster with --address")
    with cluster_ray(address):
        from cluster.supervisor import node_addresses

        addresses = node_addresses()
        if absent := [node for node in wanted if node not in addresses]:
            raise UnavailableError(f"node {absent[0]} holds galleries, but is not in the cluster")
        yield Nodes(addresses)


def _once(function: Callable[..., Value], *args: Any) -> Iterator[Value]:
    yield function(*args)
