"""The holder of the cloud's state, and the two ways to call it: through Ray, and in-process.

A call is a module-level function that takes the state first. Calls run one at a time, so each is
atomic, and a replica can do all that a round needs of the state in a single one.
"""

import pickle
import threading
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar

import ray

from crosscam.errors import CrosscamError, UnavailableError

State = TypeVar("State")
Held = TypeVar("Held", covariant=True)
Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")

ACTOR_NAME = "cloud"
CALL_TIMEOUT_S = 20.0


class Cloud(Protocol[Held]):
    """A way to reach the state."""

    def run(
        self,
        function: Callable[Concatenate[Held, Arguments], Value],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value:
        """Return `function(state, *args, **kwargs)`, or raise the CrosscamError that it raises."""


class LocalCloud(Generic[State]):
    """State in this process."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._lock = threading.Lock()

    def run(self, function: Callable[..., Value], /, *args: Any, **kwargs: Any) -> Value:
        with self._lock:
            return function(self.state, *args, **kwargs)


class CloudActor:
    """Builds the state from its files, at its start and again after each restart."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self._cloud = build()

    def run(self, call: bytes) -> Any:
        """Calls come as bytes, which Ray passes on faster than it serialises objects."""
        function, args, kwargs = pickle.loads(call)
        try:
            return self._cloud.run(function, *args, **kwargs)
        except CrosscamError as error:
            return error  # Raised, it would reach the caller wrapped in a traceback.


class RayCloud:
    """State in a `CloudActor`. While that restarts, a call raises UnavailableError."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor

    @classmethod
    def start(cls, build: Callable[[], Cloud[Any]], resources: dict[str, float]) -> "RayCloud":
        """Start the actor on the node that has `resources`. It lives as long as this process."""
        actor = ray.remote(CloudActor).options(
            name=ACTOR_NAME,
            num_cpus=0,
            resources=resources,
            max_restarts=-1,
            enable_task_events=False,
        )
        return cls(actor.remote(build))

    def wait_until_ready(self) -> None:
        """Return once the actor has built its state."""
        ray.get(self._actor.__ray_ready__.remote())

    def run(self, function: Callable[..., Value], /, *args: Any, **kwargs: Any) -> Value:
        call = pickle.dumps((function, args, kwargs), pickle.HIGHEST_PROTOCOL)
        try:
            reply = ray.get(self._actor.run.remote(call), timeout=CALL_TIMEOUT_S)
        except (ray.exceptions.RayActorError, ray.exceptions.GetTimeoutError) as error:
            raise UnavailableError("the cloud's state did not answer; try again") from error
        if isinstance(reply, CrosscamError):
            raise reply
        return reply


class StoreProxy:
    """Stands for one attribute of the state: each method is one call."""

    def __init__(self, cloud: Cloud[Any], store: str) -> None:
        self._cloud = cloud
        self._store = store

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args, **kwargs: self._cloud.run(_call, self._store, method, args, kwargs)


def _call(
    state: Any, store: str, method: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    return getattr(getattr(state, store), method)(*args, **kwargs)
