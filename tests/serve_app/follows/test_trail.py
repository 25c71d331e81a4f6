"""What the cameras look for, as answers and alerts come."""

import numpy as np
import pyarrow as pa

from crosscam.client.models import SearchRequest
from crosscam.following.aim import take_aim
from crosscam.following.news import whole_visits
from crosscam.following.score import scores_of
from crosscam.following.screen import Screen, Terms
from crosscam.search.loop import Search
from crosscam.search.query import Query
from crosscam.search.scoring.batch import Batch
from tests.followed import Followed


def test_a_confirmation_moves_the_trail_on_and_undoing_it_moves_it_back(local, followed):
    changed = followed.stranger()  # The target, in other clothes.
    (name,) = followed.appear(local.cameras[1], 100, source=changed)
    reply = local.admin.next_round(followed.first, refresh=True)
    while name not in [result.id for result in reply.results]:
        reply = local.admin.next_round(reply)
    seen = [result for result in reply.results if result.id == name]

    def probe():
        local.follower.tick()
        return local.hosts.by_name[local.cameras[2]]._watcher._held[followed.id].watch.probe

    before = probe()
    reply = local.admin.next_round(reply, confirm=seen)
    look = local.cloud.models.current().appearance_at(changed.crop.camera).looks(changed.embedding)
    assert probe().vector @ look > before.vector @ look + 0.3
    assert len(probe().waypoints) == len(before.waypoints) + 1
    local.admin.next_round(reply, undo=seen)
    assert probe().identity() == before.identity()


def test_a_sure_alert_moves_the_trail_on_but_not_the_look_until_it_is_rejected(local, followed):
    def probe(name):
        return local.hosts.by_name[name]._watcher._held[followed.id].watch.probe

    def waypoints():
        local.follower.tick()
        return [len(probe(name).waypoints) for name in local.cameras]

    before, look = waypoints(), probe(local.cameras[0]).vector.tolist()
    followed.appear(local.cameras[1], 100)
    (alert,) = followed.alerts()
    assert waypoints() == [count + 1 for count in before]
    assert probe(local.cameras[0]).vector.tolist() == look
    followed.answer(reject=[alert])
    assert waypoints() == before


def test_a_photos_own_visit_raises_no_alert_and_makes_the_follow_surer(local):
    followed, camera = Followed(local, start=False), local.cameras[1]
    (photo,) = followed.rows(camera, 9000).to_pylist()
    request = SearchRequest(embedding=photo["embedding"], camera=camera, time=photo["time"])
    followed.id = local.admin.search(request.model_copy(update={"budget": 1})).search_id
    local.admin.follow(followed.id, "Lost")

    def offset():
        local.follower.tick()
        return local.hosts.by_name[camera]._watcher._held[followed.id].watch.probe.offset

    before = offset()
    followed.appear(camera, 9002)
    assert offset() > before + 1
    assert followed.alerts() == []


def test_the_screen_passes_every_follow_that_the_score_would(local):
    model, cameras, rng = local.cloud.models.current(), local.network, np.random.default_rng(0)
    probes = []
    for number, photo in enumerate(local.truth.photos.to_pylist()):
        place = {"camera": photo["camera"], "time": photo["time"].timestamp()} if number % 3 else {}
        search = Search.start(Query(embedding=photo["embedding"], **place), cameras, model)
        sure = [match.ref for match in search.next_round().matches[: number % 2 * 8]]
        probes.append(take_aim(search.state, sure, cameras, model, None).probe)
    reached = screened_out = 0
    for name in local.cameras:
        with local.camera(name).gallery.index.reading() as gallery:
            for row in rng.choice(len(gallery.keys), 40):
                piece = (model.number(name), gallery, whole_visits(gallery, np.array([row])))
                bests = [scores_of(model, each, Batch([piece])).max() for each in probes]
                bars = np.maximum(bests, -8)
                terms = [Terms.of(model, *pair) for pair in zip(probes, bars, strict=True)]
                passing = Screen(model, terms).passing(*piece)
                assert set(np.flatnonzero(bars == bests)) <= set(passing)
                reached += np.count_nonzero(bars == bests)
                screened_out += len(probes) - len(passing)
    assert screened_out > 500
    assert reached > 5


def test_rejecting_an_alert_uncovers_the_one_who_came_just_after(local, followed):
    camera, stranger = local.cameras[1], followed.stranger()
    like = followed.rows(camera, 100, track="a")
    mixed = [
        a + 0.3 * b for a, b in zip(*like["embedding"].to_pylist(), stranger.embedding, strict=True)
    ]
    local.camera(camera).add(like.set_column(0, "embedding", pa.array([mixed])))
    local.follower.tick()
    # Enough others pass in between for the two to be separate visits.
    followed.appear(camera, *[101 + step / 10 for step in range(40)], source=stranger, track="b")
    (name,) = followed.appear(camera, 110, track="c")
    (wrong,) = followed.alerts()
    followed.answer(reject=[wrong])
    assert followed.alerted() == [wrong.result.id, name]
