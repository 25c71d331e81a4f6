import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from PIL import Image

from crosscam.client.models import Answers, SearchRequest
from crosscam.client.wire import SightingRef
from crosscam.cloud.gaps import RecordingGaps
from crosscam.cloud.searches.queries import LIVE_STRATEGIES
from crosscam.config import Limits
from crosscam.errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    TooManyRequestsError,
)
from crosscam.images import decode_image
from tests.local_site import names, photo_request, stored_request


def run_out(client, reply):
    results = list(reply.results)
    while not reply.exhausted:
        reply = client.next_round(reply)
        results += reply.results
    return results, reply


def test_a_photo_finds_its_walker_and_the_reply_accounts_for_the_round(local):
    identity = {(r["camera"], r["id"]): r["identity"] for r in local.truth.gallery.to_pylist()}
    reply = local.admin.search(photo_request(local.truth, budget=10))

    assert identity[names(reply.results)[0]] == local.truth.photos["identity"][0].as_py()
    assert [result.rank for result in reply.results] == list(range(1, 11))
    assert all(0 <= result.probability <= 1 for result in reply.results)
    assert all(decode_image(result.image).size for result in reply.results)
    assert sum(reply.shares.values()) == reply.cost.crops == 10
    assert reply.cost.bytes_up > sum(len(result.image) for result in reply.results)
    in_visits = [(visit.camera, name) for visit in reply.visits for name in visit.ids]
    assert sorted(in_visits) == sorted(names(reply.results))
    assert len(reply.visits) < 10


def test_a_crop_a_frame_with_a_box_and_an_embedding_are_the_same_query(local):
    photo = local.truth.photos.to_pylist()[0]
    pixels = decode_image(photo["image"])
    frame, file = Image.new("RGB", (400, 300), "grey"), io.BytesIO()
    frame.paste(Image.fromarray(pixels), (50, 20))
    frame.save(file, "PNG")
    box = (50, 20, 50 + pixels.shape[1], 20 + pixels.shape[0])
    forms = [{}, {"image": file.getvalue(), "box": box}]
    forms.append({"image": None, "embedding": photo["embedding"]})

    crop, framed, vector = (local.admin.search(photo_request(local.truth, **f)) for f in forms)

    assert names(crop.results) == names(framed.results) == names(vector.results)
    assert decode_image(local.admin.get_search(framed.search_id).query_image).shape == pixels.shape


def test_without_a_model_a_cosine_is_not_given_as_a_probability(local):
    local.admin.drop_model()
    reply = local.admin.search(photo_request(local.truth, camera=None, time=None))
    assert {result.probability for result in reply.results} == {None}
    assert (reply.likely_match_remains, reply.remaining_probability) == (None, None)
    assert "has no model" in reply.why_no_probability


def test_a_search_says_when_no_likely_match_remains(local):
    reply = local.admin.search(photo_request(local.truth, budget=1))
    assert reply.likely_match_remains
    assert (reply.remaining_probability > 0.5, reply.why_no_probability) == (True, None)
    while reply.likely_match_remains:
        reply = local.admin.next_round(reply)
    assert not reply.exhausted
    assert 0 <= reply.remaining_probability < 0.5
    stored = local.admin.get_search(reply.search_id).last_round
    assert stored.remaining_probability == reply.remaining_probability


@pytest.mark.parametrize("strategy", LIVE_STRATEGIES)
def test_every_strategy_reaches_all_that_passes_the_filters_once(local, strategy):
    rows = local.truth.gallery.to_pylist()
    times = sorted(row["time"] for row in rows)
    start, end, cameras = times[40], times[-40], local.cameras[:3]
    request = photo_request(local.truth, strategy=strategy, budget=50, target_time=times[100])
    filters = {"start": start, "end": end, "cameras": cameras}

    results, last = run_out(local.admin, local.admin.search(request.model_copy(update=filters)))

    wanted = [r for r in rows if r["camera"] in cameras and start <= r["time"] <= end]
    assert sorted(names(results)) == sorted((row["camera"], row["id"]) for row in wanted)
    assert local.admin.next_round(last).results == []


def test_a_time_with_no_zone_is_read_in_the_sites_and_an_ambiguous_one_is_refused(local):
    request = photo_request(local.truth)
    naive = request.time.astimezone(ZoneInfo("Europe/Berlin")).replace(tzinfo=None)
    reply = local.admin.search(photo_request(local.truth, time=naive))
    assert local.admin.get_search(reply.search_id).query.time == request.time
    with pytest.raises(InputError, match="ambiguous in Europe/Berlin"):
        local.admin.search(photo_request(local.truth, time="2026-10-25T02:30:00"))


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"embedding": [0.0]}, 422, "1 numbers, not"),
        ({"embedding": "zeros"}, 422, "all zeros"),
        ({"embedding": [float("nan")]}, 422, "finite"),
        ({"fingerprint": "other@1"}, 422, "other@1"),
        ({"embedding": None}, 422, "exactly one of"),
        ({"embedding": None, "image": "dGV4dA=="}, 422, "not a JPEG"),
        ({"embedding": None, "image": "not base64!"}, 422, "image"),
        ({"camera": "nowhere"}, 404, "no camera 'nowhere'"),
        ({"cameras": ["nowhere"]}, 404, "no camera 'nowhere'"),
        ({"time": "noon"}, 422, "time"),
        ({"time": "0001-01-01T00:00:00"}, 422, "1900"),
        ({"start": "2026-01-02T00:00Z", "end": "2026-01-01T00:00Z"}, 422, "ends before it starts"),
        ({"strategy": "pattern-c"}, 422, "no strategy 'pattern-c'"),
        ({"budget": 0}, 422, "budget"),
        ({"budget": 10**30}, 413, "limit of 1000"),
        ({"reason": "\ud800"}, 422, "reason"),
        ({"\ud800": 1}, 422, "the request"),
        ({"buget": 3}, 422, "buget"),
    ],
)
def test_a_bad_query_is_refused_in_one_line_that_names_the_cause(local, change, status, cause):
    vector = local.truth.photos["embedding"][0].as_py()
    body = {"embedding": vector} | change
    if body["embedding"] == "zeros":
        body["embedding"] = np.zeros(len(vector)).tolist()
    headers = {"content-type": "application/json"}
    response = local.http.post("/v1/searches", content=json.dumps(body), headers=headers)
    assert (response.status_code, list(response.json())) == (status, ["detail"])
    assert cause in response.json()["detail"]
    assert local.admin.searches() == []


def test_a_retry_repeats_the_reply_on_any_replica_and_counts_once(local):
    other = local.client(http=local.replica())
    request = photo_request(local.truth, budget=5, request_id="once")
    first = local.admin.search(request)
    assert other.search(request) == first

    answers = {"confirm": first.results[:1], "reject": first.results[-1:]}
    with ThreadPoolExecutor(6) as pool:
        clients = [local.admin, other] * 3
        replies = list(pool.map(lambda client: client.next_round(first, **answers), clients))

    assert replies == [replies[0]] * 6
    assert (replies[0].round, replies[0].cost.crops) == (2, 10)
    assert sum(local.stores.searches.totals.snapshot().uploads.values()) == 10
    with pytest.raises(ConflictError, match="at round 2, not 1"):
        other.next_round(first, confirm=first.results[1:2])


def test_a_search_resumes_with_its_crops_and_verdicts_after_the_state_restarts(local):
    request = stored_request(local.truth, local.cameras[0], budget=4, reason="=1+1 <b>")
    first = local.admin.search(request)
    one, two, three, _ = first.results
    second = local.admin.next_round(first, confirm=[one, three], reject=[two])
    local.admin.answer(first.search_id, Answers(undo=[three.ref]))
    local.restart_cloud()

    detail = local.admin.get_search(first.search_id)

    assert [r.image for r in detail.results] == [r.image for r in first.results + second.results]
    assert [r.verdict for r in detail.results[:3]] == ["confirmed", "rejected", None]
    assert detail.query_image == local.admin.sighting(*dict(request.sighting).values()).image
    assert (detail.reason, detail.last_round.cost) == (request.reason, second.cost)
    assert not set(names(local.admin.next_round(detail).results)) & set(names(detail.results))


def test_an_undone_answer_leaves_no_trace_in_the_next_round(local):
    plain, undone, answered = (
        local.admin.search(photo_request(local.truth, budget=30)) for _ in range(3)
    )
    stranger = plain.results[-1]
    local.admin.answer(undone.search_id, Answers(confirm=[stranger.ref]))

    expected = local.admin.next_round(plain).results
    assert local.admin.next_round(undone, undo=[stranger]).results == expected
    assert local.admin.next_round(answered, confirm=[stranger]).results != expected


def test_only_results_can_be_answered(local):
    reply = local.admin.search(photo_request(local.truth, budget=1))
    with pytest.raises(InputError, match="that this search has uploaded"):
        local.admin.answer(reply.search_id, Answers(confirm=[SightingRef(camera="a", id="b")]))


def test_a_later_sighting_comes_only_after_a_refresh(local):
    photo = local.truth.photos.slice(0, 1)
    request = photo_request(local.truth, budget=1000)
    first = local.admin.search(request)
    local.admin.add_sightings(request.camera, photo)

    second = local.admin.next_round(first)
    third = local.admin.next_round(second, refresh=True)

    assert (first.exhausted, second.results) == (True, [])
    assert names(third.results) == [(request.camera, photo["id"][0].as_py())]


def test_a_camera_that_is_away_is_named_and_rejoins(local):
    away = local.cameras[-1]
    local.offline.add(away)
    first = local.admin.search(photo_request(local.truth, budget=1000))
    local.offline.clear()
    second = local.admin.next_round(first)

    assert (first.missing, first.exhausted, away in first.shares) == ([away], False, False)
    assert (second.missing, list(second.shares)) == ([], [away])


def test_a_search_goes_on_when_the_camera_that_it_started_from_is_down(local):
    source = local.cameras[0]
    first = local.admin.search(stored_request(local.truth, source, budget=5))
    local.offline.add(source)
    second = local.admin.next_round(first, refresh=True)
    third = local.admin.next_round(second)
    for reply in (second, third):
        assert (reply.missing, len(reply.results)) == ([source], 5)


def test_a_search_names_the_times_at_which_a_camera_was_not_recording(local, monkeypatch):
    request = photo_request(local.truth)
    at = request.time.timestamp()
    gaps = {local.cameras[0]: [(at, at + 60), (at + 600, float("inf"))]}
    monkeypatch.setattr(RecordingGaps, "within", lambda *_: gaps)
    closed, lasting = local.admin.search(request).not_recording
    assert (closed.end - closed.start, lasting.end) == (timedelta(seconds=60), None)


def test_another_cameras_sighting_is_refused_exactly_as_an_unknown_one_is(local):
    mine, hidden = local.cameras[:2]
    limited = local.user("limited", cameras={mine})

    def refusal(request):
        with pytest.raises(NotFoundError) as caught:
            limited.search(request)
        return str(caught.value)

    real = stored_request(local.truth, hidden)
    made_up = SearchRequest(sighting=SightingRef(camera=hidden, id="none"))
    nowhere = SearchRequest(sighting=SightingRef(camera="nowhere", id="none"))
    assert refusal(real) == refusal(made_up) == refusal(nowhere).replace("nowhere", hidden)
    assert refusal(SearchRequest(sighting=SightingRef(camera=mine, id="none")))
    results, _ = run_out(limited, limited.search(stored_request(local.truth, mine, budget=200)))
    assert {result.camera for result in results} == {mine}


def test_a_search_is_its_owners_until_it_is_shared(local):
    owner, friend = local.user("owner"), local.user("friend")
    limited = local.user("limited", cameras={local.cameras[0]})
    reply = owner.search(photo_request(local.truth, budget=2))
    with pytest.raises(NotFoundError):
        friend.get_search(reply.search_id)

    with pytest.raises(InputError, match="limited could not open it"):
        owner.share(reply.search_id, ["friend", "limited"])
    owner.share(reply.search_id, ["friend"])

    assert friend.next_round(reply).round == 2
    assert (len(friend.searches()), limited.searches()) == (1, [])
    with pytest.raises(ForbiddenError):
        friend.close_search(reply.search_id)
    owner.close_search(reply.search_id)
    with pytest.raises(NotFoundError):
        owner.next_round(reply)


def test_open_searches_are_limited(open_local):
    with open_local(limits=Limits(open_searches=2)) as local:
        request = photo_request(local.truth, budget=1)
        first, _ = local.admin.search(request), local.admin.search(request)
        with pytest.raises(TooManyRequestsError, match="at most 2 open"):
            local.admin.search(request)
        local.admin.close_search(first.search_id)
        assert local.admin.search(request).round == 1
