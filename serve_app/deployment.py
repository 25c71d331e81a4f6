"""The application on Ray Serve, with the state actor behind it. All of it runs on the head."""

import gc
import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import ray
from fastapi import FastAPI
from ray import serve
from ray._common.network_utils import build_address
from ray._common.tls_utils import add_port_to_grpc_server
from ray.serve._private import replica

from actors import board
from actors.cloud import LocalCloud, RayCloud
from actors.network import Network
from crosscam.config import SiteConfig
from crosscam.errors import CrosscamError, UnavailableError
from crosscam.site_folder import SiteFolder
from serve_app.app import create_app
from serve_app.capacity import MOST_ONGOING, MOST_QUEUED
from serve_app.context import SiteContext
from serve_app.housekeeping import Housekeeper
from serve_app.state import CloudState

APPLICATION = "crosscam"


@serve.ingress()
class Api:
    """One replica."""

    def __init__(self, folder: SiteFolder, cloud: RayCloud) -> None:
        _listen_on_this_node_only()
        self._app = create_app(SiteContext(folder, Network.connect(), cloud, _run_apart))
        gc.freeze()  # A full collection of all that was imported would stall a round.

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app


def deploy(folder: SiteFolder, config: SiteConfig) -> None:
    """Start the state actor and the replicas, and return once they serve.

    Call it on the head, after the cameras and Serve have started, from a process that lives as
    long as the site.
    """
    here = board.this_node()
    cloud = RayCloud.start(partial(_open_state, folder), here)
    api = serve.deployment(
        Api,
        name="api",
        num_replicas=config.server.replicas,
        ray_actor_options={"num_cpus": 0, "resources": here},
        max_ongoing_requests=MOST_ONGOING,
        max_queued_requests=MOST_QUEUED,
        health_check_period_s=2,
        graceful_shutdown_wait_loop_s=0.2,
        graceful_shutdown_timeout_s=5,
        # Paths name cameras and searches; the audit log is the record of who asked for what.
        logging_config={"enable_access_log": False},
    )
    serve.run(api.bind(folder, cloud), name=APPLICATION)
    cloud.wait_until_ready()


def _listen_on_this_node_only() -> None:
    """Serve is about to open this replica's gRPC port on all interfaces, and has no setting."""
    address = build_address(ray.util.get_node_ip_address(), 0)
    replica.add_port_to_grpc_server = lambda server, _: add_port_to_grpc_server(server, address)


def _open_state(folder: SiteFolder) -> LocalCloud[CloudState]:
    cloud = LocalCloud(CloudState(folder))
    site = SiteContext(folder, Network.connect(), cloud, _run_apart)
    Housekeeper(site).start()
    threading.Thread(target=site.fitter.keep_fitted, name="fitting", daemon=True).start()
    return cloud


def _run_apart(function: Callable[..., Any], *args: Any) -> Any:
    """Run a function at low priority, in a process that then ends and gives back its memory."""
    task = ray.remote(num_cpus=0, resources=board.this_node(), max_retries=0, max_calls=1)(
        _at_low_priority
    )
    try:
        return ray.get(task.remote(function, *args))
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, CrosscamError):
            raise error.cause from None
        raise
    except ray.exceptions.RayError as error:
        raise UnavailableError("the process that did the work died; try a smaller one") from error


def _at_low_priority(function: Callable[..., Any], *args: Any) -> Any:
    os.nice(19)
    return function(*args)
