"""The faults. Each method deals one, and does what the runbook asks of an admin after it."""

import random
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil

from benchmarks.mixed_faults.checks import eventually
from benchmarks.mixed_faults.machine import CAMERAS, DEADLINE_S, Machine
from benchmarks.mixed_faults.users import Users
from benchmarks.site_under_load import processes

#: How many of each are in a deck, which is shuffled anew when it runs out.
DECK = {
    "kill_camera": 6,
    "freeze_camera": 2,
    "damage_gallery": 2,
    "kill_replica": 4,
    "kill_cloud": 2,
    "damage_searches": 1,
    "step_clock": 4,
    "fill_disk": 2,
    "stall_bodies": 3,
    "kill_raylet": 1,
    "kill_gcs": 1,
    "kill_head": 1,
    "restore": 1,
}
CAMERA_FAULTS = ("kill_camera", "freeze_camera", "damage_gallery")
_DAY_S = 86_400


class Faults:
    def __init__(self, machine: Machine, users: Users, rng: random.Random) -> None:
        self._machine, self._users, self._rng = machine, users, rng

    def kill_camera(self) -> None:
        self._one("camera").kill()

    def kill_replica(self) -> None:
        self._one("replica").kill()

    def kill_cloud(self) -> None:
        self._one("cloud").kill()

    def kill_raylet(self) -> None:
        self._kill_daemon("raylet")

    def kill_gcs(self) -> None:
        self._kill_daemon("gcs_server")

    def kill_head(self) -> None:
        self._machine.kill()
        self._machine.start()

    def freeze_camera(self) -> None:
        process = self._one("camera")
        process.suspend()
        time.sleep(2.5 * DEADLINE_S)
        process.resume()

    def step_clock(self) -> None:
        shifts = {-40 * _DAY_S, 0, 40 * _DAY_S} - {self._machine.shift_s}
        self._machine.shift_clock(self._rng.choice(sorted(shifts)))

    def fill_disk(self) -> None:
        other = self._machine.disk / "other"
        subprocess.run(["dd", "if=/dev/zero", f"of={other}", "bs=1M"], capture_output=True)
        time.sleep(2)
        other.unlink()

    def stall_bodies(self) -> None:
        site, began = self._machine.site, time.monotonic()
        url = httpx.URL(site.url)
        start = (
            f"POST /v1/cameras/{CAMERAS[0]}/sightings HTTP/1.1\r\nHost: site\r\n"
            f"Authorization: Bearer {site.token}\r\nContent-Length: 1000000\r\n\r\n"
        )
        with ExitStack() as stack:
            for _ in range(40):
                link = stack.enter_context(socket.create_connection((url.host, url.port)))
                link.sendall(start.encode() + bytes(10_000))
            eventually(
                "service beside stalled uploads", lambda: self._users.served_since(began), 20
            )

    def damage_gallery(self) -> None:
        camera, machine = self._rng.choice(CAMERAS), self._machine
        path = machine.folder.gallery_file(camera)
        (host,) = (
            process
            for process in processes(machine.site)["camera"]
            if any(file.path == str(path) for file in process.open_files())
        )
        self._damage(path, [host], ("damaged", camera))
        with self._users.paused("ingest"):
            known = self._users.acknowledged
            known.sightings -= {name for name in known.sightings if name[0] == camera}
        path.unlink()
        machine.crosscam("camera", "reset", machine.folder.path, camera)

    def damage_searches(self) -> None:
        path = self._machine.folder.cloud_dir / "searches.sqlite"
        running = processes(self._machine.site)
        self._damage(path, running["cloud"] + running["replica"], ("store_reset", "searches"))
        with self._users.paused("search"):
            self._users.acknowledged.answers.clear()
        path.with_suffix(".damaged").unlink()

    def restore(self) -> None:
        """Ingest waits, since `--replace` is meant to undo it. Erasures and searches go on."""
        machine, backup = self._machine, self._machine.scratch / "backup"
        with self._users.paused("ingest"):
            machine.crosscam("backup", machine.folder.path, backup)
            erased = len(self._users.acknowledged.erased)
            eventually("an erasure", lambda: len(self._users.acknowledged.erased) > erased + 4)
            machine.stop()
            machine.crosscam("restore", backup, machine.folder.path, "--replace")
        shutil.rmtree(backup)
        machine.start()

    def _one(self, job: str) -> psutil.Process:
        return self._rng.choice(sorted(processes(self._machine.site)[job], key=lambda p: p.pid))

    def _kill_daemon(self, name: str) -> None:
        url_file = self._machine.folder.url_file
        (daemon,) = (each for each in processes(self._machine.site)["other"] if each.name() == name)
        daemon.kill()
        eventually("serve notices", lambda: not url_file.exists())
        eventually("serve is back", url_file.exists)

    def _damage(
        self, path: Path, holders: list[psutil.Process], condition: tuple[str, str]
    ) -> None:
        """Blank a file or overwrite it, kill its holders, and wait for the report."""
        for holder in holders:
            holder.suspend()
        path.write_bytes(self._rng.randbytes(self._rng.choice([0, 8192])))
        for suffix in ("-wal", "-shm"):
            path.with_name(path.name + suffix).unlink(missing_ok=True)
        for holder in holders:
            holder.kill()
        conditions = self._machine.client.conditions
        eventually(
            f"a report of {condition}",
            lambda: condition in {(each.kind, each.subject) for each in conditions()},
        )
