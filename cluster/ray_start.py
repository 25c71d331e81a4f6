"""Starting a Ray of the site's own, or joining a cluster. Neither may follow `import ray`."""

import logging
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from cluster.ray_env import embedded_env, node_env
from crosscam.errors import UnavailableError
from crosscam.site_folder import SiteFolder

NAMESPACE = "crosscam"
_OBJECT_STORE_BYTES = 2**30


@contextmanager
def embedded_ray(folder: SiteFolder) -> Iterator[Path]:
    """Run Ray on loopback alone, and leave none of its processes behind. Yield its folder."""
    if "ray" in sys.modules:
        raise RuntimeError("Ray was imported before its outside contacts could be turned off")
    os.environ.update(embedded_env(folder.run_dir / "home"))
    import ray

    others = set(psutil.Process().children(recursive=True))
    with _scratch_folder(folder.run_dir / "ray") as scratch:
        try:
            session = _start(scratch)
            (scratch / "address").write_text(ray.get_runtime_context().gcs_address)
            yield session
        finally:
            with _uninterrupted():
                started = set(psutil.Process().children(recursive=True)) - others
                ray.shutdown()
                for process in started:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                psutil.wait_procs(started, timeout=5)


def _start(scratch: Path) -> Path:
    import ray

    os.environ["RAY_TMPDIR"] = str(scratch.parent)
    try:
        context: Any = ray.init(
            "local",
            namespace=NAMESPACE,
            include_dashboard=False,
            object_store_memory=min(_OBJECT_STORE_BYTES, psutil.virtual_memory().total // 8),
            logging_level=logging.ERROR,
        )
    except Exception as error:  # Ray raises the base class when the machine is too busy.
        raise UnavailableError(f"Ray did not start; its logs are in {scratch}: {error}") from error
    return Path(context["session_dir"])


@contextmanager
def cluster_ray(address: str) -> Iterator[Path]:
    """Join the cluster at `address`, with the token and TLS settings of the environment."""
    os.environ.update(node_env())
    import ray

    try:
        context: Any = ray.init(address, namespace=NAMESPACE, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        cause = str(error).strip().splitlines()[0] if str(error) else "no answer"
        raise UnavailableError(f"cannot join the Ray cluster at {address}: {cause}") from error
    try:
        yield Path(context["session_dir"])
    finally:
        ray.shutdown()


@contextmanager
def _scratch_folder(link: Path) -> Iterator[Path]:
    """Yield a folder for Ray's logs and sockets, whose paths must be short; `link` leads to it.

    After a failure it stays until the next start.
    """

    def remove() -> None:
        if link.is_symlink():
            if link.resolve().parent.name.startswith("crosscam-"):
                shutil.rmtree(link.resolve().parent, ignore_errors=True)
            link.unlink()

    remove()
    short = len(tempfile.gettempdir()) <= 12
    link.symlink_to(
        Path(tempfile.mkdtemp(prefix="crosscam-", dir=None if short else "/tmp"), "ray")
    )
    link.resolve().mkdir()
    try:
        yield link.resolve()
    except KeyboardInterrupt:
        remove()
        raise
    remove()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Keep a second Ctrl-C from cutting the clean-up short."""
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
