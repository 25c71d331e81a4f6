"""300 simulated cameras behind two replicas: first watched by Prometheus, then under fire."""

import json
import math
import signal
import socket
import subprocess
import sys
import time

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import kills
from benchmarks.site_under_load import DIMENSION, empty_site, plain_cameras, processes
from cluster import monitoring
from crosscam.client.client import Client
from crosscam.fitting.fit import fit
from crosscam.monitoring.load import Load, LoadRun
from crosscam.simulation.network import Content, Simulation
from crosscam.simulation.scenario import Scenario
from dashboards.generate import OUTPUT
from tests.waiting import wait_until

ODD_NAME = 'Tor "Süd" \\ <b>'


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def site():
    with empty_site(plain_cameras(299) | {ODD_NAME: {}}, actors=3) as site:
        yield site


@pytest.fixture(scope="module")
def watched(prometheus_installed, site, tmp_path_factory):
    """Yield a function that queries Prometheus, and what the client counted in a run of load."""
    folder = tmp_path_factory.mktemp("monitor")
    with site.client() as client:
        monitoring.prepare(folder, client, interval_s=2)
        with monitoring.prometheus(folder, free_port()) as server:

            def query(expression):
                url = f"{server.url}/api/v1/query"
                reply = httpx.post(url, data={"query": expression}, trust_env=False).json()
                assert reply["status"] == "success", reply
                return {
                    row["metric"].get("camera", ""): float(row["value"][1])
                    for row in reply["data"]["result"]
                }

            def wait_for_a_scrape():
                now = time.time()
                wait_until(lambda: query(f"timestamp(crosscam_rounds_total) > {now}"))

            wait_for_a_scrape()
            run = LoadRun(client, Load(3, 2000, think_s=0.02, dimension=DIMENSION, seed=0))
            report = run.run(240, done=lambda: run.report.totals["found"] >= 20)
            scenario = Scenario(3, 100, hours=1, train_sightings=600, dimension=DIMENSION)
            client.load_model(fit(Simulation(scenario).table(Content.EMBEDDINGS)).to_bytes())
            wait_for_a_scrape()
            yield query, report


def test_prometheus_totals_equal_what_the_client_counted(site, watched):
    query, report = watched
    counted = {
        "crosscam_searches_total": "searches",
        "crosscam_rounds_total": "rounds",
        "sum(crosscam_round_seconds_count)": "rounds",
        "crosscam_incomplete_rounds_total": "incomplete_rounds",
        "crosscam_uploaded_crops_total": "crops",
        'crosscam_search_bytes_total{direction="up"}': "bytes_up",
        'crosscam_search_bytes_total{direction="down"}': "bytes_down",
        "crosscam_transmission_number_count": "found",
        "crosscam_transmission_number_sum": "rounds_to_find",
        "sum(crosscam_camera_ingested_total)": "sightings",
    }
    print(dict(report.totals), query('count({__name__=~"crosscam_.*"})'))
    assert report.totals["found"] >= 20
    assert len(processes(site)["replica"]) == 2
    assert {name: query(name)[""] for name in counted} == {
        name: report.totals[figure] for name, figure in counted.items()
    }
    assert query("crosscam_camera_uploaded_crops_total > 0") == dict(report.uploads)
    assert query("crosscam_camera_sightings > 0") == dict(report.sightings)
    assert query("crosscam_camera_up") == dict.fromkeys(site.folder.load().cameras, 1)


def test_every_query_of_every_panel_returns_a_number(watched):
    query, report = watched
    ((camera, _),) = report.uploads.most_common(1)
    values = {"$__rate_interval": "10m", "$__range": "30m", '"$camera"': json.dumps(camera)}
    expressions = [
        target["expr"]
        for file in OUTPUT.iterdir()
        for panel in json.loads(file.read_text())["panels"]
        for target in panel.get("targets", [])
    ]
    assert len(expressions) > 30
    for expression in expressions:
        for name, value in values.items():
            expression = expression.replace(name, value)
        result = query(expression)
        assert 1 <= len(result) <= 10, expression
        assert all(map(math.isfinite, result.values())), expression


def test_series_are_labelled_by_camera_and_node_alone(site, watched):
    with site.client() as client:
        page = client.request("GET", "/metrics").text
    lint = subprocess.run(
        ["promtool", "check", "metrics"], input=page, capture_output=True, text=True
    )
    assert lint.returncode == 0, lint.stderr
    samples = [row for family in text_string_to_metric_families(page) for row in family.samples]
    labels = {label for sample in samples for label in sample.labels}
    assert labels == {"camera", "node", "direction", "round", "le"}
    assert len(samples) <= 11 * 300 + 100


def test_the_commands_monitor_and_load_work_on_a_running_site(prometheus_installed, site, tmp_path):
    crosscam, port = [sys.executable, "-m", "cluster"], free_port()
    where = ["--site", str(site.folder.path)]
    options = ["--folder", tmp_path, "--port", str(port), "--grafana-port", str(free_port())]
    with subprocess.Popen(
        [*crosscam, "monitor", *where, *options], stdout=subprocess.PIPE
    ) as monitor:
        try:
            assert monitor.stdout.readline().decode() == f"Prometheus: http://127.0.0.1:{port}\n"
            load = [*crosscam, "load", *where, "--seconds=1", f"--dimension={DIMENSION}", "--json"]
            assert json.loads(subprocess.check_output(load))["sightings"] > 0
        finally:
            monitor.send_signal(signal.SIGTERM)
    assert monitor.returncode == 0
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"http://127.0.0.1:{port}/-/ready", trust_env=False)
    assert (tmp_path / "token").stat().st_mode & 0o077 == 0
    with Client(site.url, (tmp_path / "token").read_text().strip()) as scraper:
        assert scraper.me().role == "metrics"


def test_kills_lose_nothing_double_nothing_and_hang_nothing(site):
    damage = kills.run(site, kills=len(kills.DECK), seed=1)
    assert damage.kills == {"camera": 3, "replica": 1, "cloud": 1}
    assert damage.harmless, damage
