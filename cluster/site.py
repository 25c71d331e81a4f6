"""Running a site: Ray, the camera actors, then the HTTP service."""

import itertools
import logging
import os
import re
import signal
import socket
import ssl
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cluster import logs
from cluster.briefings import Briefings, ClusterBriefings, EmbeddedBriefings
from cluster.keeper import recorders
from cluster.ray_start import cluster_ray, embedded_ray
from cluster.watchdog import end_children, start_again, watching_ray
from crosscam.backbones import load_backbone
from crosscam.camera.models import needed_files
from crosscam.cloud.stores.stores import Stores
from crosscam.config import ServerConfig, SiteConfig
from crosscam.errors import ConflictError, InputError, UnavailableError
from crosscam.files import write_whole
from crosscam.site_folder import SiteFolder
from crosscam.site_model import SiteModel
from serve_app.listener import BACKLOG, offering

if TYPE_CHECKING:
    from cluster.supervisor import Supervisor

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_STEP_S = 0.5
_STEPS_BETWEEN_CHORES = 600
#: The site opens after this long even if some cameras are still starting.
_START_PATIENCE_S = 600


@dataclass(frozen=True)
class RunningSite:
    url: str
    supervisor: "Supervisor"
    #: The folder of Ray's logs and sockets.
    session: Path

    def supervise(self) -> None:
        """Look after the site until a signal interrupts, or the cluster dies."""
        import ray

        try:
            for step in itertools.count():
                self.supervisor.step()
                if step % _STEPS_BETWEEN_CHORES == 0:
                    logs.prune(self.session / "logs")
                time.sleep(_STEP_S)
        except ray.exceptions.RayError as error:
            raise UnavailableError("the Ray cluster has stopped answering") from error


@contextmanager
def running_site(
    folder: SiteFolder,
    *,
    address: str | None = None,
    port: int | None = None,
    say: Callable[[str], None] = print,
    restarts: bool = False,
) -> Iterator[RunningSite]:
    """Run the site on the cluster at `address`, or on a Ray of its own.

    Call it on the main thread of a process that has not imported Ray. SIGTERM then acts as Ctrl-C.
    If Ray dies, the process exits with status 1. With `restarts` and a Ray of its own, it becomes
    a new `crosscam serve` instead, and its recorders go on meanwhile.
    """
    config, environment = folder.load(), dict(os.environ)
    with ExitStack() as stack:
        stack.enter_context(folder.held())
        _check_tls(config.server)
        _publish_certificate(folder, config.server)
        port = config.server.port if port is None else port
        listener = stack.enter_context(_bound(config.server.host, port))
        port = listener.getsockname()[1]
        server = config.server.model_copy(update={"port": port})
        config = config.model_copy(update={"server": server})
        Stores(folder).begin_run()  # A damaged store is one clear error, before Ray starts.
        needed_files(config)
        _check_model(folder, config)

        stop_on_signals()
        briefings: Briefings
        if address:
            briefings = ClusterBriefings()
            session = stack.enter_context(cluster_ray(address))
        else:
            briefings = EmbeddedBriefings(folder, config)
            keeper = stack.enter_context(briefings.kept())
            session = stack.enter_context(embedded_ray(folder))
            stack.callback(keeper.stop)  # Before Ray's end, which kills all that began after it.
        stop_on_signals()  # Ray has put in a handler of its own.
        from ray import get_runtime_context, serve

        from cluster.supervisor import Supervisor
        from serve_app.deployment import deploy

        def on_death(daemon: str) -> None:
            folder.url_file.unlink(missing_ok=True)
            if restarts and not address:
                say(f"Ray's {daemon} has died, so the site starts again.")
                end_children(spared=recorders().values())
                arguments = "-m", "cluster", "serve", str(folder.path), "--port", str(port)
                start_again([sys.executable, *arguments], environment)
            say(f"error: Ray's {daemon} has died, so the site stops; start it again")
            end_children()

        stack.enter_context(watching_ray(get_runtime_context().get_node_id(), on_death))
        supervisor = Supervisor(folder, config, briefings, say, None if address else session.parent)
        supervisor.step()
        if address:
            serve.shutdown()
            stack.callback(serve.shutdown)
        _start_serve()
        deadline = time.monotonic() + _START_PATIENCE_S
        while not supervisor.settled and time.monotonic() < deadline:
            time.sleep(0.1)
            supervisor.step()
        listener.listen(BACKLOG)
        stack.enter_context(offering(listener, handover := session / "sockets" / "site"))
        deploy(folder, server, handover)
        url = server.url
        write_whole(folder.url_file, f"{url}\n".encode(), durable=False)
        yield RunningSite(url, supervisor, session)


def stop_on_signals() -> None:
    """Make SIGTERM act as Ctrl-C, and SIGINT too, which a shell's background jobs would ignore."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def _start_serve() -> None:
    from ray import serve

    # Serve's own notices name an address that may be wrong, and set their logger's level anew.
    logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.WARNING)
    serve.start(proxy_location="Disabled", logging_config={"log_level": "WARNING"})


def _check_model(folder: SiteFolder, config: SiteConfig) -> None:
    if not folder.model_file.exists():
        return
    model, backbone = SiteModel.load(folder.model_file), load_backbone(config.backbone)
    if model.fingerprint not in (None, backbone.fingerprint):
        raise InputError(
            f"{folder.model_file} was fitted for {model.fingerprint}, but the site uses "
            f"{backbone.fingerprint}: run `crosscam reindex`, or remove that file"
        )


def _check_tls(server: ServerConfig) -> None:
    if server.tls:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(server.tls.certificate, server.tls.key, password="")
        except OSError as error:
            files = f"{server.tls.certificate} and {server.tls.key}"
            raise InputError(f"cannot use {files} for TLS: {error}") from None


def _publish_certificate(folder: SiteFolder, server: ServerConfig) -> None:
    """Leave out the rest of its chain, which vouches for other sites too, and any key."""
    folder.certificate_file.unlink(missing_ok=True)
    if server.tls and (first := _CERTIFICATE.search(server.tls.certificate.read_bytes())):
        folder.certificate_file.write_bytes(first[0] + b"\n")


def free_port(host: str, port: int) -> int:
    """Return `port`, or any port in place of 0, if the site can listen there."""
    with _bound(host, port) as listener:
        return listener.getsockname()[1]


def _bound(host: str, port: int) -> socket.socket:
    """Return a socket that has the port, but refuses connections until it listens."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        listener.close()
        raise ConflictError(
            f"cannot listen on {host} port {port} ({error}); choose another with --port"
        ) from None
    return listener
