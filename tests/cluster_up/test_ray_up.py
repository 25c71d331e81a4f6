"""The life of one cluster, from `ray up` of the shipped file to `ray down`, in order."""

import shutil
import socket
import ssl
import time

import httpx
import pyarrow as pa
import pytest

from crosscam.client.models import SearchRequest
from crosscam.simulation.network import Content, Simulation
from crosscam.simulation.scenario import Scenario
from tests.cluster_up import outage
from tests.cluster_up.installation import CAMERAS, DEADLINE_S, EAST, HEAD, installed
from tests.ingest.live_camera import PASSWORD
from tests.waiting import wait_until

pytestmark = pytest.mark.cluster

EASTERN, WESTERN = ["east-1", "east-2"], ["west-1", "west-2"]
SIGHTINGS = 101


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("machines")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def crops():
    scenario = Scenario(cameras=4, sightings=401, train_sightings=0, queries=0)
    return Simulation(scenario).table(Content.CROPS).select(["id", "time", "image"])


@pytest.fixture(scope="module")
def photo(crops):
    """Each camera stores this very crop, with the id `target`."""
    return SearchRequest(image=crops["image"][400].as_py())


def targets(reply):
    return sorted(result.camera for result in reply.results if result.id == "target")


def assert_whole(cluster, photo):
    cluster.wait_for(CAMERAS)
    assert cluster.healthy() == dict.fromkeys(CAMERAS, SIGHTINGS)
    assert targets(cluster.client.search(photo)) == sorted(CAMERAS)


def assert_nothing_runs(cluster):
    # The SSH client that Ray keeps for ten seconds after its last use may still be closing.
    for machine in cluster.nodes:
        assert [line for line in machine.processes() if not line.startswith("ssh: ")] == []
    wait_until(lambda: not any(machine.processes() for machine in cluster.nodes))


def test_a_node_that_joins_late_gets_its_cameras(cluster):
    cluster.wait_for(EASTERN)
    cluster.west.power_on()
    cluster.wait_for(CAMERAS)


def test_a_search_spans_both_workers_which_got_the_backbone_from_the_head(cluster, crops, photo):
    target = crops.slice(400).set_column(0, "id", [["target"]])
    for number, camera in enumerate(CAMERAS):
        rows = pa.concat_tables([crops.slice(100 * number, 100), target])
        assert cluster.client.add_sightings(camera, rows).stored == SIGHTINGS
    assert_whole(cluster, photo)
    galleries = [
        len(list(node.home.glob("crosscam/site/**/gallery.sqlite"))) for node in cluster.nodes
    ]
    assert galleries == [0, 2, 2]


def test_the_site_is_reached_only_through_the_tunnel_and_ray_needs_its_token(cluster):
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"http://{HEAD}:8000/healthz", trust_env=False)
    check = f". crosscam/deploy/env.sh; ray health-check --address {HEAD}:6379"
    cluster.east.run(check)
    cluster.east.run(f"export RAY_AUTH_TOKEN=wrong; ! ({check})")


def test_the_nodes_talk_tls_unasked(cluster):
    tls = cluster.east.home / "crosscam" / "deploy" / "tls"
    context = ssl.create_default_context(cafile=tls / "ca.pem")
    context.load_cert_chain(tls / "node.pem", tls / "node.key")
    context.set_alpn_protocols(["h2"])
    with context.wrap_socket(socket.create_connection((HEAD, 6379)), server_hostname=HEAD) as link:
        assert link.version().startswith("TLS")


def test_usage_reports_are_off(cluster):
    assert (
        "Usage stats collection is disabled"
        in (cluster.head.home / "crosscam/node.log").read_text()
    )


def test_interfaces_carry_about_the_bytes_that_searches_report(cluster):
    def counters():
        return [
            sum(pair) for pair in zip(cluster.east.traffic(), cluster.west.traffic(), strict=True)
        ]

    query = SearchRequest(sighting={"camera": "east-1", "id": "target"})
    before, down, up = counters(), 0, 0
    for _ in range(10):
        reply = cluster.client.next_round(cluster.client.search(query))
        down, up = down + reply.cost.bytes_down, up + reply.cost.bytes_up
    received, sent = (now - then for now, then in zip(counters(), before, strict=True))
    print(f"\nreported {down} down and {up} up; the interfaces carried {received} and {sent}")
    assert sent == pytest.approx(up, rel=0.2)
    assert received + sent == pytest.approx(down + up, rel=0.25)


def test_a_round_goes_on_without_a_worker_that_is_cut_off(cluster, photo):
    cluster.west.cut_off()
    try:
        started = time.monotonic()
        reply = cluster.client.search(photo)
        took_s = time.monotonic() - started
    finally:
        cluster.west.reconnect()
    print(f"\nwith a deadline of {DEADLINE_S} s, the round took {took_s:.2f} s")
    assert took_s < 2 * DEADLINE_S
    assert (sorted(reply.missing), targets(reply), len(reply.results)) == (WESTERN, EASTERN, 24)

    found = []
    while reply.missing:
        cluster.wait_for(CAMERAS)
        reply = cluster.client.next_round(reply)
        found += targets(reply)
    assert found == WESTERN


def test_after_a_power_cut_a_worker_is_back_but_never_with_an_empty_gallery(cluster, photo):
    cluster.on_head("crosscam backup ~/crosscam/site ~/backup --address auto")
    cluster.west.power_off()
    cluster.wait_for(EASTERN)
    (lost,) = cluster.west.home.glob("crosscam/site/cameras/west_2-*")
    shutil.rmtree(lost)
    cluster.boot(cluster.west)
    cluster.wait_for([*EASTERN, "west-1"])
    reply = cluster.client.search(photo)
    assert (reply.missing, targets(reply)) == (["west-2"], [*EASTERN, "west-1"])


def test_a_backup_puts_a_lost_gallery_back_on_its_node(cluster, photo):
    cluster.on_head("crosscam node pause")
    cluster.on_head("crosscam restore ~/backup ~/crosscam/site --address auto")
    cluster.on_head("crosscam node resume")
    assert_whole(cluster, photo)


def test_a_node_records_while_cut_off_and_power_cuts_there_and_at_the_head_lose_nothing(
    cluster, photo
):
    earlier = cluster.client.search(photo)
    with cluster.streaming() as camera:
        outcome = outage.run(cluster, camera, seconds=40)
    print(f"\n{outcome}")
    assert len(outcome.visible) >= 3
    assert (outcome.missed, outcome.doubled, outcome.unreported) == ([], [], [])
    assert PASSWORD not in (cluster.east.home / "crosscam/node.log").read_text()
    wait_until(lambda: not any("crosscam.recording" in line for line in cluster.east.processes()))
    assert_whole(cluster, photo)
    later = cluster.client.next_round(earlier)
    assert (later.round, len(later.results), targets(later)) == (2, 24, [])


def test_ray_down_leaves_nothing_running_even_after_a_reboot(cluster):
    cluster.down()
    assert_nothing_runs(cluster)
    cluster.east.power_off()
    assert cluster.boot(cluster.east).wait(60) == 1


def test_the_cluster_comes_up_again_and_replaces_a_certificate_that_lacks_a_node(cluster, photo):
    cluster.laptop.run(f"checkout/deploy/make-tls.sh {HEAD} {EAST}")
    cluster.up()
    assert_whole(cluster, photo)
    cluster.down()
    assert_nothing_runs(cluster)
