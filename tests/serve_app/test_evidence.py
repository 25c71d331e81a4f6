"""Which cameras a search rests on, and so who may open it."""

import json
import sqlite3
from contextlib import closing

import pyarrow.compute as pc
import pytest

from crosscam.access.roles import Rights
from crosscam.client.models import Answers
from crosscam.client.site_models import EraseRequest
from crosscam.config import CameraConfig
from crosscam.errors import InputError, NotFoundError
from tests.local_site import names, photo_request, stored_request


def opens(client, search_id, case_id):
    """Return whether a user can open a search and its case, which must go together."""
    listed = [each.search_id for each in client.searches()], [c.case_id for c in client.cases()]
    try:
        client.get_search(search_id), client.get_case(case_id)
    except NotFoundError:
        assert search_id not in listed[0]
        assert case_id not in listed[1]
        return False
    return True


def shared(client, request, *users):
    search_id = client.search(request).search_id
    client.share(search_id, users)
    return search_id, client.save_case(search_id, "Shared").case_id


def test_a_limited_user_gets_the_same_replies_whatever_the_other_galleries_hold(local, monkeypatch):
    own = local.truth.photos["camera"][0].as_py()
    seen, *hidden = (camera for camera in local.cameras if camera != own)
    ann = local.user("ann", cameras={own, seen})
    requests = [
        photo_request(local.truth, budget=6),
        photo_request(local.truth, budget=6, camera=None, time=None, cameras=[seen]),
        stored_request(local.truth, seen, budget=6),
    ]

    def replies(client):
        for request in requests:
            first = client.search(request)
            for reply in first, client.next_round(first, confirm=first.results[:1]):
                yield reply.model_dump(exclude={"search_id"})
        yield client.site(), client.cameras()

    before, admins = list(replies(ann)), list(replies(local.admin))
    everything = {"start": "2000-01-01T00:00Z", "end": "2100-01-01T00:00Z"}
    doubles = local.truth.photos.filter(pc.field("camera") == own).drop_columns("camera")
    local.admin.add_sightings(hidden[0], doubles)
    local.admin.erase(EraseRequest(camera=hidden[1], **everything))
    assert list(replies(ann)) == before
    assert list(replies(local.admin))[:-1] != admins[:-1]

    local.offline.update(hidden)
    monkeypatch.setattr(local.cloud.searches._gaps, "_known", {hidden[0]: [(0.0, 60.0)]})
    assert list(replies(ann)) == before
    assert local.admin.search(requests[0]).not_recording


def test_a_filter_does_not_open_a_search_to_a_limited_user_but_restricted_evidence_does(local):
    mine, other, *_ = local.cameras
    ann = local.user("ann")
    filtered = shared(local.admin, stored_request(local.truth, mine, cameras=[mine]), "ann")
    wider = shared(local.admin, stored_request(local.truth, mine, evidence=[mine, other]), "ann")
    local.admin.change_user("ann", Rights(role="operator", cameras={mine}))
    local.offline.update(local.cameras[1:])
    restricted = shared(local.admin, stored_request(local.truth, mine, evidence=[mine]), "ann")

    assert [opens(ann, *each) for each in (filtered, wider, restricted)] == [False, False, True]
    assert ann.get_case(restricted[1]).query.evidence == [mine]
    reply = local.admin.next_round(ann.get_search(restricted[0]))
    assert (reply.missing, reply.cameras_asked) == ([], 1)


def test_evidence_must_hold_the_querys_cameras_and_none_that_the_user_may_not_see(local):
    mine, other, hidden, _ = local.cameras
    ann = local.user("ann", cameras={mine, other})
    for fields in {"evidence": [other]}, {"evidence": [mine], "cameras": [other]}:
        with pytest.raises(InputError, match="which its evidence leaves out"):
            ann.search(stored_request(local.truth, mine, **fields))
    with pytest.raises(NotFoundError, match="has no camera"):
        ann.search(stored_request(local.truth, mine, evidence=[mine, hidden]))


def test_a_search_closes_to_an_owner_who_loses_one_of_its_cameras(local):
    mine, other, *_ = local.cameras
    ann = local.user("ann", cameras={mine, other})
    ids = shared(ann, stored_request(local.truth, mine, cameras=[mine]))
    assert opens(ann, *ids)
    local.admin.change_user("ann", Rights(role="operator", cameras={mine}))
    assert not opens(ann, *ids)


def test_a_later_camera_joins_only_the_searches_of_the_whole_site(open_local):
    with open_local() as local:
        cameras, token = local.cameras, local.token
        ann = local.user("ann", cameras={*cameras, "later"})
        request = photo_request(local.truth, budget=1000)
        whole, limited = (client.search(request) for client in (local.admin, ann))
    with open_local(cameras=dict.fromkeys([*cameras, "later"], CameraConfig())) as local:
        admin = local.client(token)
        admin.add_sightings("later", local.truth.photos.slice(0, 1).drop_columns("camera"))
        assert list(admin.next_round(whole, refresh=True).shares) == ["later"]
        assert admin.next_round(limited, refresh=True).results == []


def as_stored_by_the_first_release(folder):
    """Take out of the stored searches and cases the keys that 0.1.0 did not write."""

    def strip(text):
        record = json.loads(text)
        del record["query"]["evidence"]
        for key in "remaining_probability", "why_no_probability":
            record.get("last_round", {}).pop(key, None)
        return json.dumps(record) if isinstance(text, str) else json.dumps(record).encode()

    changes = {
        "searches": "UPDATE searches SET info = strip(info), state = strip(state);",
        "site": "UPDATE cases SET info = strip(info); UPDATE contents SET json = strip(json);",
    }
    for name, change in changes.items():
        with closing(sqlite3.connect(folder.cloud_dir / f"{name}.sqlite")) as database:
            database.create_function("strip", 1, strip)
            database.executescript(change)


def test_what_the_first_release_stored_opens_for_the_same_users_and_asks_no_other_camera(local):
    source, shown, *hidden = local.cameras
    ann, bob = local.user("ann"), local.user("bob")
    request = stored_request(local.truth, source, cameras=[shown], budget=3)
    narrow = shared(local.admin, request, "ann", "bob")
    whole = shared(local.admin, stored_request(local.truth, source), "ann", "bob")
    for name, cameras in ("ann", {source, shown}), ("bob", {shown}):
        local.admin.change_user(name, Rights(role="operator", cameras=cameras))
    as_stored_by_the_first_release(local.folder)
    local.restart_cloud()

    assert [opens(ann, *narrow), opens(bob, *narrow), opens(ann, *whole)] == [True, False, False]
    local.offline.update(hidden)
    search = ann.get_search(narrow[0])
    ann.answer(search.search_id, Answers(confirm=[search.results[0].ref]))
    reply = ann.next_round(search, refresh=True)
    assert (reply.missing, {camera for camera, _ in names(reply.results)}) == ([], {shown})
