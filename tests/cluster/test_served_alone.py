"""One site of its own, with a certificate for a host name, whose raylet is killed at the end."""

import shutil
import subprocess

import psutil
import pytest
import yaml

from cluster import site_file
from cluster.launch import launched
from crosscam.site_folder import SiteFolder
from tests.waiting import wait_until


def certify(folder):
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=site -keyout k.pem -out c.pem"
    command = [*request.split(), "-addext", "subjectAltName=DNS:cameras.example"]
    subprocess.run(command, cwd=folder.path, check=True, capture_output=True)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = SiteFolder(tmp_path_factory.mktemp("alone"))
    server = {"tls": {"certificate": "c.pem", "key": "k.pem"}}
    site_file.create_site(folder, {"retention": "1 day", "backbone": "colour", "server": server})
    certify(folder)
    with launched(folder) as site:
        yield site


def test_commands_on_the_head_reach_a_site_whose_certificate_names_its_host(crosscam, alone):
    path = alone.folder.path
    assert "at https://127.0.0.1" in crosscam("status", "--site", path)
    for _ in range(2):
        crosscam("monitor", "--site", path, "--config-only")
    (job,) = yaml.safe_load((path / "monitor/prometheus.yml").read_text())["scrape_configs"]
    assert job["tls_config"] == {"insecure_skip_verify": True}

    by_address = "--url", alone.url, "--token-file", alone.folder.token_file
    assert "CERTIFICATE_VERIFY_FAILED" in crosscam("status", *by_address, status=1)
    certify(alone.folder)
    crosscam("status", "--site", path)
    shutil.copy(path / "c.pem", alone.folder.certificate_file)
    assert "CERTIFICATE_VERIFY_FAILED" in crosscam("status", "--site", path, status=1)


def test_serve_exits_and_leaves_nothing_when_its_raylet_is_killed(alone):
    started = psutil.Process(alone.process.pid).children(recursive=True)
    (raylet,) = (each for each in started if each.name() == "raylet")
    raylet.kill()

    assert alone.process.wait(30) == 1
    assert "raylet has died" in alone.log.read_text()
    assert not alone.folder.url_file.exists()

    def left():
        statuses = (each.as_dict(["status"])["status"] for each in started if each.is_running())
        return [status for status in statuses if status != psutil.STATUS_ZOMBIE]

    wait_until(lambda: not left(), timeout_s=30)
