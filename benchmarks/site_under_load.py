"""What the fault run and the soak share: an empty simulated site, and its processes by job."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from cluster.launch import LaunchedSite, launched
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder

DIMENSION = 256
_TITLES = {"ray::CameraActor": "camera", "ray::ServeReplica": "replica", "ray::CloudActor": "cloud"}


@contextmanager
def empty_site(cameras: dict[str, Any], actors: int, **settings: Any) -> Iterator[LaunchedSite]:
    """Run a site for precomputed embeddings, with two replicas, in a temporary folder."""
    with TemporaryDirectory() as directory:
        folder = SiteFolder(Path(directory))
        basics = {
            "simulated": True,
            "retention": "forever",
            "fitting": {"automatic": False},
            "backbone": f"precomputed:{DIMENSION}",
            "server": {"replicas": 2},
            "cameras_per_actor": -(-len(cameras) // actors),
            "cameras": cameras,
        }
        create_site(folder, basics | settings)
        with launched(folder) as site:
            yield site


def plain_cameras(count: int) -> dict[str, Any]:
    return {f"c{number:03d}": {} for number in range(count)}


def processes(site: LaunchedSite) -> dict[str, list[psutil.Process]]:
    """Return the site's own processes under `camera`, `replica`, `cloud` and `other`."""
    found = defaultdict(list)
    root = psutil.Process(site.process.pid)
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            title = " ".join(process.cmdline())
            job = next((job for start, job in _TITLES.items() if title.startswith(start)), "other")
            found[job].append(process)
    return found
