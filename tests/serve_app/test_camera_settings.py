"""An admin's edits of the cameras over HTTP. No stream here is ever started."""

import random
from urllib.parse import unquote, urlsplit

import pytest

from crosscam import site_file
from crosscam.errors import InputError
from crosscam.recording.spool import Spool
from crosscam.recording.streams import Stream
from crosscam.stream_address import StreamAddress

CAMERAS = "/v1/settings/cameras"
DOOR = f"{CAMERAS}/door"
PASSWORD = "hunter2/@#? %é"
MASK = [[0, 0], [0.5, 0], [0.5, 1]]


@pytest.fixture
def door(local):
    body = {"address": "rtsp://127.0.0.1:9/live?key=hunter2", "user": "ann", "password": PASSWORD}
    response = local.http.post(CAMERAS, json={"name": "door", **body})
    assert response.status_code == 201
    return response.json()


def stored(local):
    parts = urlsplit(local.folder.load().cameras["door"].source.stream_url())
    return parts.hostname, parts.path, unquote(parts.password or "")


def test_a_new_stream_is_paused_and_its_secrets_are_never_shown(local, door):
    assert (door["paused"], door["has_password"]) == (True, True)
    assert door["address"] == "rtsp://127.0.0.1:9"
    assert stored(local) == ("127.0.0.1", "/live", PASSWORD)
    replies = [
        local.http.patch(DOOR, json={"password": "hunter2 again", "masks": [MASK]}),
        local.http.patch(DOOR, json={"address": "rtsp://ann:hunter2@127.0.0.1:99999/"}),
        local.http.patch(DOOR, json={"address": "rtsp://ann:hunter2/x@127.0.0.1/"}),
        local.http.patch(DOOR, json={"password": "hunter2" * 99}),
        *(local.http.get(path) for path in (CAMERAS, DOOR, "/v1/audit", "/v1/audit/export")),
    ]
    assert [each.status_code for each in replies] == [200, 422, 422, 422, 200, 200, 200, 200]
    assert not [each.text for each in replies if "hunter2" in each.text]
    assert [(each.action, each.details) for each in local.admin.audit_entries()[:2]] == [
        (
            "add camera",
            {"camera": "door", "paused": True, "address": door["address"], "login": "set"},
        ),
        ("change camera", {"camera": "door", "masks": [MASK], "login": "set"}),
    ]


def test_the_password_goes_only_to_the_server_that_it_was_given_for(local, door):
    for address, password in [
        ("rtsp://127.0.0.1:9/other", PASSWORD),
        ("rtsp://127.0.0.1:10/live", ""),
        ("http://127.0.0.1:9/live", ""),
        ("rtsp://localhost:9/live", ""),
    ]:
        local.http.patch(DOOR, json={"address": "rtsp://127.0.0.1:9/live", "password": PASSWORD})
        assert not local.http.patch(DOOR, json={"paused": False}).json()["paused"]
        assert not local.http.patch(DOOR, json={"user": "bob"}).json()["paused"]
        assert local.http.patch(DOOR, json={"address": address, "paused": False}).status_code == 422
        assert local.http.patch(DOOR, json={"address": address}).json()["paused"]
        assert stored(local)[2] == password


@pytest.mark.parametrize(
    "address",
    [
        "/srv/video.mp4",
        "file:///srv/video.mp4",
        "concat:rtsp://127.0.0.1/a|b.mp4",
        "subfile,,start,0,end,9,,:video.mp4",
        "crypto+http://127.0.0.1/",
        "tcp://127.0.0.1:9",
        "pipe:0",
        "rt\tsp://127.0.0.1/",
        "rtsp://127.0.0.1/a\r\nb",
        "rtsp:///live",
        "rtsp://127.0.0.1\\@localhost/",
        "rtsp://a@127.0.0.1@localhost/",
        "rtsp://127.0.0.1#@localhost/",
    ],
)
def test_an_address_names_a_camera_and_nothing_else(address):
    with pytest.raises(InputError, match="must look like"):
        StreamAddress.given(address)


def test_any_login_comes_back_out_of_the_address():
    draw = random.Random(0)
    for url in ("rtsp://[::1]:554/a?b=c", "https://localhost", "rtsps://127.0.0.1/a@b") * 30:
        user, password = ("".join(draw.choices("a:@/?#%[] é\\\n", k=5)) for _ in range(2))
        address = StreamAddress.given(url).with_login(user, password)
        assert StreamAddress.given(address.url) == address
        assert (unquote(address.user), unquote(address.password)) == (user, password)
        assert address.with_login("", "").url == url


def test_paths_and_variables_stay_out_of_reach(local):
    site_file.add_camera(local.folder, "door", {"source": {"folder": "/srv/private"}})
    before = local.folder.config_file.read_text()
    for extra in ({"url_env": "HOME"}, {"folder": "."}, {"source": {}}, {"detector": {}}):
        assert local.http.post(CAMERAS, json={"name": "new", **extra}).status_code == 422
        assert local.http.patch(DOOR, json=extra).status_code == 422
    for bad in ({"node": "localhost"}, {"zone": "../site.yaml"}, {"password": "x"}, {"name": " "}):
        assert local.http.post(CAMERAS, json={"name": "new", **bad}).status_code == 422
    assert local.http.patch(DOOR, json={"address": "rtsp://127.0.0.1:9/"}).status_code == 409
    assert "private" not in local.http.get(DOOR).text
    assert local.folder.config_file.read_text() == before
    assert local.admin.audit_entries() == []


def test_an_edit_from_a_stale_page_is_refused_and_a_repeated_one_is_not(local, door):
    edit = {"version": door["version"], "masks": [MASK]}
    first, again = (local.http.patch(DOOR, json=edit) for _ in range(2))
    assert first.json() == again.json()
    assert local.http.patch(DOOR, json=edit | {"masks": []}).status_code == 409
    assert local.http.get(DOOR).json()["masks"] == [MASK]
    assert len(local.admin.audit_entries()) == 2


def test_cameras_are_moved_all_or_none_and_removed(local, door):
    def move(**positions):
        cameras = [{"camera": name, "position": to} for name, to in positions.items()]
        return local.http.patch("/v1/settings/positions", json={"cameras": cameras}).status_code

    first = local.cameras[0]
    assert move(door=[1, 2], nowhere=[0, 0]) == 404
    assert local.folder.load().cameras["door"].position is None
    assert move(door=[0, 0], **{first: None}) == 204
    cameras = local.folder.load().cameras
    assert (cameras["door"].position, cameras[first].position) == ((0, 0), None)
    assert [local.http.delete(DOOR).status_code for _ in range(2)] == [204, 404]
    actions = [each.action for each in local.admin.audit_entries()]
    assert actions == ["add camera", "move cameras", "remove camera"]


def test_a_paused_camera_is_a_gap_but_no_fault_and_a_move_leaves_it_open(local, door):
    spool = Spool(local.folder.camera_dir("door"))
    spool.folder.mkdir(parents=True)  # As its recorder would have.
    local.reload()
    (info,) = local.http.get("/v1/cameras", params={"name": "door"}).json()
    assert (info["healthy"], info["source_state"]) == (True, "paused")
    assert Stream.of("door", local.folder, local.folder.load()) is None
    camera = local.camera("door")
    assert len(camera.gaps()) == 1

    for edit, same in (({"position": [3, 4]}, True), ({"masks": [MASK]}, False)):
        local.http.patch(DOOR, json=edit)
        local.reload()
        assert (local.camera("door") is camera) == same
