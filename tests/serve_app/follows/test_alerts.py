"""What raises an alert, and that none is lost or doubled."""

import pytest

from crosscam.client.models import SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.errors import UnavailableError
from crosscam.following.chances import chance, stated
from tests.followed import Followed
from tests.local_site import names


def asked(local, monkeypatch):
    """Return a list that gains the host and kind of each request from now on."""
    seen, ask = [], local.hosts.ask

    def noting(requests, timeout_s):
        seen.extend((host, type(each).__name__) for host, each in requests.items())
        return ask(requests, timeout_s)

    monkeypatch.setattr(local.hosts, "ask", noting)
    return seen


def test_only_the_targets_new_visit_travels(local, followed, monkeypatch):
    camera, stranger = local.cameras[1], followed.stranger()
    requests = asked(local, monkeypatch)
    followed.appear(camera, 200, source=stranger)
    local.follower.tick()
    assert followed.alerts() == requests == []

    (name,) = followed.appear(camera, 100)
    (alert,) = followed.alerts()
    assert [each for each in requests if each[1] != "Keep"] == [(camera, "Upload")]
    assert (alert.result.camera, alert.result.id, alert.result.alert) == (camera, name, alert.id)
    assert alert.result.image == followed.source.crop.image
    assert chance(alert.result.score) >= 0.6
    assert alert.result.probability == stated(alert.result.score)
    assert local.admin.alerts(after=alert.number) == []
    assert followed.info().alerts == 1


def test_a_visit_that_arrives_bit_by_bit_raises_one_alert(local, followed):
    camera = local.cameras[1]
    first = followed.appear(camera, 100, track="a")
    followed.appear(camera, 103, track="a")
    followed.appear(camera, 99, track="a")  # The visit now begins with another sighting.
    local.restart_cloud()
    followed.appear(camera, 160, track="a")
    followed.appear(camera, 175, track="b")
    followed.appear(local.cameras[0], 5)  # The query's own visit goes on.
    assert followed.alerted() == first
    second = followed.appear(camera, 400, track="c")
    assert followed.alerted() == first + second


@pytest.mark.parametrize("stored", [True, False])
def test_a_target_who_comes_back_after_hours_raises_an_alert(local, stored):
    followed = Followed(local, start=stored)
    if not stored:
        followed.id = local.admin.search(SearchRequest(image=followed.source.crop.image)).search_id
        local.admin.follow(followed.id, "Lost")
        local.follower.tick()
    ids = [
        followed.appear(camera, hours * 3600)[0]
        for camera, hours in zip(local.cameras, (2, 3, 24, 48), strict=True)
    ]
    assert followed.alerted() == ids


def test_an_alert_is_a_result_of_its_search(local, followed):
    followed.appear(local.cameras[1], 100)
    (alert,) = followed.alerts()
    assert alert.result.rank == len(followed.first.results) + 1
    assert local.cloud.searches.latest_round(
        local.cloud.users.named("admin"), followed.id
    ).results == (followed.first.results)
    reply = local.admin.next_round(followed.first, confirm=[alert.result], refresh=True)
    while not reply.exhausted:
        reply = local.admin.next_round(reply)
    results = local.admin.get_search(followed.id).results
    assert [result.rank for result in results] == list(range(1, len(results) + 1))
    assert len(set(names(results))) == len(results) == reply.cost.crops
    assert followed.alerts()[0].result.verdict == "confirmed"


def test_a_sighting_that_a_round_took_first_still_raises_its_alert(local, followed):
    (name,) = followed.store(local.cameras[1], 100)
    reply = local.admin.next_round(followed.first, refresh=True)
    assert name in [result.id for result in reply.results]
    local.follower.tick()
    assert followed.alerted() == [name]
    assert local.admin.get_search(followed.id).last_round.cost == reply.cost


def test_the_budget_holds_alerts_back_for_a_minute_and_loses_none(local, clock):
    followed = Followed(local, budget=2)
    ids = followed.appear(local.cameras[1], 100, 200, 300)
    local.restart_cloud()
    local.follower.tick()
    local.follower.tick()
    assert (len(followed.alerts()), followed.info().waiting) == (2, 1)
    clock.run(58)
    local.follower.tick()
    assert len(followed.alerts()) == 2
    clock.run(3)
    local.follower.tick()
    assert (sorted(followed.alerted()), followed.info().waiting) == (sorted(ids), 0)


def test_what_arrives_between_the_search_and_the_follow_counts(local):
    followed = Followed(local, start=False)
    ids = followed.appear(local.cameras[1], 100)
    local.admin.follow(followed.id)
    local.follower.tick()
    assert followed.alerted() == ids


def test_no_alert_is_lost_or_doubled_by_a_restart_of_the_whole_site(open_local):
    with open_local() as local:
        followed = Followed(local)
        followed.appear(local.cameras[1], 100)
        before = followed.alerts()
        unheard = followed.store(local.cameras[2], 200)
    with open_local() as local:
        followed.local, followed.client = local, local.admin
        unwatched = followed.store(local.cameras[3], 300)
        local.follower.tick()
        alerts = followed.alerts()
        assert alerts[:1] == before
        assert sorted(alert.result.id for alert in alerts[1:]) == sorted(unheard + unwatched)


def test_cameras_that_are_away_catch_up(local, clock):
    early, late = local.cameras[1:3]
    local.offline.add(early)
    followed = Followed(local)
    local.offline.add(late)
    ids = followed.appear(early, 100) + followed.appear(late, 200)
    local.follower.tick()
    assert (followed.alerts(), followed.info().missing, followed.info().waiting) == ([], [early], 1)
    local.offline.clear()
    clock.run(2)
    local.follower.tick()
    assert (sorted(followed.alerted()), followed.info().missing) == (sorted(ids), [])


def test_a_host_that_restarts_asks_for_its_watches(local, followed):
    camera = local.cameras[1]
    first = followed.appear(camera, 100)
    local.hosts.by_name.pop(camera).close()
    local.reload()
    second = followed.appear(camera, 300)
    assert followed.alerted() == first + second


def test_a_lost_reply_and_a_refused_write_lose_no_alert(local, clock, monkeypatch):
    followed, ask = Followed(local, start=False), local.hosts.ask
    ids = followed.store(local.cameras[1], 100)
    local.admin.follow(followed.id)

    def refuse(*_):
        raise UnavailableError("not now")

    with monkeypatch.context() as patch:
        patch.setattr(local.hosts, "ask", lambda *given: refuse(ask(*given)))
        local.follower.tick()
    clock.run(2)
    with monkeypatch.context() as patch:
        patch.setattr(local.stores.searches.follows, "add", refuse)
        local.follower.tick()
    assert local.admin.get_search(followed.id).results == followed.first.results
    clock.run(2)
    local.follower.tick()
    assert followed.alerted() == ids


def test_it_pauses_without_a_model_and_then_catches_up(local, followed):
    rows, model = followed.rows(local.cameras[1], 100), local.folder.model_file.read_bytes()
    local.admin.drop_model()
    local.camera(local.cameras[1]).add(rows)
    local.follower.tick()
    assert "no model" in followed.info().paused
    assert [each.kind for each in local.admin.conditions()] == ["follow_paused"]
    local.admin.load_model(model)
    local.follower.tick()
    assert (followed.alerted(), followed.info().paused) == (rows["id"].to_pylist(), None)


@pytest.mark.parametrize("heard", [True, False])
def test_erasure_reaches_alerts(local, followed, heard):
    camera = local.cameras[1]
    (name,) = (followed.appear if heard else followed.store)(camera, 100, track="a")
    (other,) = followed.store(camera, 101, track="a")
    local.admin.erase(EraseRequest(sightings=[{"camera": camera, "id": name}]))
    local.follower.tick()
    local.follower.tick()
    assert followed.alerted() == ([] if heard else [other])


def test_where_next_starts_from_the_latest_likely_visit(local, monkeypatch):
    monkeypatch.setattr("crosscam.following.chances._HOLDS_FROM", 1)  # No alert states one.
    followed = Followed(local, evidence=local.cameras[:3], budget=1)
    followed.appear(local.cameras[1], 100)
    (alert,) = followed.alerts()
    outlook = local.admin.where_next(followed.id)
    assert (outlook.camera, outlook.time) == (alert.result.camera, alert.result.time)
    assert outlook.places
    for place in outlook.places:
        assert place.camera in local.cameras[:3]
        assert outlook.time <= place.earliest <= place.expected <= place.latest
    followed.answer(reject=[alert])
    assert local.admin.where_next(followed.id).time != outlook.time


def test_follows_are_in_the_metrics(local, followed):
    followed.appear(local.cameras[1], 100)
    lines = local.http.get("/metrics").text.splitlines()
    values = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    assert values["crosscam_follows"] == values["crosscam_alert_seconds_count"] == "1.0"
    assert float(values['crosscam_follow_bytes_total{direction="up"}']) > len(
        followed.source.crop.image
    )
