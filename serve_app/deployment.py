"""The application on Ray Serve, which starts, checks and replaces its replicas on the head."""

import asyncio
import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc
import ray
import uvicorn
from ray import serve

from actors.hosts import RayHosts
from actors.nodes import on_node
from crosscam.cloud.cloud import Cloud
from crosscam.config import ServerConfig
from crosscam.site_folder import SiteFolder
from serve_app import listener
from serve_app.app import create_app

APPLICATION = "crosscam"
_GRACE_S = 3


class Api:
    """One replica."""

    async def __init__(self, folder: SiteFolder, server: ServerConfig, port: Path) -> None:  # type: ignore[misc]
        _keep_grpc_on_this_node()
        cloud = await asyncio.to_thread(lambda: Cloud(RayHosts(folder)))
        settings = uvicorn.Config(
            create_app(cloud),
            lifespan="off",
            log_config=None,
            # Paths name cameras and searches; the audit log is the record of who asked for what.
            access_log=False,
            server_header=False,
            backlog=listener.BACKLOG,
            timeout_keep_alive=90,
            timeout_graceful_shutdown=_GRACE_S,
            ssl_certfile=server.tls.certificate if server.tls else None,
            ssl_keyfile=server.tls.key if server.tls else None,
        )
        self._server = uvicorn.Server(settings)
        self._serving = asyncio.create_task(self._server.serve([listener.take(port)]))
        while not (self._server.started or self._serving.done()):
            await asyncio.sleep(0.01)
        gc.freeze()  # A full collection of all that was imported would stall a round.

    async def check_health(self) -> None:
        if self._serving.done():
            raise RuntimeError("the HTTP server has ended") from self._serving.exception()

    async def __del__(self) -> None:
        self._server.should_exit = True
        await self._serving


def deploy(folder: SiteFolder, server: ServerConfig, port: Path) -> None:
    """Start the replicas, and return once they serve the socket that is offered at `port`."""
    api = serve.deployment(
        Api,
        name="api",
        num_replicas=server.replicas,
        ray_actor_options={"num_cpus": 0, "resources": on_node()},
        health_check_period_s=2,
        graceful_shutdown_wait_loop_s=0.2,
        graceful_shutdown_timeout_s=_GRACE_S + 2,
    )
    serve.run(api.bind(folder, server, port), name=APPLICATION, route_prefix=None)


def _keep_grpc_on_this_node() -> None:
    """Serve is about to open a gRPC port on all interfaces for this replica, and has no setting."""
    host = ray.util.get_node_ip_address()
    address = f"[{host}]:0" if ":" in host else f"{host}:0"

    def here(add_port: Callable[..., int]) -> Callable[..., int]:
        return lambda server, _, *credentials: add_port(server, address, *credentials)

    kind: Any
    for kind in grpc.aio.Server.__subclasses__():
        kind.add_insecure_port = here(kind.add_insecure_port)
        kind.add_secure_port = here(kind.add_secure_port)
