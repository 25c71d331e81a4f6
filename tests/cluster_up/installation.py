"""A user's laptop with a checkout, and three machines with Python and no internet."""

import shutil
import site
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import onnx
import yaml

from crosscam import site_file
from crosscam.client.client import Client
from crosscam.errors import UnavailableError
from crosscam.site_folder import SiteFolder
from tests.cluster_up.machines import ADDRESSES, HOME, LAPTOP, Machine, closed_network, ip, make_key
from tests.ingest.live_camera import LiveCamera, write_detector
from tests.waiting import wait_until

ROOT = Path(__file__).parents[2]
HEAD, EAST, WEST = ADDRESSES
CAMERAS = {"east-1": EAST, "east-2": EAST, "west-1": WEST, "west-2": WEST}
STREAM_CAMERA = "east-door"
DEADLINE_S = 3

# The install source: the checkout is built and installed for real, and what it depends on is
# found in the environment that runs this test.
OFFLINE_PIP = "export PIP_NO_INDEX=1 PIP_NO_DEPS=1 PIP_NO_BUILD_ISOLATION=0\n"

BACKBONE = """
<ir_version: 8, opset_import: ["" : 17]>
stripes (float[1, 3, 256, 128] crop) => (float[1, 48] colours) {
    pooled = AveragePool <kernel_shape = [32, 64], strides = [32, 64]> (crop)
    colours = Flatten (pooled)
}
"""


def give_python(machine):
    venv = machine.home / "crosscam" / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    (venv / "bin" / "ray").write_text(
        f"#!{HOME}/crosscam/venv/bin/python\nfrom ray.scripts.scripts import main\nmain()\n"
    )
    (venv / "bin" / "ray").chmod(0o755)


@contextmanager
def installed(folder):
    """Yield a cluster that is up, but for its western node, which is switched off."""
    with closed_network():
        assert "default" not in ip("route")
        cluster = Installation(folder)
        try:
            for machine in (cluster.laptop, cluster.head, cluster.east):
                machine.power_on()
            cluster.up()
            yield cluster
        finally:
            print(cluster.logs())
            for machine in (cluster.laptop, *cluster.nodes):
                machine.power_off()


class Installation:
    def __init__(self, folder):
        self.laptop = Machine(folder, "laptop")
        make_key(self.laptop.home / ".ssh" / "crosscam")
        key = (self.laptop.home / ".ssh" / "crosscam.pub").read_text()
        self.head = Machine(folder, "head", HEAD, key)
        self.east = Machine(folder, "east", EAST, key)
        self.west = Machine(folder, "west", WEST, key)
        self.nodes = [self.head, self.east, self.west]
        self.checkout = self.laptop.home / "checkout"
        self.client = self._tunnel = None
        for machine in (self.laptop, *self.nodes):
            give_python(machine)
        onnx.save(onnx.parser.parse_model(BACKBONE), self.head.home / "stripes.onnx")
        self._copy_checkout()
        self._fill_in()

    def _copy_checkout(self):
        self.checkout.mkdir()
        mounts = yaml.safe_load((ROOT / "ray_cluster.yaml").read_text())["file_mounts"]
        ignore = shutil.ignore_patterns("__pycache__", "tls")
        for name in ["ray_cluster.yaml", *mounts.values()]:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, self.checkout / name, ignore=ignore)
            else:
                shutil.copy(ROOT / name, self.checkout)

    def _fill_in(self):
        self.edit("ray_cluster.yaml", "192.0.2.", "10.77.0.")
        self.edit("ray_cluster.yaml", "ssh_user: ubuntu", "ssh_user: root")
        self.edit("deploy/env.sh", "# export PIP_", OFFLINE_PIP + "# export PIP_")
        path = self.checkout / "deploy" / "site.yaml"
        settings = yaml.safe_load(path.read_text()) | {
            "backbone": f"{HOME}/stripes.onnx",
            "cameras": {name: {"node": node} for name, node in CAMERAS.items()},
            "cameras_per_actor": 2,
            "search": {"deadline_s": DEADLINE_S},
        }
        path.write_text(yaml.safe_dump(settings))

    def edit(self, name, old, new):
        text = (self.checkout / name).read_text()
        assert old in text
        (self.checkout / name).write_text(text.replace(old, new))

    def _ray(self, arguments):
        return f"cd checkout && ~/crosscam/venv/bin/ray {arguments}"

    def up(self):
        self.laptop.run(self._ray("up -y ray_cluster.yaml"))
        self.laptop.run(self._ray("rsync-down ray_cluster.yaml '~/crosscam/site/token' token"))
        token = (self.checkout / "token").read_text().strip()
        self.client = Client("http://127.0.0.1:8000", token, timeout_s=60, retries=0)
        self.open_tunnel()

    def down(self):
        self.close_tunnel()
        return self.laptop.run(self._ray("down -y ray_cluster.yaml"))

    def on_head(self, command):
        return self.laptop.run(self._ray(f"exec ray_cluster.yaml '{command}'"))

    def open_tunnel(self):
        attach = self._ray("attach ray_cluster.yaml -p 8000")
        self._tunnel = self.laptop.spawn(
            attach, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    def close_tunnel(self):
        self._tunnel.communicate(b"exit\n", timeout=60)

    def boot(self, machine):
        """Power a machine on, and do what systemd would do with the shipped unit."""
        machine.power_on()
        unit = (machine.home / "crosscam/deploy/crosscam@.service").read_text().splitlines()
        steps = [line.partition("=")[2] for line in unit if line.startswith("Exec")]
        return machine.spawn(" && exec ".join(steps))

    @contextmanager
    def streaming(self):
        """Give the eastern node a camera with a live stream meanwhile."""
        folder = SiteFolder(self.head.home / "crosscam" / "site")
        write_detector(self.head.home / "bright.onnx")
        with LiveCamera(self.laptop.home, LAPTOP) as camera:
            detector = {"kind": "yolox", "path": f"{HOME}/bright.onnx"}
            settings = {"node": EAST, "source": {"url": camera.url}, "detector": detector}
            site_file.add_camera(folder, STREAM_CAMERA, settings)
            try:
                yield camera
            finally:
                site_file.remove_camera(folder, STREAM_CAMERA)

    def healthy(self):
        """Return the cameras that are up, with their sizes; none while the site is away."""
        try:
            return {each.name: each.sightings for each in self.client.cameras() if each.healthy}
        except UnavailableError:
            return {}

    def wait_for(self, cameras):
        wait_until(lambda: self.healthy().keys() == set(cameras), timeout_s=240, every_s=0.5)

    def logs(self):
        files = [machine.home / "crosscam" / "node.log" for machine in self.nodes]
        return "\n".join(
            f"--- {file}\n{file.read_text()[-4000:]}" for file in files if file.exists()
        )
