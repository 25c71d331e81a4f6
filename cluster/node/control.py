"""Start and stop a node's supervisor from another process."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import yaml

from cluster.node.files import NodeFiles, Plan
from cluster.node.supervisor import PROGRAMS, SITE_GRACE_S, stop_ray
from crosscam.errors import UnavailableError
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
        if site:
            site.url_file.unlink(missing_ok=True)
        subprocess.Popen(
            [PROGRAMS / "crosscam", "node", "run"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    return _wait_for_site(site, files) if site else None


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


def _wait_for_site(site: SiteFolder, files: NodeFiles) -> str:
    deadline = time.monotonic() + SITE_START_S
    while not files.failure_file.exists() and time.monotonic() < deadline:
        if site.url_file.exists():
            return site.url_file.read_text().strip()
        time.sleep(0.25)
    cause = files.failure_file.read_text() if files.failure_file.exists() else "it is slow"
    stop(files)  # `ray down` does not reach a head whose start has failed.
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
