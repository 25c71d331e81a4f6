from types import SimpleNamespace

import httpx
import pytest

from crosscam.client.client import Client
from crosscam.errors import InputError, NotFoundError, UnavailableError


@pytest.fixture
def scripted(monkeypatch):
    """Return a client whose site gives these replies in turn, and the requests that it gets."""
    monkeypatch.setattr("crosscam.client.transport.time", SimpleNamespace(sleep=lambda _: None))

    def make(*replies):
        seen = []

        def answer(request):
            seen.append(request)
            reply = replies[min(len(seen), len(replies)) - 1]
            if isinstance(reply, Exception):
                raise reply
            return reply

        http = httpx.Client(transport=httpx.MockTransport(answer))
        return Client("http://site", "token", retries=4, http=http), seen

    return make


def test_a_safe_request_outlasts_a_dead_replica_a_restart_and_an_overload(scripted):
    client, seen = scripted(
        httpx.ReadError("reset"),
        httpx.Response(404, text="Path '/v1/cameras' not found"),
        httpx.Response(500, text="Internal Server Error"),
        httpx.Response(429, json={"detail": "slow down"}),
        httpx.Response(200, json=[]),
    )
    assert (client.cameras(), len(seen)) == ([], 5)


def test_retries_end_and_a_plain_post_is_never_repeated(scripted):
    client, seen = scripted(httpx.Response(503, json={"detail": "busy"}))
    with pytest.raises(UnavailableError, match="busy"):
        client.cameras()
    with pytest.raises(UnavailableError):
        client.fit()
    assert [request.method for request in seen] == ["GET"] * 5 + ["POST"]


def test_a_refusal_is_raised_at_once_as_its_class(scripted):
    client, seen = scripted(httpx.Response(404, json={"detail": "there is no open search 'a'"}))
    with pytest.raises(NotFoundError, match="no open search"):
        client.get_search("a")
    assert len(seen) == 1


def test_an_address_with_no_scheme_is_named():
    with Client("site") as client, pytest.raises(InputError, match="not a site's address"):
        client.cameras()
