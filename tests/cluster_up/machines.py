"""Machines made of namespaces, on a bridge that has no route out."""

import ctypes
import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.waiting import wait_until

CLONE_NEWNET = 0x40000000
HOME = "/tmp/home"
LAPTOP = "10.77.0.1"
ADDRESSES = "10.77.0.10", "10.77.0.11", "10.77.0.12"
NOBODY = "02:00:00:00:00:00"

BOOT = """
set -e
exec 2>&1
hostname {name}
for path in {kept}; do mkdir -p {disk}/..$path && mount --bind $path {disk}/..$path; done
for file in passwd shadow hosts; do mount --bind {disk}/$file /etc/$file; done
mount --rbind {disk} /tmp
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir /run/sshd
{service} &
touch /tmp/booted
while true; do wait; done
"""
SSHD = (
    "/usr/sbin/sshd -D -f /dev/null -h /tmp/host_key -E /tmp/sshd.log -o StrictModes=no"
    " -o PidFile=none -o PasswordAuthentication=no"
)


def ip(*words):
    return subprocess.run(["ip", *words], check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def closed_network():
    """Move this thread, and what it starts, to a network that holds only a bridge."""
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as outside:
        if libc.unshare(CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "cannot make a network namespace; this needs root")
        try:
            ip("link", "set", "lo", "up")
            ip("link", "add", "switch", "up", "address", "02:00:00:00:00:01", "type", "bridge")
            ip("address", "add", f"{LAPTOP}/24", "dev", "switch")
            yield
        finally:
            libc.setns(outside.fileno(), CLONE_NEWNET)


def make_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)


class Machine:
    """Has its own processes, /tmp and home. With no address, it shares the test's network."""

    def __init__(self, folder, name, address=None, authorized_key=""):
        self.name, self.address = name, address
        self.disk = folder / name / "tmp"
        self.home = self.disk / "home"
        self._holder, self._cut_off = None, False
        (self.home / ".ssh").mkdir(parents=True)
        (self.home / ".ssh" / "authorized_keys").write_text(authorized_key)
        (self.home / ".bashrc").touch()
        (self.disk / "passwd").write_text(
            f"root:x:0:0::{HOME}:/bin/bash\nsshd:x:100:65534::/run/sshd:/usr/sbin/nologin\n"
        )
        (self.disk / "shadow").write_text("root:*:20000::::::\n")
        (self.disk / "hosts").write_text(f"127.0.0.1 localhost\n127.0.1.1 {name}\n")
        make_key(self.disk / "host_key")

    def power_on(self):
        kept = {path for path in (sys.prefix, sys.base_prefix) if path.startswith("/tmp/")}
        boot = BOOT.format(
            name=self.name,
            disk=shlex.quote(str(self.disk)),
            kept=shlex.join(kept),
            service=SSHD if self.address else "sleep infinity",
        )
        (self.disk / "booted").unlink(missing_ok=True)
        spaces = ["--pid", "--fork", "--mount", "--uts", "--mount-proc", "--kill-child"]
        spaces += ["--net"] if self.address else []
        self._holder = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", "unshare", *spaces, "bash", "-c", boot],
            stderr=subprocess.DEVNULL,
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
        )
        wait_until((self.disk / "booted").exists)
        pid = self._holder.pid
        self._init = Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()
        if self.address:
            ip("link", "add", self.name, "type", "veth", "peer", "eth0", "netns", self._init)
            ip("link", "set", self.name, "master", "switch", "up")
            self.run(f"ip address add {self.address}/24 dev eth0")
            self.run("ip link set eth0 up && ip link set lo up")
            if self._cut_off:
                self.cut_off()

    def power_off(self):
        """Kill every process at once, as a power cut does."""
        if self._holder is not None:
            if self.address:
                ip("link", "delete", self.name)
            os.kill(int(self._init), 9)
            self._holder.wait()
            self._holder = None

    def cut_off(self):
        """Lose every packet to the other machines without a word, also after a reboot.

        The laptop, which serves the cameras' streams, stays in reach.
        """
        self._cut_off = True
        for address in set(ADDRESSES) - {self.address}:
            self.run(f"ip neighbour replace {address} lladdr {NOBODY} dev eth0 nud permanent")

    def reconnect(self):
        self._cut_off = False
        self.run("ip neighbour flush dev eth0 nud permanent")

    def traffic(self):
        """Return the bytes that this machine has (received, sent), by the switch's counters."""
        counters = json.loads(ip("-json", "-stats", "link", "show", self.name))[0]["stats64"]
        return counters["tx"]["bytes"], counters["rx"]["bytes"]

    def spawn(self, script, **options):
        spaces = ["--target", self._init, "--pid", "--mount", "--uts", "--net"]
        return subprocess.Popen(
            ["nsenter", *spaces, "bash", "-c", f"cd && {script}"],
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": HOME, "USER": "root"},
            **{"stdin": subprocess.DEVNULL, **options},
        )

    def run(self, script, timeout_s=300):
        process = self.spawn(script, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        output, _ = process.communicate(timeout=timeout_s)
        assert process.returncode == 0, f"{script} on {self.name}:\n{output}"
        return output

    def processes(self):
        """Return the command lines of all but init and sshd."""
        lines = []
        for folder in Path(f"/proc/{self._init}/root/proc").glob("[0-9]*"):
            try:
                line = (folder / "cmdline").read_text().replace("\0", " ")
            except OSError:
                continue
            if folder.name != "1" and line and "sshd" not in line.split()[0]:
                lines.append(line)
        return lines
