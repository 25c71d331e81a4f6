"""One site of its own, with a certificate for a host name, a slow camera and a stream."""

import shutil
import subprocess
import time

import psutil
import pytest
import yaml

from cluster.launch import launched
from crosscam import site_file
from crosscam.client.models import SearchRequest
from crosscam.client.wire import SightingRef
from crosscam.site_folder import SiteFolder
from tests.camera.rows import rows
from tests.ingest.live_camera import PASSWORD, PERIOD_S, LiveCamera, write_detector
from tests.waiting import wait_until

DEADLINE_S = 1.0


def certify(folder):
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=site -keyout k.pem -out c.pem"
    command = [*request.split(), "-addext", "subjectAltName=DNS:cameras.example"]
    subprocess.run(command, cwd=folder.path, check=True, capture_output=True)


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    with LiveCamera(tmp_path_factory.mktemp("door")) as camera:
        yield camera


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = SiteFolder(tmp_path_factory.mktemp("alone"))
    server = {"tls": {"certificate": "c.pem", "key": "k.pem"}}
    slow = {"uplink": {"kbit_s": 100_000, "latency_ms": 800 * DEADLINE_S}}
    settings = {"cameras": {"slow": slow, "quick": {}}, "search": {"deadline_s": DEADLINE_S}}
    basics = {"retention": "1 day", "backbone": "colour", "fitting": {"automatic": False}}
    site_file.create_site(folder, basics | settings | {"server": server})
    certify(folder)
    with launched(folder) as site:
        yield site


def test_a_slow_camera_costs_a_round_one_deadline_over_all_of_its_calls(alone):
    def timed(camera, **filters):
        started = time.monotonic()
        reply = client.search(
            SearchRequest(sighting=SightingRef(camera=camera, id="s0"), **filters)
        )
        return time.monotonic() - started, reply

    with alone.client() as client:
        for camera in ("slow", "quick"):
            client.add_sightings(camera, rows(range(5), camera=camera, vectors=False))
        timed("quick", evidence=["quick"])
        usual_s, _ = timed("quick", evidence=["quick"])
        took_s, reply = timed("slow")
    assert took_s < usual_s + 1.5 * DEADLINE_S
    assert (reply.missing, {each.camera for each in reply.results}) == (["slow"], {"quick"})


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


@pytest.mark.journey
def test_serve_records_on_and_comes_back_when_its_raylet_is_killed(alone, door, tmp_path):
    detector = {"kind": "yolox", "path": str(write_detector(tmp_path / "bright.onnx"))}
    site_file.add_camera(alone.folder, "door", {"source": {"url": door.url}, "detector": detector})
    report = alone.folder.camera_dir("door") / "spool" / "report.json"
    wait_until(lambda: report.exists() and '"recording"' in report.read_text())
    started = psutil.Process(alone.process.pid).children(recursive=True)
    (raylet,) = (each for each in started if each.name() == "raylet")
    (recorder,) = (each for each in started if "crosscam.recording" in each.cmdline())
    raylet.kill()
    killed_at = time.time()

    wait_until(lambda: "raylet has died" in alone.log.read_text())
    wait_until(alone.folder.url_file.exists)
    passes = door.passes(killed_at, max(time.time(), killed_at + 1.5 * PERIOD_S))
    with alone.client() as client:
        client.retries = 10
        wait_until(lambda: door.search(client, "door")[0][passes[-1]], every_s=0.5)
        tracks, gaps = door.search(client, "door")
    assert [len(tracks[number]) for number in passes] == [1] * len(passes)
    assert [gap for gap in gaps if gap[1] > killed_at] == []
    holders = [path for path in alone.folder.path.rglob("*.json") if PASSWORD in path.read_text()]
    assert [path.stat().st_mode & 0o077 for path in holders] == [0]
    assert PASSWORD not in alone.log.read_text()

    assert recorder.is_running()
    alone.process.terminate()
    assert alone.process.wait(30) == 0

    def left():
        statuses = (each.as_dict(["status"])["status"] for each in started if each.is_running())
        return [status for status in statuses if status != psutil.STATUS_ZOMBIE]

    wait_until(lambda: not left(), timeout_s=30)
