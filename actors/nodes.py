"""Running a function where a camera's gallery is: here, or on a node of the cluster."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from crosscam.backbones.config import BackboneConfig
from crosscam.errors import CrosscamError, UnavailableError
from crosscam.site_folder import SiteFolder

Value = TypeVar("Value")


class Nodes:
    """A `node` of None is this machine. Ray is imported only to reach another."""

    def __init__(self, addresses: dict[str | None, str]) -> None:
        #: The address that each name for a live node stands for.
        self.addresses = addresses

    @classmethod
    def of_cluster(cls) -> "Nodes":
        """Return the live nodes of the Ray that this process has joined."""
        import ray

        addresses: dict[str | None, str] = {None: ray.util.get_node_ip_address()}
        for node in ray.nodes():
            if node["Alive"]:
                address = node["NodeManagerAddress"]
                addresses.setdefault(node["NodeManagerHostname"], address)
                addresses[address] = address
        return cls(addresses)

    def reaches(self, node: str | None) -> bool:
        return node is None or node in self.addresses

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
        if not self.reaches(node):
            raise UnavailableError(f"node {node} is not in the cluster")
        import ray

        from actors.board import on_node

        task = ray.remote(generator).options(
            num_cpus=0,
            max_retries=0,
            resources=on_node(self.addresses[node]),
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


def _once(function: Callable[..., Value], *args: Any) -> Iterator[Value]:
    yield function(*args)
