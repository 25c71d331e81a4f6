"""A site with a small disk and a clock of its own, which is started again when it is killed."""

import os
import struct
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from benchmarks.site_under_load import plain_cameras, processes
from cluster.launch import launched
from crosscam.client.client import Client
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder

DIMENSION = 16
DEADLINE_S = 1.0
CAMERAS = list(plain_cameras(4))
_SETTINGS = {
    "simulated": True,
    "retention": "30 days",
    "fitting": {"automatic": False},
    "backbone": f"precomputed:{DIMENSION}",
    "server": {"replicas": 2},
    "search": {"deadline_s": DEADLINE_S, "budget": 8},
    "limits": {"min_free_disk_mb": 5, "reserve_mb": 20, "requests_per_s": 100_000},
    "cameras_per_actor": 2,
    "cameras": plain_cameras(4),
}


class Machine(ExitStack):
    """It mounts a file system, so the process needs a mount namespace of its own."""

    def __init__(self, scratch: Path) -> None:
        super().__init__()
        self.scratch, self.disk = scratch, scratch / "disk"
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", self.disk], check=True)
        self.callback(subprocess.run, ["umount", "--lazy", self.disk])
        self.folder = SiteFolder(self.disk / "site")
        create_site(self.folder, _SETTINGS)
        self._clock = self.enter_context((scratch / "clock").open("wb", buffering=0))
        self.shift_clock(0)
        paths = [str(Path(__file__).with_name("stepped_clock")), os.environ.get("PYTHONPATH", ".")]
        self._environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(paths),
            "CROSSCAM_CLOCK_FILE": self._clock.name,
        }
        self._running = self.enter_context(ExitStack())

    def start(self) -> None:
        self.site = self._running.enter_context(launched(self.folder, env=self._environment))
        self.client = Client(self.site.url, self.site.token, timeout_s=30, retries=0)

    def stop(self) -> None:
        self._running.close()

    def kill(self) -> None:
        """End every process at once."""
        for process in [each for group in processes(self.site).values() for each in group]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.stop()

    def shift_clock(self, seconds: float) -> None:
        self.shift_s = seconds
        os.pwrite(self._clock.fileno(), struct.pack("d", seconds), 0)

    def crosscam(self, *arguments: object) -> None:
        command = [sys.executable, "-m", "cluster", *map(str, arguments)]
        subprocess.run(command, env=self._environment, check=True, stdout=subprocess.DEVNULL)
