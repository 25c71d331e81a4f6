"""The reader of bodies, in front of an application that counts a body's bytes."""

import asyncio

import httpx
import pytest
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse

from crosscam.access.limits import MIB, RequestLimits
from crosscam.errors import CrosscamError
from serve_app import intake
from serve_app.problems import problem


async def pieces(mib, pause_s=0.0, stall=False):
    for _ in range(mib):
        yield bytes(MIB)
        await asyncio.sleep(pause_s)
    if stall:
        await asyncio.Event().wait()


def client(**limits):
    reader = intake.Intake(RequestLimits(body_mib=8, **limits))

    async def app(scope, receive, send):
        try:
            async with reader.body(Headers({"content-type": "bytes"}), receive, 8 * MIB) as body:
                reply = JSONResponse(len(await Request(scope, body).body()))
        except CrosscamError as error:
            reply = problem(error.status, str(error))
        await reply(scope, receive, send)

    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://site")


@pytest.mark.parametrize(
    ("body", "status"),
    [({"mib": 8}, 200), ({"mib": 9}, 413), ({"stall": True}, 408), ({"pause_s": 0.3}, 408)],
)
def test_a_body_is_bounded_in_size_in_silence_and_in_time(body, status, monkeypatch):
    monkeypatch.setattr(intake, "SILENCE_S", 0.5)
    reply = asyncio.run(client(body_s=1).post("/", content=pieces(**{"mib": 7} | body)))
    assert reply.status_code == status


def test_a_crowd_is_refused_but_for_small_bodies_until_a_stalled_one_makes_room(monkeypatch):
    async def run(http):
        uploads = [http.post("/", content=pieces(8, stall=True)) for _ in range(2)]
        stalled = [asyncio.create_task(upload) for upload in uploads]
        await asyncio.sleep(0.1)
        assert (await http.post("/", content=pieces(5))).status_code == 503
        assert (await http.post("/", content=pieces(4))).json() == 4 * MIB
        monkeypatch.setattr(intake, "CROWDED_SILENCE_S", 0.05)
        for _ in range(3):
            assert (await http.post("/", content=pieces(8))).json() == 8 * MIB
        (evicted,), _ = await asyncio.wait(stalled, timeout=0.1)
        assert evicted.result().status_code == 408

    asyncio.run(run(client()))
