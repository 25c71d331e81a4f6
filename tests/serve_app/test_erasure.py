import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from crosscam.client.models import Answers
from crosscam.client.site_models import EraseRequest
from crosscam.cloud.stores.searches import Copy, SearchStore
from crosscam.errors import NotFoundError, UnavailableError
from crosscam.search.state import SearchState
from tests.local_site import names, photo_request, stored_request

DAY_S = 86_400


def files_holding(folder, image):
    """SQLite splits a long value over pages, so look for short pieces of it."""
    pieces = [image[start : start + 48] for start in (len(image) - 300, len(image) - 100)]
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if any(piece in path.read_bytes() for piece in pieces)]


def followed_vectors(local, reply):
    """Return the vectors of the visits that a search follows, as its stored state spells them."""
    trail = json.loads(local.stores.searches.get(reply.search_id).state)["trail"]
    return [anchor["vector"]["data"].encode() for anchor in trail]


def test_erasing_confirmed_matches_leaves_their_crops_in_no_file(open_local):
    with open_local() as local:
        reply = local.admin.search(photo_request(local.truth, budget=6))
        target, kept = reply.results[:2], reply.results[2:]
        reply = local.admin.next_round(reply, confirm=target)
        request = EraseRequest(search_id=reply.search_id, reason="asked to")
        vectors = followed_vectors(local, reply)
        vectors += [local.network.get(each.camera, each.id).embedding.tobytes() for each in target]
        assert all(files_holding(local.folder.path, vector) for vector in vectors)

        rehearsal = local.admin.erase(request.model_copy(update={"dry_run": True}))
        assert len(files_holding(local.folder.path, target[0].image)) >= 2
        done = local.admin.erase(request)

        assert (sum(done.erased.values()), done.copies, done.pending) == (2, 2, [])
        assert rehearsal == done.model_copy(update={"dry_run": True})
        assert [files_holding(local.folder.path, each.image) for each in target] == [[], []]
        assert not any(files_holding(local.folder.path, vector) for vector in vectors)
        assert local.stores.confirmations.trails() == []
        assert local.admin.audit_entries()[-1].details["reason"] == "asked to"
    with open_local() as local:
        assert [files_holding(local.folder.path, each.image) for each in target] == [[], []]
        assert names(local.admin.get_search(reply.search_id).results) == names(kept + reply.results)
        assert len(local.admin.next_round(reply).results) == 6


def test_erasing_a_time_range_closes_a_search_that_started_in_it_and_reports_cases(local):
    camera = local.cameras[0]
    reply = local.admin.search(stored_request(local.truth, camera))
    local.admin.answer(reply.search_id, Answers(confirm=[reply.results[0].ref]))
    case = local.admin.save_case(reply.search_id, "kept")
    at = local.admin.get_search(reply.search_id).query.time
    start, end = at - timedelta(minutes=5), at + timedelta(minutes=5)

    done = local.admin.erase(EraseRequest(camera=camera, start=start, end=end))

    rows = local.truth.gallery.to_pylist()
    count = sum(row["camera"] == camera and start <= row["time"] <= end for row in rows)
    assert (done.erased, done.cases) == ({camera: count}, [case.case_id])
    assert local.admin.searches() == []
    assert local.admin.get_case(case.case_id).query_image


def test_a_search_lets_go_of_the_vector_of_a_lead_that_it_never_uploaded(local):
    reply = local.admin.search(photo_request(local.truth, budget=1))

    def leads():
        return SearchState.from_bytes(local.stores.searches.get(reply.search_id).state).trail

    lead = next(each for each in leads() if each.camera != reply.results[0].camera)
    seen = datetime.fromtimestamp(lead.time, UTC)
    span = {"start": seen - timedelta(minutes=1), "end": seen + timedelta(minutes=1)}

    assert local.admin.erase(EraseRequest(camera=lead.camera, **span)).copies == 0
    assert (lead.camera, lead.key) not in [(each.camera, each.key) for each in leads()]
    assert len(local.admin.next_round(reply).results) == 1


def test_an_answer_about_a_result_that_has_gone_since_does_not_spoil_the_others(local):
    reply = local.admin.search(photo_request(local.truth, budget=2))
    local.admin.erase(EraseRequest(sightings=[reply.results[0].ref]))

    local.admin.next_round(reply, confirm=reply.results)

    kept = local.admin.get_search(reply.search_id).results
    assert [(each.rank, each.verdict) for each in kept] == [(2, "confirmed"), (3, None), (4, None)]


def test_an_erasure_reaches_a_camera_that_was_away_even_across_a_restart(local):
    request = photo_request(local.truth)
    best = local.admin.search(request).results[0]
    local.offline.add(best.camera)
    assert local.admin.erase(EraseRequest(sightings=[best.ref])).pending == [best.camera]
    assert files_holding(local.folder.cloud_dir, best.image) == []
    local.housekeeper.deliver_erasures()
    local.restart_cloud()
    local.offline.clear()

    with pytest.raises(UnavailableError, match="being erased"):
        local.admin.search(request)
    local.housekeeper.deliver_erasures()

    assert best.ref not in [result.ref for result in local.admin.search(request).results]
    assert files_holding(local.folder.path, best.image) == []
    assert local.stores.erasures.behind() == []


def test_a_round_that_an_erasure_overtakes_stores_no_copy(local, monkeypatch):
    request = photo_request(local.truth)
    best = local.admin.search(request).results[0]
    create = local.cloud.searches.create

    def erase_first(change):
        local.client(http=local.replica()).erase(EraseRequest(sightings=[best.ref]))
        return create(change)

    monkeypatch.setattr(local.cloud.searches, "create", erase_first)
    with pytest.raises(UnavailableError, match="being erased"):
        local.admin.search(request)
    assert files_holding(local.folder.path, best.image) == []


def test_an_idle_search_expires_with_its_copies(local, clock):
    reply = local.admin.search(photo_request(local.truth))
    clock.run(3000)
    local.housekeeper.expire()
    assert files_holding(local.folder.cloud_dir, reply.results[0].image)

    clock.run(700)
    local.housekeeper.expire()

    with pytest.raises(NotFoundError):
        local.admin.get_search(reply.search_id)
    assert files_holding(local.folder.cloud_dir, reply.results[0].image) == []


def test_copies_leave_an_open_search_when_their_sightings_expire(open_local, clock):
    with open_local() as local:
        settings = local.network.config.search.model_copy(update={"idle_expiry_s": 90 * DAY_S})
    with open_local(search=settings) as local:
        clock.run(DAY_S)
        reply = local.admin.search(photo_request(local.truth))
        scouting = local.admin.search(photo_request(local.truth, budget=1))
        local.stores.searches.drop_copies(local.stores.searches.get(scouting.search_id), [1])
        vectors = followed_vectors(local, scouting)
        assert vectors and all(files_holding(local.folder.cloud_dir, each) for each in vectors)

        clock.run(29.5 * DAY_S)
        local.housekeeper.expire()

        assert not any(files_holding(local.folder.cloud_dir, each) for each in vectors)
        assert local.admin.get_search(reply.search_id).results == []
        assert files_holding(local.folder.cloud_dir, reply.results[0].image) == []


def test_copies_that_come_and_go_leave_no_stale_bytes_in_the_store(local, tmp_path):
    """With this seed, `secure_delete` alone leaves one in SQLite 3.40."""
    store, draw = SearchStore(tmp_path), random.Random(8)
    saved = local.stores.searches.get(local.admin.search(photo_request(local.truth)).search_id)
    store.put(saved)
    live, gone = {}, []
    for rank in range(2, 6000):
        if live and draw.random() < 0.45:
            dropped = draw.choice(list(live))
            store.drop_copies(saved, [dropped])
            gone.append(live.pop(dropped)[-24:])
        else:
            live[rank] = draw.randbytes(draw.choice([100, 200, 300, 500, 900, 1500]))
            store.put(saved, [Copy(rank, 1, "c", str(rank), 0.0, 0.0, None, "", live[rank])])
    store.scrub()

    content = (tmp_path / "searches.sqlite").read_bytes().replace(bytes(64), b"")
    assert sum(image[-24:] in content for image in live.values()) > 0.9 * len(live)
    assert [piece for piece in gone if piece in content] == []
