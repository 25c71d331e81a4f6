"""The webhook, against a receiver on this machine that checks with the standard's own library."""

import base64
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook

from crosscam.client.site_models import EraseRequest
from crosscam.config_file import parse_config
from crosscam.errors import InputError
from crosscam.following.config import FollowConfig
from tests.followed import Followed

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


@pytest.fixture
def receiver():
    """It answers with its `statuses`, then 204; None hangs up. `got` holds (headers, body)."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.got.append((self.headers, self.rfile.read(int(self.headers["content-length"]))))
            if status := server.statuses.pop(0) if server.statuses else 204:
                self.send_response(status)
                self.send_header("location", "/elsewhere")
                self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.statuses = [], []
        server.settings = lambda **more: FollowConfig(
            webhook={"url": f"http://127.0.0.1:{server.server_port}/hook", "secret": SECRET} | more
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def checked(message):
    headers, body = message
    return Webhook(SECRET).verify(body, dict(headers))


def test_it_is_tried_until_taken_through_a_restart_and_the_searchs_end(open_local, receiver, clock):
    receiver.statuses = [500, None, 307, 404]
    settings = receiver.settings(site_url="https://cams.example/")
    with open_local(follow=settings) as local:
        followed = Followed(local)
        followed.appear(local.cameras[1], 100)
        (alert,) = followed.alerts()
        local.follower.tick()
        assert len(receiver.got) == 1
        local.admin.close_search(followed.id)
    with open_local(follow=settings) as local:
        for _ in range(3):
            clock.run(10)
            local.follower.tick()
        (condition,) = local.admin.conditions()
        assert (condition.kind, "404" in condition.message) == ("webhook_failing", True)
        for _ in range(2):
            clock.run(10)
            local.follower.tick()
        assert local.admin.conditions() == []
    assert [headers["webhook-id"] for headers, _ in receiver.got] == [alert.id] * 5
    shown = alert.result.model_dump(mode="json", include={"camera", "time", "probability"})
    for message in map(checked, receiver.got):
        assert message["type"] == "follow.alert"
        assert message["data"] == shown | {
            "id": alert.id,
            "search_id": followed.id,
            "owner": "admin",
            "sighting_id": alert.result.id,
            "link": f"https://cams.example/console/#/search/{followed.id}",
        }


def test_it_carries_the_crop_if_set_to_and_nothing_that_was_erased(open_local, receiver, clock):
    receiver.statuses = [503]
    with open_local(follow=receiver.settings(crops=True)) as local:
        followed, camera = Followed(local), local.cameras[1]
        (erased,) = followed.appear(camera, 100)
        (kept,) = followed.appear(camera, 300)  # It does not wait behind the one that failed.
        local.admin.erase(EraseRequest(sightings=[{"camera": camera, "id": erased}]))
        clock.run(10)
        local.follower.tick()
    first, second = (checked(message)["data"] for message in receiver.got)
    assert (first["sighting_id"], second["sighting_id"]) == (erased, kept)
    assert base64.b64decode(second["image"]) == followed.source.crop.image


def test_neither_its_address_nor_its_secret_is_shown_or_logged(open_local, receiver, clock, caplog):
    receiver.statuses = [500, None] * 2
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.INFO, "httpx")
    url = f"http://127.0.0.1:{receiver.server_port}/private?token=private"
    with open_local(follow=receiver.settings(url=url)) as local:
        Followed(local).appear(local.cameras[1], 100)
        for _ in range(3):
            clock.run(10)
            local.follower.tick()
        paths = ("/v1/site", "/v1/follows", "/v1/conditions", "/v1/audit", "/metrics")
        shown = caplog.text + "".join(local.http.get(path).text for path in paths)
    assert "webhook_failing" in shown
    assert "private" not in shown
    assert SECRET.removeprefix("whsec_") not in shown


@pytest.mark.parametrize(
    ("url", "secret"),
    [
        ("ftp://localhost/", SECRET),
        ("http://localhost/", "hunter2"),
        ("http://localhost/", "é" * 44),
    ],
)
def test_a_bad_setting_is_refused_without_repeating_the_secret(tmp_path, url, secret):
    text = "retention: forever\nbackbone: colour\nfollow:\n  webhook:\n"
    text += f"    url: {url}\n    secret: {secret}\n"
    with pytest.raises(InputError, match=r"follow\.webhook\.") as refusal:
        parse_config(text, tmp_path / "site.yaml")
    assert secret not in str(refusal.value)
