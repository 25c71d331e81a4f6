import itertools
import shutil
import threading
from contextlib import suppress

import psutil
import pytest

from cluster.cli import main
from crosscam.camera.requests import Ping
from crosscam.client.models import SearchRequest
from crosscam.errors import NotFoundError, UnavailableError
from crosscam.records.schema import embeddings
from tests.actors.through_ray import with_network
from tests.camera.rows import rows
from tests.waiting import wait_until


def host_of(site, camera):
    gallery = str(site.folder.gallery_file(camera))
    for process in psutil.Process(site.process.pid).children(recursive=True):
        with suppress(psutil.Error):
            if any(file.path == gallery for file in process.open_files()):
                return process
    raise AssertionError(f"no process has {gallery} open")


def info(client, camera):
    return next(each for each in client.cameras() if each.name == camera)


def batch(site, camera, numbers):
    return rows(numbers, camera=camera, dimension=embeddings(site.truth.photos).shape[1])


def crosscam(*arguments):
    with pytest.raises(SystemExit, match="0"):
        main([str(argument) for argument in arguments])


def test_every_acknowledged_sighting_survives_kill_9_during_ingest(site, new_camera):
    camera, client = new_camera(), site.client()
    acknowledged, killed = [], threading.Event()

    def ingest():
        with site.client() as writer, suppress(UnavailableError):
            for first in itertools.count(0, 20):
                writer.add_sightings(camera, batch(site, camera, range(first, first + 20)))
                acknowledged.extend(range(first, first + 20))
                if killed.is_set():
                    return

    victim, writer = host_of(site, camera), threading.Thread(target=ingest)
    writer.start()
    wait_until(lambda: len(acknowledged) >= 100, every_s=0.001)
    victim.kill()
    killed.set()
    writer.join()
    wait_until(lambda: all(each.healthy for each in client.cameras()))

    assert host_of(site, camera).pid != victim.pid
    again = client.add_sightings(camera, batch(site, camera, acknowledged))
    assert (again.stored, again.duplicates) == (0, len(acknowledged))
    client.add_sightings(camera, batch(site, camera, range(len(acknowledged) + 20)))
    assert info(client, camera).sightings == len(acknowledged) + 20
    vector = embeddings(batch(site, camera, [77]))[0].tolist()
    reply = client.search(SearchRequest(embedding=vector, cameras=[camera], strategy="appearance"))
    assert reply.results[0].id == "s77"
    client.close_search(reply.search_id)


def test_a_lost_gallery_is_reported_and_not_replaced_until_reset(site, new_camera):
    camera, client = new_camera(), site.client()
    client.add_sightings(camera, batch(site, camera, range(3)))
    victim = host_of(site, camera)
    shutil.rmtree(site.folder.camera_dir(camera))
    victim.kill()
    wait_until(lambda: "gallery is missing" in (info(client, camera).problem or ""))
    assert all(info(client, name).healthy for name in site.cameras)
    crosscam("camera", "reset", site.folder.path, camera)
    assert (info(client, camera).healthy, info(client, camera).sightings) == (True, 0)


def test_a_removed_camera_keeps_its_gallery(site):
    client, name = site.client(), "Tor Süd"
    crosscam("camera", "add", site.folder.path, name)
    client.add_sightings(name, batch(site, name, range(3)))
    crosscam("camera", "remove", site.folder.path, name)
    with pytest.raises((NotFoundError, UnavailableError)):
        client.recent_sightings(name)
    crosscam("camera", "add", site.folder.path, name)
    assert len(client.recent_sightings(name)) == 3
    crosscam("camera", "remove", site.folder.path, name)


def test_a_camera_waits_for_its_own_node(site, new_camera):
    camera, client = new_camera(node="edge-1"), site.client()
    with pytest.raises(UnavailableError, match="node is not in the cluster"):
        client.recent_sightings(camera)
    assert not site.folder.camera_dir(camera).exists()


def test_a_broken_site_file_shows_in_status_and_does_not_disturb_the_site(site, capsys):
    sound = site.folder.config_file.read_text()
    try:
        site.folder.config_file.write_text("cameras: [")
        wait_until(lambda: "goes on with its earlier cameras" in site.log.read_text())
        assert set(site.cameras) <= {each.name for each in site.client().cameras() if each.healthy}
        crosscam("status", "--site", site.folder.path)
        assert "site.yaml, line" in capsys.readouterr().out
    finally:
        site.folder.config_file.write_text(sound)
    wait_until(lambda: site.client().conditions() == [])


def call_a_frozen_host(network, pid, camera):
    hosts, process = network.hosts, psutil.Process(pid)
    calls = {hosts.roster.host_of[camera]: Ping((camera,))}

    def attempt(timeout_s):
        (answer,) = hosts.ask(calls, timeout_s)
        return not answer.failures, answer.bytes_down > 0

    attempts = [attempt(60)]
    process.suspend()
    try:
        attempts += [attempt(0.2), attempt(3600)]
    finally:
        process.resume()
    return [*attempts, wait_until(lambda: attempt(60) == (True, True))]


def test_a_frozen_host_costs_one_deadline_and_rejoins(site):
    camera = site.cameras[0]
    before, late, skipped, back = with_network(
        site, call_a_frozen_host, host_of(site, camera).pid, camera
    )
    assert (before, late, skipped, back) == ((True, True), (False, True), (False, False), True)
