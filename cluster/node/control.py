"""Start and stop a node's supervisor from another process."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import yaml

from cluster import run_state
from cluster.node.files import NodeFiles, Plan
from cluster.node.supervisor import PROGRAMS, SITE_GRACE_S, stop_ray
from crosscam.errors import InputError, UnavailableError
from crosscam.site_folder import SiteFolder

SITE_START_S = 600.0
STOP_S = SITE_GRACE_S + 30


def start(files: NodeFiles, plan: Plan) -> str | None:
    """Start the supervisor in the background, unless it runs. Return the address of its site."""
    site = SiteFolder(plan.site) if plan.site else None
    if site:
        site.load()
    if files.supervisor() is None:
        files.plan_file.write_text(plan.model_dump_json())
        files.failure_file.unlink(missing_ok=True)
        files.pause_file.unlink(missing_ok=True)
        if site:
            site.url_file.unlink(missing_ok=True)
        subprocess.Popen(
            [PROGRAMS / "crosscam", "node", "run"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    try:
        return _wait_for_site(site, files) if site else None
    except UnavailableError:
        stop(files)  # `ray down` does not reach a head whose start has failed.
        raise


def pause(files: NodeFiles) -> None:
    """Stop the head's site, and leave Ray running."""
    site = _site_of(files)
    files.pause_file.touch()
    deadline = time.monotonic() + STOP_S
    while run_state.is_running(site):
        if time.monotonic() > deadline:
            raise UnavailableError(f"the site has not stopped; see {files.log_file}")
        time.sleep(0.25)


def resume(files: NodeFiles) -> str:
    """Start the paused site again, and return its address."""
    site = _site_of(files)
    files.failure_file.unlink(missing_ok=True)
    files.pause_file.unlink(missing_ok=True)
    return _wait_for_site(site, files)


def stop(files: NodeFiles) -> list[str]:
    """Stop this node until the next `start`, and from the head its edge nodes too.

    Returns the edge nodes that could not be stopped.
    """
    if not files.plan_file.exists():
        return []
    is_head = files.plan().site is not None
    if (supervisor := files.supervisor()) is not None:
        supervisor.terminate()
    if supervisor is None or psutil.wait_procs([supervisor], timeout=STOP_S)[1]:
        if supervisor is not None:
            supervisor.kill()
        stop_ray()
    files.plan_file.unlink()
    return _stop_edge_nodes() if is_head else []


def _site_of(files: NodeFiles) -> SiteFolder:
    site = files.plan().site
    if site is None or files.supervisor() is None:
        raise InputError("this machine is not the head of a running cluster")
    return SiteFolder(site)


def _wait_for_site(site: SiteFolder, files: NodeFiles) -> str:
    deadline = time.monotonic() + SITE_START_S
    while not files.failure_file.exists() and time.monotonic() < deadline:
        if site.url_file.exists():
            return site.url_file.read_text().strip()
        time.sleep(0.25)
    cause = files.failure_file.read_text() if files.failure_file.exists() else "it is slow"
    raise UnavailableError(f"the site did not start ({cause}); see {files.log_file}")


def _stop_edge_nodes() -> list[str]:
    """`ray down` stops only the head. It reaches the others as Ray's autoscaler does."""
    launch = yaml.safe_load((Path.home() / "ray_bootstrap_config.yaml").read_text())
    auth, addresses = launch["auth"], launch["provider"]["worker_ips"]
    options = ["BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=5"]
    options += ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "IdentitiesOnly=yes"]
    ssh = ["ssh", "-n", "-i", auth["ssh_private_key"], "-l", auth["ssh_user"]]
    ssh += [f"-o{option}" for option in options]

    def failed(address: str) -> bool:
        command = [*ssh, address, ". ~/crosscam/deploy/env.sh && crosscam node stop"]
        return subprocess.run(command, capture_output=True, check=False).returncode != 0

    with ThreadPoolExecutor(32) as pool:
        failures = list(pool.map(failed, addresses))
    return [address for address, failure in zip(addresses, failures, strict=True) if failure]
