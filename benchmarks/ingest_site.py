"""A scratch site for the ingest benchmarks, and the command run against it."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster.launch import LaunchedSite, launched
from crosscam.backbones import BackboneConfig
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder


@dataclass(frozen=True)
class Run:
    """One `crosscam ingest`, from the start of its process to the end."""

    seconds: float
    peak_mib: float
    stored: int


@contextmanager
def scratch_site(
    backbone: BackboneConfig, cameras: Mapping[str, Any], **settings: Any
) -> Iterator[LaunchedSite]:
    """Run a site whose cameras share one actor. Its folder's parent is free for scratch files."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = SiteFolder(Path(scratch) / "site")
        create_site(
            folder,
            {
                "retention": "forever",
                "fitting": {"automatic": False},
                "backbone": backbone.model_dump(mode="json", exclude_none=True),
                "cameras": dict(cameras),
                "cameras_per_actor": len(cameras),
                **settings,
            },
        )
        with launched(folder) as site:
            yield site


def run_ingest(site: LaunchedSite, *arguments: object) -> Run:
    """Run the command, and fail unless it refuses nothing."""
    command = [sys.executable, "-m", "cluster", "ingest", "--json", "--site", str(site.folder.path)]
    began, peak_kib = time.perf_counter(), 0
    with subprocess.Popen([*command, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        while process.returncode is None:
            # The rusage of a child would also count what this process held when it forked.
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM"):
                    peak_kib = int(line.split()[1])
            with suppress(subprocess.TimeoutExpired):
                output, _ = process.communicate(timeout=0.25)
    seconds = time.perf_counter() - began
    if process.returncode:
        raise RuntimeError(f"crosscam ingest failed: {output[:2000]!r}")
    return Run(seconds, peak_kib / 1024, json.loads(output)["stored"])
