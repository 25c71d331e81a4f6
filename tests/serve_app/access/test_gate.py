"""The gate in front of replicas of a site with no cameras."""

import time

import pytest
from fastapi import Request
from starlette.testclient import TestClient

from crosscam.access import users as user_store
from crosscam.access.credentials import digest
from crosscam.access.limits import MIB
from crosscam.access.users import UserStore
from crosscam.cloud.cloud import Cloud
from crosscam.cloud.hosts import LocalHosts
from crosscam.config import Limits
from crosscam.site_database import open_site_database
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from serve_app.access.gate import CONSOLE_HEADER, COOKIE
from serve_app.app import create_app

CONSOLE = {CONSOLE_HEADER: "1"}


def bearer(token):
    return {"authorization": f"Bearer {token}"}


@pytest.fixture
def folder(tmp_path):
    folder = SiteFolder(tmp_path / "site")
    create_site(folder, {"retention": "forever", "backbone": "colour"})
    return folder


@pytest.fixture
def token(folder):
    return folder.token_file.read_text().strip()


@pytest.fixture
def replica(folder):
    def start(**limits):
        config = folder.load().model_copy(update={"limits": Limits(**limits)})
        app = create_app(Cloud(LocalHosts(folder, config)))

        @app.post("/forgotten")
        async def measure(request: Request):
            return len(await request.body())

        return TestClient(app)

    return start


def test_a_route_that_names_no_audience_is_still_closed(replica, token):
    http = replica()
    for headers in ({}, bearer("wrong"), bearer(digest(token)), {"authorization": token}):
        response = http.post("/forgotten", headers=headers)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    assert http.post("/forgotten", headers=bearer(token), content=b"[1]").json() == 3


def test_only_the_consoles_own_files_are_open(replica):
    http = replica()
    page = http.get("/")
    assert "main.js" in page.text
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert http.get("/console/main.js").headers["content-type"].startswith("text/javascript")
    for name in ("__init__.py", "%2e%2e/app.py", "%2e%2e/v1/users"):
        assert http.get(f"/console/{name}").status_code == 404


def test_a_new_token_works_everywhere_and_a_revoked_one_stops_at_once(replica, token):
    first, second = replica(), replica()
    second.get("/v1/session", headers=bearer(token))
    issued = first.post("/v1/users/admin/tokens", headers=bearer(token)).json()
    for http in (first, second):
        assert http.get("/v1/session", headers=bearer(issued["token"])).status_code == 200
    first.delete(f"/v1/users/admin/tokens/{issued['id']}", headers=bearer(token))
    for http in (first, second):
        assert http.get("/v1/session", headers=bearer(issued["token"])).status_code == 401


def test_the_cookie_is_safe_and_useless_to_another_site(replica, token):
    http = replica()
    assert http.post("/v1/session", json={"secret": token}).status_code == 403
    cookie = http.post("/v1/session", json={"secret": token}, headers=CONSOLE).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=strict"} < set(cookie.split("; "))
    assert token not in cookie
    assert http.get("/v1/users", headers=CONSOLE).headers["cache-control"] == "no-store"
    assert http.get("/v1/users").status_code == http.post("/v1/users").status_code == 403
    preflight = http.options("/v1/users", headers={"origin": "http://localhost:1"})
    assert "access-control-allow-origin" not in preflight.headers
    assert http.post("/v1/session/links", headers=CONSOLE).status_code == 403

    session = http.cookies[COOKIE]
    assert http.get("/v1/users", headers=bearer(session)).status_code == 401
    assert http.delete("/v1/session", headers=CONSOLE).status_code == 204
    stolen = CONSOLE | {"cookie": f"{COOKIE}={session}"}
    assert http.get("/v1/users", headers=stolen).status_code == 401

    proxied = CONSOLE | {"origin": "https://localhost"}
    response = http.post("/v1/session", json={"secret": token}, headers=proxied)
    assert "Secure" in response.headers["set-cookie"].split("; ")


def test_a_session_expires(replica, token, folder):
    long_ago = UserStore(
        open_site_database(folder.cloud_dir), clock=lambda: time.time() - user_store.SESSION_S
    )
    _, session = long_ago.sign_in(digest(token))
    response = replica().get("/v1/session", headers=CONSOLE | {"cookie": f"{COOKIE}={session}"})
    assert response.status_code == 401


def test_one_users_flood_and_wrong_guesses_do_not_shut_others_out(replica, token):
    http = replica(requests_per_s=0.001, failed_sign_ins_per_s=0.001)
    user = {"name": "ann", "role": "operator"}
    ann = http.post("/v1/users", json=user, headers=bearer(token)).json()["token"]
    refused = http.get("/v1/session", headers=bearer(token))
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    guesses = [http.get("/v1/session", headers=bearer("guess")).status_code for _ in range(2)]
    assert guesses == [401, 429]
    assert http.get("/v1/session", headers=bearer(ann)).status_code == 200


@pytest.mark.parametrize(
    ("content", "headers", "status", "cause"),
    [
        (lambda: b" " * (MIB + 1), {}, 413, "larger than"),
        (lambda: iter([b" " * MIB, b" "]), {}, 413, "larger than"),
        (lambda: b"[" * 17, {}, 413, "nested"),
        (lambda: b"[" * 17, {"content-type": "Application/X+JSON"}, 413, "nested"),
        (lambda: ('["\\"",' + "[" * 17).encode("utf-16"), {}, 422, "UTF-8"),
        (lambda: b"[" + b"0," * 1000 + b"0]", {}, 413, "1,000 values"),
        (lambda: b"\x1f\x8b", {"content-encoding": "gzip"}, 422, "compressed"),
    ],
)
def test_a_body_past_a_limit_is_refused_by_name(replica, token, content, headers, status, cause):
    http = replica(body_mib=1, json_values=1000)
    response = http.post("/forgotten", content=content(), headers=headers | bearer(token))
    assert response.status_code == status
    assert cause in response.json()["detail"]
