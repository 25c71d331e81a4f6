"""Doing work where a camera's gallery is: here, or on a node of the cluster.

Ray is imported only to reach another node. A `node` of None is this machine.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from crosscam.errors import CrosscamError, UnavailableError

Value = TypeVar("Value")


def on_node(address: str | None = None) -> dict[str, float]:
    """Return the `resources` that keep an actor or a task on a node, by default on this one."""
    import ray

    return {f"node:{address or ray.util.get_node_ip_address()}": 0.0001}


class Nodes:
    def __init__(self, addresses: dict[str | None, str]) -> None:
        #: The address that each name for a live node stands for.
        self.addresses = addresses
        self._steppers: dict[str, Any] = {}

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

    def run(self, node: str | None, work: Callable[[], Value]) -> Value:
        if node is None:
            return work()
        import ray

        with self._reaching(node) as options:
            task: Any = ray.remote(_do).options(max_retries=0, **options)
            return ray.get(task.remote(work))

    def stream(self, node: str | None, work: Callable[[], Iterator[Value]]) -> Iterator[Value]:
        """Yield what `work()` yields on `node`, which takes each step only when it is asked."""
        if node is None:
            yield from work()
            return
        import ray

        with self._reaching(node) as options:
            if node not in self._steppers:
                self._steppers[node] = ray.remote(_Stepper).options(**options).remote()
            stepper = self._steppers[node]
            ray.get(stepper.begin.remote(work))
            while values := ray.get(stepper.step.remote()):
                yield from values

    @contextmanager
    def _reaching(self, node: str) -> Iterator[dict[str, Any]]:
        import ray

        if not self.reaches(node):
            raise UnavailableError(f"node {node} is not in the cluster")
        try:
            yield {"num_cpus": 0, "resources": on_node(self.addresses[node])}
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, CrosscamError | OSError):
                raise UnavailableError(f"on node {node}: {error.cause}") from None
            raise
        except ray.exceptions.RayError as error:
            raise UnavailableError(f"node {node} stopped answering") from error


def _do(work: Callable[[], Value]) -> Value:
    return work()


class _Stepper:
    def begin(self, work: Callable[[], Iterator[object]]) -> None:
        self._steps = work()

    def step(self) -> list[object]:
        return list(islice(self._steps, 1))
