"""What only the real site can show: two replicas behind one port."""

import fcntl
import selectors
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import psutil

from crosscam.client.client import Client
from crosscam.files import opened
from serve_app.access.gate import MOST_ONGOING, MOST_QUEUED
from tests.local_site import names, photo_request
from tests.waiting import wait_until


def test_racing_retries_on_two_replicas_run_each_round_once(site):
    client = site.client()
    request = photo_request(site.truth, budget=7, cameras=site.cameras)
    alone, raced = client.search(request), client.search(request)
    with ThreadPoolExecutor(8) as pool:
        for _ in range(4):
            alone = client.next_round(alone, confirm=alone.results[:1])
            calls = [
                pool.submit(client.next_round, raced, confirm=raced.results[:1]) for _ in range(8)
            ]
            raced, *others = (call.result() for call in calls)
            assert others == [raced] * 7
            assert names(raced.results) == names(alone.results)
    assert len(client.get_search(raced.search_id).results) == raced.cost.crops == 35


def test_a_name_with_slashes_reaches_its_camera(site, new_camera):
    camera, client = new_camera("../Tor Süd/50%2F"), site.client()
    client.add_sightings(camera, site.truth.photos.slice(0, 1).select(["time", "image"]))
    assert [each.camera for each in client.recent_sightings(camera)] == [camera]


def processes(site):
    return psutil.Process(site.process.pid).children(recursive=True)


def send(stack, site, start, rest="\r\n"):
    """Write a request on a connection of its own, and return that."""
    address = httpx.URL(site.url)
    connection = stack.enter_context(socket.create_connection((address.host, address.port)))
    head = f"{start} HTTP/1.1\r\nHost: site\r\nAuthorization: Bearer {site.token}\r\n"
    connection.sendall((head + rest).encode())
    return connection


def test_past_its_queue_the_site_answers_503_and_then_recovers(site):
    with ExitStack() as stack, selectors.DefaultSelector() as waiting:
        fcntl.flock(stack.enter_context(opened(site.folder.cloud_dir)), fcntl.LOCK_EX)
        for _ in range(2 * (MOST_ONGOING + MOST_QUEUED) + 1):
            waiting.register(send(stack, site, "GET /v1/searches"), selectors.EVENT_READ)
        statuses = {key.fileobj.recv(12) for key, _ in waiting.select(timeout=15)}

    assert statuses == {b"HTTP/1.1 503"}
    wait_until(lambda: httpx.get(f"{site.url}/healthz", timeout=60).is_success)
    assert site.client().search(photo_request(site.truth, cameras=site.cameras)).results


def test_uploads_that_stall_take_no_place_from_a_search(site):
    with ExitStack() as stack, Client(site.url, site.token, timeout_s=20, retries=0) as client:
        for _ in range(2 * MOST_ONGOING + 1):
            send(stack, site, "POST /v1/searches", "Content-Length: 2\r\n\r\n{")
        assert client.search(photo_request(site.truth, cameras=site.cameras)).results


def test_an_embedded_site_listens_on_loopback_alone(site):
    listeners = set()
    for process in processes(site):
        with suppress(psutil.NoSuchProcess):
            sockets = process.net_connections()
            listeners |= {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
    assert {address.removeprefix("::ffff:") for address in listeners} == {"127.0.0.1"}
