"""The stream of alerts, over real HTTP."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from typer.testing import CliRunner

from cluster.cli import build
from crosscam.client.client import Client
from crosscam.client.follow_models import EVENT_STREAM, Alert
from crosscam.errors import CredentialError, NotFoundError, UnavailableError
from serve_app.access.gate import MOST_ONGOING
from serve_app.alert_stream import MOST_STREAMS
from tests.followed import Followed
from tests.serve_app.console.served import Served
from tests.waiting import wait_until

pytestmark = pytest.mark.timeout(60)


@pytest.fixture
def served(local, monkeypatch):
    monkeypatch.setattr("serve_app.alert_stream._CHECK_CREDENTIAL_EVERY_S", 0.05)
    monkeypatch.setattr("crosscam.client.follows._PAUSES_S", [0.01])
    with Served(local) as site:
        yield site


def test_a_listener_gets_what_it_missed_then_each_alert_and_then_the_end(served, followed):
    camera = served.cameras[1]
    followed.appear(camera, 100)
    missed = followed.appear(camera, 200)
    with Client(served.url, served.token) as client:
        with pytest.raises(NotFoundError):
            next(client.listen("unknown"))
        alerts = client.listen(followed.id, after=followed.alerts()[0].number)
        assert [next(alerts).result.id] == missed
        live = followed.appear(camera, 300)
        served.admin.end_follow(followed.id)
        assert [alert.result.id for alert in alerts] == live


def test_the_client_waits_for_a_site_that_is_away_and_goes_on_where_it_was(served, followed):
    served.line.away = True
    with Client(served.url, served.token) as client:
        events = client.events(followed.id)
        assert isinstance(next(events), UnavailableError)
        followed.appear(served.cameras[1], 100)
        served.line.mend()
        assert isinstance(next(events), Alert)
        assert next(events) == followed.info()
        served.admin.close_search(followed.id)
        assert [event.ended for event in events] == ["closed"]


def test_it_ends_when_the_credential_does(served):
    token, second = served.add_user("ann"), served.admin.issue_token("ann")
    followed = Followed(served.local, served.client(token))
    with Client(served.url, second.token) as client:
        events = client.events()
        assert next(events).search_id == followed.id
        served.admin.revoke_token("ann", second.id)
        followed.appear(served.cameras[1], 100)
        with pytest.raises(CredentialError):
            next(events)


def test_listeners_hold_neither_threads_nor_the_places_of_requests(served, followed, monkeypatch):
    monkeypatch.setattr("serve_app.alert_stream._CHECK_CREDENTIAL_EVERY_S", 60)
    tokens, threads = [served.token, served.add_user("ann")], threading.active_count()
    with httpx.Client(base_url=served.url, timeout=20) as http:

        def stream(token):
            headers = {"authorization": f"Bearer {token}", "accept": EVENT_STREAM}
            return http.stream("GET", "/v1/alerts", headers=headers)

        def status():
            with stream(served.token) as response:
                return response.status_code

        with ExitStack() as stack:
            replies = [stack.enter_context(stream(each)) for each in tokens * MOST_STREAMS]
            assert len(replies) > MOST_ONGOING
            assert threading.active_count() - threads < len(replies) / 4
            assert status() == 429
            (name,) = followed.appear(served.cameras[1], 100)
            for reply in replies[::2]:
                assert any(name in line for line in reply.iter_lines())
        wait_until(lambda: status() == 200)


def test_the_command_prints_each_alert_and_takes_answers_until_the_follow_ends(served, tmp_path):
    followed = Followed(served.local, start=False)
    served.admin.close_search(followed.id)
    crop = followed.source.crop
    arguments = ["search", "--id", crop.id, "--camera", crop.camera, "--follow", "--keep"]
    arguments += ["--ask", "--rounds", "1", "--save", str(tmp_path / "crops"), "--url", served.url]

    def run(*more):
        environment = {"CROSSCAM_TOKEN": served.token}
        return CliRunner().invoke(build(["search"]), [*arguments, *more], "\ny\n", environment)

    assert "needs --reason" in str(run().exception)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, "--reason", "Lost", "--duration", "600")
        (info,) = wait_until(lambda: running.done() or served.admin.follows(), every_s=0.01)
        followed.id = info.search_id
        (name,) = followed.appear(served.cameras[1], 100)
        wait_until(lambda: followed.alerts()[0].result.verdict == "confirmed", every_s=0.01)
        served.admin.end_follow(followed.id)
        output = running.result().output
    assert (info.ends - info.started).total_seconds() == 600
    assert output.count(name) == len(list((tmp_path / "crops").glob(f"*{name}*"))) == 1
    assert "Where next: " in output
    assert "The follow has ended: it was stopped." in output
