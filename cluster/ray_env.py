"""Every switch that keeps Ray from contacting the outside, in one place.

Ray reads them when it is imported, so they must be in the environment before that.
"""

import os
import secrets
import site
from pathlib import Path

from crosscam.access.credentials import write_secret
from crosscam.backbones.zoo import cache_folder

#: For every Ray process of a site, embedded or started with `ray start`.
NODE_ENV = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # One report is sent even when they are disabled, so it gets a closed port.
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1/",
    "ORT_DISABLE_TELEMETRY": "1",
    "RAY_AUTH_MODE": "token",
    "RAY_SERVE_CONTROLLER_CALLBACK_IMPORT_PATH": "serve_app.steady_time.install",
}

#: Also for every process, but the user's own value wins.
DEFAULT_ENV = {
    # Logs are bounded: each file rotates at 5 MiB and keeps one predecessor.
    "RAY_ROTATION_MAX_BYTES": str(5 * 2**20),
    "RAY_ROTATION_BACKUP_COUNT": "1",
    # Machines get their Python's patches on different days.
    "RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL": "minor",
    # The workers are the product, not background jobs.
    "RAY_worker_niceness": "0",
    # Hosts and replicas run side by side, and each does only small matrix products.
    "OPENBLAS_NUM_THREADS": "1",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_metrics_collection": "0",
    # Actors reserve no GPU, and share whichever the node has.
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    # At its own 0.1 s, Serve's idle controller takes 4% of a core.
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.3",
    "RAY_SERVE_FREEZE_GC_ON_STARTUP": "1",
    # A round's crops travel in the reply itself, not by way of shared memory.
    "RAY_max_direct_call_object_size": str(2**20),
    "PYTHONWARNINGS": "ignore:This API is deprecated",
}


def node_env() -> dict[str, str]:
    """Return the variables for a process that is part of a cluster, or that talks to one."""
    return {name: os.environ.get(name, value) for name, value in DEFAULT_ENV.items()} | NODE_ENV


def embedded_env(home: Path) -> dict[str, str]:
    """Return the variables for a Ray that stays on this machine, and prepare its `home` folder.

    A Ray head probes cloud metadata addresses at each start, unless its home has this one file.
    """
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    token = home / "ray-token"
    if not token.exists():
        write_secret(token, secrets.token_hex(32))
    return node_env() | {
        # Despite its name, this puts Ray's listeners on loopback and skips a route lookup.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # The longer that actors take to start, the more CPU those that are up idle away meanwhile.
        "RAY_worker_maximum_startup_concurrency": str(4 * (os.cpu_count() or 1)),
        "HOME": str(home),
        "RAY_AUTH_TOKEN_PATH": str(token),
        "CROSSCAM_MODELS": str(cache_folder()),
        "PYTHONUSERBASE": site.getuserbase(),
    }
