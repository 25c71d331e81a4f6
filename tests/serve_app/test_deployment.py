"""What only the real site can show: two replicas, the state actor, and Serve's proxy."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from serve_app.capacity import MOST_ONGOING, MOST_QUEUED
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


def test_a_name_with_slashes_passes_the_proxy(site, new_camera):
    camera, client = new_camera("../Tor Süd/50%2F"), site.client()
    client.add_sightings(camera, site.truth.photos.slice(0, 1).select(["time", "image"]))
    assert [each.camera for each in client.recent_sightings(camera)] == [camera]


def test_past_its_queue_the_site_answers_503_and_then_recovers(site):
    places = 2 * MOST_ONGOING + MOST_QUEUED
    headers = {"authorization": f"Bearer {site.token}", "content-type": "application/json"}

    async def crowd():
        refused = asyncio.Event()

        async def slow_body():
            yield b"{"
            await refused.wait()
            yield b"}"

        async def probe(http):
            while (await http.get("/healthz")).status_code != 503:
                pass
            refused.set()

        limits = httpx.Limits(max_connections=None)
        async with httpx.AsyncClient(base_url=site.url, limits=limits, timeout=60) as http:
            posts = [
                http.post("/v1/searches", content=slow_body(), headers=headers)
                for _ in range(places)
            ]
            *replies, _ = await asyncio.gather(*posts, probe(http), return_exceptions=True)
        return refused.is_set(), Counter(getattr(reply, "status_code", 503) for reply in replies)

    was_refused, statuses = asyncio.run(crowd())

    assert was_refused
    assert statuses.keys() <= {422, 503}
    wait_until(lambda: httpx.get(f"{site.url}/healthz").is_success)
