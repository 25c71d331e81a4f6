"""Calls a function in a process that has joined the running site's Ray, as a replica has.

All its calls go through Ray, as on a cluster. The site's own replicas use sockets for searches.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path

from cluster.ray_env import embedded_env


def joining(site):
    """Return the address of the site's Ray, and an environment from which it can be joined."""
    run_dir = site.folder.run_dir
    return (run_dir / "ray/address").read_text(), os.environ | embedded_env(run_dir / "home")


def with_network(site, function, *arguments):
    """Return `function(network, *arguments)`. The function must be importable."""
    address, env = joining(site)
    done = subprocess.run(
        [sys.executable, "-m", __spec__.name, address, site.folder.path],
        input=pickle.dumps((function, arguments)),
        stdout=subprocess.PIPE,
        env=env,
        cwd=Path(__file__).parents[2],
        check=True,
    )
    return pickle.loads(done.stdout)


if __name__ == "__main__":
    result, sys.stdout = sys.stdout.buffer, sys.stderr

    from cluster.ray_start import cluster_ray

    with cluster_ray(sys.argv[1]):
        from actors.hosts import RayHosts
        from crosscam.cloud.network import Network
        from crosscam.site_folder import SiteFolder

        function, arguments = pickle.load(sys.stdin.buffer)
        hosts = RayHosts(SiteFolder(sys.argv[2]), only_ray=True)
        result.write(pickle.dumps(function(Network(hosts), *arguments)))
        result.flush()
