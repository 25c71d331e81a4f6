import base64
import json

import pyarrow as pa
import pytest

from crosscam.client.transport import segment
from crosscam.config import CameraConfig, Limits
from crosscam.errors import InputError, NotFoundError, TooLargeError, UnavailableError


def sizes(client):
    return {camera.name: camera.sightings for camera in client.cameras()}


def post(local, camera, rows):
    return local.http.post(
        f"/v1/cameras/{segment(camera)}/sightings",
        content=json.dumps({"sightings": rows}),
        headers={"content-type": "application/json"},
    )


@pytest.fixture
def photo(local):
    return local.truth.photos.to_pylist()[0]


def test_bad_rows_are_refused_by_name_and_the_rest_are_stored_once(local, photo):
    camera, image, vector = local.cameras[0], photo["image"], photo["embedding"]
    before = sizes(local.admin)[camera]
    rows = {
        "crop": {"image": base64.b64encode(image).decode(), "box": [1, 2, 30, 40]},
        "vector": {"embedding": vector},
        "cut": {"image": base64.b64encode(image[: len(image) // 2]).decode()},
        "nan": {"embedding": [float("nan"), *vector[1:]]},
        "short": {"embedding": vector[1:]},
        "late": {"embedding": vector, "time": "noon"},
    }
    batch = [{"id": name, "time": 2e9} | row for name, row in rows.items()]

    first, again = (post(local, camera, batch).json() for _ in range(2))

    assert (first["stored"], again["stored"], again["duplicates"]) == (2, 0, 2)
    refused = [(row["row"], row["name"]) for row in first["refused"]]
    assert refused == [(2, "cut"), (3, "nan"), (4, "short"), (5, "late")]
    assert sizes(local.admin)[camera] == before + 2
    stored = local.admin.sighting(camera, "crop")
    assert (stored.image, stored.box) == (image, (1, 2, 30, 40))


def test_a_batch_of_which_nothing_is_stored_is_a_4xx(local, photo):
    row = {"id": "a", "time": 2e9, "embedding": photo["embedding"]}
    assert post(local, local.cameras[0], [row]).status_code == 200
    conflict = post(local, local.cameras[0], [row | {"time": 1e9}])
    bad = post(local, local.cameras[0], [row | {"id": "b", "embedding": [1.0]}])
    assert (conflict.status_code, bad.status_code) == (409, 422)
    assert "b: embedding has 1 numbers" in bad.json()["detail"]
    assert post(local, local.cameras[0], [{"tiem": 1}]).status_code == 422


def test_the_client_lists_refused_rows_but_raises_for_a_refused_batch(local, photo):
    camera = local.cameras[0]
    table = pa.table({"time": [2e9], "embedding": [photo["embedding"]]})
    assert len(local.admin.add_sightings(camera, table.drop_columns("embedding")).refused) == 1
    with pytest.raises(InputError, match=r"other@1.*colour.*reindex"):
        local.admin.add_sightings(camera, table, fingerprint="other@1")
    with pytest.raises(NotFoundError):
        local.admin.add_sightings("nowhere", table)
    local.offline.add(camera)
    with pytest.raises(UnavailableError, match="is down"):
        local.admin.add_sightings(camera, table)


def test_a_long_batch_is_refused_whole(open_local):
    with open_local(limits=Limits(batch_rows=2)) as local:
        with pytest.raises(TooLargeError, match="limit of 2"):
            local.admin.add_sightings(local.cameras[0], pa.table({"time": [1, 2, 3]}))
        assert post(local, local.cameras[0], [{"time": 1}] * 3).status_code == 413


def test_a_cameras_name_stays_text_in_paths(open_local):
    cameras = ["../x", "..", "<b>", "=1+1", "Tor Süd", "a/sightings", "?#"]
    with open_local(cameras=dict.fromkeys(cameras, CameraConfig())) as local:
        table = local.truth.photos.slice(0, 1).select(["time", "image"])
        for camera in cameras:
            assert local.admin.add_sightings(camera, table).stored == 1
            assert [each.camera for each in local.admin.recent_sightings(camera)] == [camera]


def test_the_camera_list_shows_health_and_only_what_the_user_may_see(local):
    up, down = local.cameras[:2]
    local.offline.add(down)
    limited = local.user("limited", cameras={up, down})

    first, second = limited.cameras()

    times = [row["time"] for row in local.truth.gallery.to_pylist() if row["camera"] == up]
    assert (first.healthy, first.sightings, first.last_sighting) == (True, len(times), max(times))
    assert (second.healthy, second.sightings) == (False, None)
    model = limited.site().model
    assert {end for link in model.links for end in (link.source, link.target)} <= {up, down}
    with pytest.raises(NotFoundError):
        limited.recent_sightings(local.cameras[2])


def test_browsing_pages_backwards_and_is_audited(local):
    camera = local.cameras[0]
    page = local.admin.recent_sightings(camera, limit=3)
    older = local.admin.recent_sightings(camera, before=page[-1].time, limit=3)

    times = [row["time"] for row in local.truth.gallery.to_pylist() if row["camera"] == camera]
    assert [each.time for each in page + older] == sorted(times, reverse=True)[:6]
    entry = local.admin.audit_entries()[-1]
    assert (entry.action, entry.details) == ("browse", {"camera": camera, "crops": 3})
