"""Every route of the OpenAPI document, called by every kind of caller.

A new route fails the first test until it has a line in `ROUTES`.
"""

import base64
from types import SimpleNamespace

import pytest

from crosscam.access.audit import verify
from crosscam.access.roles import Rights, User
from crosscam.client.models import Answers
from serve_app.access.gate import CONSOLE_HEADER
from tests.local_site import photo_request, stored_request

ADMIN = {"admin"}
OPERATOR, INGEST, METRICS = ({"admin", role} for role in ("operator", "ingest", "metrics"))
ANY_ROLE = OPERATOR | INGEST | METRICS
PUBLIC = ANY_ROLE | {None}

#: Who may call each route, and its status for an operator who is limited to one camera and names
#: another camera, or a search or a case that covers others and that was shared with them.
ROUTES = {
    "GET /healthz": (PUBLIC, 200),
    "GET /metrics": (METRICS, 403),
    "POST /v1/session": (PUBLIC, 200),
    "GET /v1/session": (ANY_ROLE, 200),
    "DELETE /v1/session": (ANY_ROLE, 204),
    "POST /v1/session/links": (OPERATOR, 200),
    "GET /v1/site": (OPERATOR | INGEST, 200),
    "GET /v1/cameras": (OPERATOR | INGEST, 200),
    "GET /v1/cameras/{camera}/sightings": (OPERATOR, 404),
    "POST /v1/cameras/{camera}/sightings": (INGEST, 403),
    "GET /v1/cameras/{camera}/recordings": (OPERATOR | INGEST, 404),
    "POST /v1/cameras/{camera}/recordings": (INGEST, 403),
    "POST /v1/cameras/{camera}/recordings/finished": (INGEST, 403),
    "GET /v1/cameras/{camera}/clip": (OPERATOR, 422),
    "POST /v1/cameras/{camera}/segments": (INGEST, 403),
    "POST /v1/photos/preview": (OPERATOR, 422),
    "POST /v1/photos/boxes": (OPERATOR, 422),
    "POST /v1/searches": (OPERATOR, 404),
    "GET /v1/searches": (OPERATOR, 200),
    "GET /v1/searches/{search_id}": (OPERATOR, 404),
    "GET /v1/searches/{search_id}/arrivals": (OPERATOR, 404),
    "DELETE /v1/searches/{search_id}": (OPERATOR, 404),
    "POST /v1/searches/{search_id}/rounds": (OPERATOR, 404),
    "POST /v1/searches/{search_id}/answers": (OPERATOR, 404),
    "PUT /v1/searches/{search_id}/shares": (OPERATOR, 404),
    "PUT /v1/searches/{search_id}/follow": (OPERATOR, 404),
    "GET /v1/searches/{search_id}/follow": (OPERATOR, 404),
    "DELETE /v1/searches/{search_id}/follow": (OPERATOR, 404),
    "GET /v1/searches/{search_id}/next": (OPERATOR, 404),
    "GET /v1/follows": (OPERATOR, 200),
    "GET /v1/alerts": (OPERATOR, 200),
    "POST /v1/cases": (OPERATOR, 404),
    "GET /v1/cases": (OPERATOR, 200),
    "GET /v1/cases/{case_id}": (OPERATOR, 404),
    "DELETE /v1/cases/{case_id}": (OPERATOR, 404),
    "GET /v1/cases/{case_id}/export": (OPERATOR, 404),
    "PUT /v1/cases/{case_id}/shares": (OPERATOR, 404),
    "GET /v1/cases/{case_id}/clip": (OPERATOR, 404),
    "POST /v1/cases/{case_id}/searches": (OPERATOR, 404),
    "POST /v1/cases/{case_id}/matches": (OPERATOR, 404),
    "POST /v1/cases/{case_id}/fetch": (OPERATOR, 404),
    "PUT /v1/cases/{case_id}/notes": (OPERATOR, 404),
    "GET /v1/cases/key": (OPERATOR, 200),
    "PUT /v1/model": (ADMIN, 403),
    "DELETE /v1/model": (ADMIN, 403),
    "POST /v1/model/fit": (ADMIN, 403),
    "POST /v1/model/put-back": (ADMIN, 403),
    "POST /v1/model/resume": (ADMIN, 403),
    "POST /v1/tuning/sample": (ADMIN, 403),
    "POST /v1/tuning/crops": (ADMIN, 403),
    "POST /v1/tuning/remaining": (ADMIN, 403),
    "POST /v1/erasures": (ADMIN, 403),
    "GET /v1/conditions": (ADMIN, 403),
    "POST /v1/clock/trust": (ADMIN, 403),
    "GET /v1/users": (ADMIN, 403),
    "POST /v1/users": (ADMIN, 403),
    "PUT /v1/users/{name}": (ADMIN, 403),
    "DELETE /v1/users/{name}": (ADMIN, 403),
    "POST /v1/users/{name}/tokens": (ADMIN, 403),
    "DELETE /v1/users/{name}/tokens/{token_id}": (ADMIN, 403),
    "GET /v1/audit": (ADMIN, 403),
    "GET /v1/audit/names": (ADMIN, 403),
    "GET /v1/audit/export": (ADMIN, 403),
    "GET /v1/audit/check": (ADMIN, 403),
    "GET /v1/settings/cameras": (ADMIN, 403),
    "POST /v1/settings/cameras": (ADMIN, 403),
    "GET /v1/settings/cameras/{camera}": (ADMIN, 403),
    "PATCH /v1/settings/cameras/{camera}": (ADMIN, 403),
    "DELETE /v1/settings/cameras/{camera}": (ADMIN, 403),
    "PATCH /v1/settings/positions": (ADMIN, 403),
    "GET /v1/cameras/{camera}/frame": (ADMIN, 403),
    "PUT /v1/plan": (ADMIN, 403),
    "DELETE /v1/plan": (ADMIN, 403),
    "GET /v1/plan": (OPERATOR, 404),
}


def send(local, route, token, body=None, **names):
    method, path = route.split()
    names = dict.fromkeys(["camera", "search_id", "case_id", "name", "token_id"], "none") | names
    headers = {"authorization": f"Bearer {token}" if token else "", CONSOLE_HEADER: "1"}
    local.http.cookies.clear()
    return local.http.request(method, path.format(**names), headers=headers, json=body)


def token_of(local, name, role, cameras=None):
    return local.admin.add_user(User(name=name, role=role, cameras=cameras)).token


def test_each_route_admits_exactly_its_roles(local):
    paths = local.http.get("/openapi.json").json()["paths"]
    assert {f"{verb.upper()} {path}" for path in paths for verb in paths[path]} == ROUTES.keys()
    tokens = {role: token_of(local, f"some-{role}", role) for role in ANY_ROLE} | {None: None}
    for route, (audience, _) in ROUTES.items():
        for role, token in tokens.items():
            status = send(local, route, token).status_code
            if role in audience:
                assert status in (200, 204, 404, 422), (route, role)
            else:
                assert status == (403 if role else 401), (route, role)


@pytest.fixture
def others(local):
    """The admin's search and case over all cameras, from a camera that `ann` may not see."""
    *hidden, seen = local.cameras
    ann = token_of(local, "ann", "operator")
    request = stored_request(local.truth, hidden[0])
    first = local.admin.search(request)
    local.admin.answer(first.search_id, Answers(confirm=[result.ref for result in first.results]))
    local.admin.share(first.search_id, ["ann"])
    local.admin.follow(first.search_id, "Theirs")
    case = local.admin.save_case(first.search_id, "Theirs")
    local.admin.change_user("ann", Rights(role="operator", cameras={seen}))
    names = {"camera": hidden[0], "search_id": first.search_id, "case_id": case.case_id}
    source = request.sighting.model_dump()
    return SimpleNamespace(ann=ann, seen=seen, hidden=hidden, names=names, source=source)


def test_no_route_shows_a_limited_user_another_camera(local, others):
    bodies = {
        "POST /v1/session": {"secret": others.ann},
        "POST /v1/searches": {"sighting": others.source},
        "POST /v1/searches/{search_id}/rounds": {"after": 1},
        "POST /v1/searches/{search_id}/answers": {},
        "PUT /v1/searches/{search_id}/shares": {"users": []},
        "PUT /v1/searches/{search_id}/follow": {},
        "POST /v1/cases": {"search_id": others.names["search_id"], "title": "Mine"},
        "PUT /v1/cases/{case_id}/shares": {"users": []},
        "POST /v1/cases/{case_id}/searches": {},
        "POST /v1/cases/{case_id}/matches": {"search_id": others.names["search_id"]},
        "PUT /v1/cases/{case_id}/notes": {"visit": "query", "text": ""},
    }
    secrets = [*others.hidden, *others.names.values()]
    for route, (_, status) in ROUTES.items():
        response = send(local, route, others.ann, bodies.get(route), **others.names)
        assert response.status_code == status, route
        if response.is_success:
            assert not [secret for secret in secrets if f'"{secret}"' in response.text], route


def test_another_cameras_sighting_is_refused_exactly_as_an_unknown_one(local, others):
    def refusal(camera, name):
        body = {"sighting": {"camera": camera, "id": name}}
        response = send(local, "POST /v1/searches", others.ann, body)
        return response.status_code, response.text.replace(camera, "CAMERA").replace(name, "ID")

    camera, name = others.source.values()
    assert refusal(camera, name) == refusal(camera, "unknown") == refusal("nowhere", "unknown")
    assert refusal(others.seen, name) == refusal(others.seen, "unknown")
    assert refusal(camera, name)[0] == refusal(others.seen, name)[0] == 404


def test_a_limited_user_searches_and_ingests_only_at_their_cameras(local, others):
    ann = local.client(others.ann)
    reply = ann.search(photo_request(local.truth, camera=None, budget=1000))
    assert reply.exhausted
    assert {result.camera for result in reply.results} == {others.seen}
    image = base64.b64encode(reply.results[0].image).decode()
    for body in ({"camera": others.hidden[0]}, {"cameras": local.cameras}):
        response = send(local, "POST /v1/searches", others.ann, body | {"image": image})
        assert response.status_code == 404

    feed = token_of(local, "feed", "ingest", [others.seen])
    body = {"sightings": [{"time": "2026-01-01T00:00:00Z", "image": image}]}
    for camera, status in ((others.seen, 200), (others.hidden[0], 404)):
        response = send(local, "POST /v1/cameras/{camera}/sightings", feed, body, camera=camera)
        assert response.status_code == status


def test_a_search_and_a_case_are_their_owners_until_shared(local, others):
    bob = token_of(local, "bob", "operator")
    reads = ["GET /v1/searches/{search_id}", "GET /v1/cases/{case_id}/export"]
    deletions = ["DELETE /v1/searches/{search_id}", "DELETE /v1/cases/{case_id}"]

    def statuses():
        return [send(local, route, bob, **others.names).status_code for route in reads + deletions]

    assert statuses() == [404] * 4
    local.admin.share(others.names["search_id"], ["bob"])
    local.admin.share_case(others.names["case_id"], ["bob"])
    assert statuses() == [200, 200, 403, 403]


def test_what_users_do_is_audited_without_images_or_secrets(local):
    token = token_of(local, "ann", "operator")
    ann = local.client(token)
    photo = photo_request(local.truth, reason="=1+1 <b>")
    first = ann.search(photo)
    ann.recent_sightings(local.cameras[0])
    ann.export_case(ann.save_case(first.search_id, "Title").case_id)
    erasure = {"sightings": [first.results[0].ref.model_dump()]}
    send(local, "POST /v1/erasures", local.token, erasure)
    local.admin.remove_user("ann")

    entries = local.admin.audit_entries()
    assert verify(entries)[0] == len(entries)
    assert [(entry.user, entry.action) for entry in entries] == [
        ("admin", "add user"),
        *[("ann", action) for action in ("search", "browse", "save case", "export case")],
        ("admin", "erase"),
        ("admin", "remove user"),
    ]
    assert entries[1].details["reason"] == photo.reason
    text = local.http.get("/v1/audit").text
    assert token not in text
    assert len(text) < len(entries) * 600


def test_another_s_rounds_and_all_answers_are_audited(local):
    ann = local.user("ann")
    first = ann.search(photo_request(local.truth))
    yes, no = first.results[:2]
    start = local.admin.audit_entries()[-1].number

    second = local.admin.next_round(first)
    assert local.admin.next_round(first).results == second.results
    ann.next_round(second, confirm=[yes], reject=[no])
    ann.answer(first.search_id, Answers(undo=[no.ref]))

    search = {"search": first.search_id}
    entries = [each for each in local.admin.audit_entries() if each.number > start]
    assert [(each.user, each.action, each.details) for each in entries] == [
        *[("admin", "read search", search | {"round": 2})] * 2,
        ("ann", "answer", search | {"confirmed": [dict(yes.ref)], "rejected": [dict(no.ref)]}),
        ("ann", "answer", search | {"undone": [dict(no.ref)]}),
    ]
