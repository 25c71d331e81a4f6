import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crosscam import site_file
from crosscam.site_folder import SiteFolder
from tests.camera.rows import on_disk, opened, rows, traces

#: A network of its own, so that a regression shows in the trace without reaching anyone.
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


def test_a_site_with_the_real_backbone_stays_on_loopback_and_stops_whole(
    crosscam, shared, tmp_path, monkeypatch
):
    tools = all(map(shutil.which, ("strace", "unshare", "ip", "openssl")))
    if not tools or subprocess.run([*ISOLATED, "true"], check=False).returncode:
        pytest.skip("needs strace, ip, openssl and network namespaces")
    folder, trace = SiteFolder(tmp_path / "site"), tmp_path / "trace"
    crosscam("init", folder.path, "--camera", "gate", "--models", shared / "models")
    crosscam("camera", "add", folder.path, "old")
    expired = rows([7], camera="old", dimension=256)
    with opened(folder, "old") as camera, monkeypatch.context() as past:
        past.setattr(camera.gallery.clock, "now", lambda: 1.0)
        camera.add(expired)
    crosscam("camera", "remove", folder.path, "old")
    assert on_disk(folder.cameras_dir, traces(expired))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -keyout k.pem -out c.pem"
    command = [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder.path, check=True, capture_output=True)
    site_file.set_section(folder, "server", {"tls": {"certificate": "c.pem", "key": "k.pem"}})
    plain = {name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ}
    printed = subprocess.check_output(
        [*ISOLATED, sys.executable, "-m", "tests.cluster.offline_site", folder.path, trace],
        env=plain | {"HOME": str(tmp_path), "SSL_CERT_FILE": str(folder.path / "c.pem")},
        cwd=Path(__file__).parents[2],
    )

    report = json.loads(printed)
    assert report["url"].startswith("https://127.0.0.1:")
    assert (report["best"], report["status"], report["left"]) == ("s2", 0, [])
    assert report["started"] > 5
    assert not folder.url_file.exists()
    assert not on_disk(folder.cameras_dir, traces(expired)), "a removed camera's sightings expire"
    found = re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace.read_text())
    addresses = {ipaddress.ip_address(text.removeprefix("::ffff:")) for text in found}
    assert addresses
    assert [address for address in addresses if not address.is_loopback] == []
    assert "htons(53)" not in trace.read_text()
