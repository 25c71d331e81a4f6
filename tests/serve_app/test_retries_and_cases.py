"""What the console relies on: revisions, a cursor, and cases that are saved once and stay put."""

import base64
import io
import zipfile
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from crosscam import site_file
from crosscam.client.models import Answers
from crosscam.client.site_models import EraseRequest
from crosscam.errors import ConflictError, InputError
from crosscam.search.state import SearchState
from crosscam.sightings import Ref
from tests.local_site import photo_request, stored_request


def report_of(client, case_id):
    return zipfile.ZipFile(io.BytesIO(client.export_case(case_id))).read("report.html").decode()


def test_a_repeated_answer_or_save_changes_nothing(local):
    client = local.admin
    reply = client.search(stored_request(local.truth, local.cameras[0], budget=2))
    first, second = (result.ref for result in reply.results)
    answers = Answers(confirm=[first], revision=reply.revision)
    assert client.answer(reply.search_id, answers).revision == reply.revision + 1
    with pytest.raises(ConflictError, match="moved on"):
        client.answer(reply.search_id, answers)
    shared = client.share(reply.search_id, [])
    assert shared.revision == client.searches()[0].revision == client.next_round(reply).revision - 1

    def save(*matches):
        body = {"search_id": reply.search_id, "title": "One", "request_id": "once"}
        return local.http.post("/v1/cases", json=body | {"matches": [*map(dict, matches)]})

    assert [save(*wrong).status_code for wrong in ((), (second,), (first, second))] == [409] * 3
    saved = save(first).json()
    client.close_search(reply.search_id)
    assert save(first).json() == saved
    actions = [entry.action for entry in client.audit_entries()]
    assert (actions.count("answer"), actions.count("save case")) == (1, 1)


def test_browsing_reaches_each_sighting_once_whatever_the_clock_offset(local):
    site_file.add_camera(local.folder, "door", {"clock_offset_s": -123456789.1234567})
    local.reload()
    began, image = datetime(2026, 6, 1, tzinfo=UTC), local.truth.photos["image"][0].as_py()
    times = [began + timedelta(microseconds=333 * (row % 9)) for row in range(45)]
    ids = [f"s{row}" for row in range(45)]
    local.admin.add_sightings("door", pa.table({"id": ids, "time": times, "image": [image] * 45}))
    seen = local.admin.recent_sightings("door", limit=4)
    while page := local.admin.recent_sightings(
        "door", before=seen[-1].time, before_id=seen[-1].id, limit=4
    ):
        seen += page
    assert sorted(each.id for each in seen) == sorted(ids)


def test_a_case_is_shared_only_with_those_who_can_open_it(local):
    client, camera = local.admin, local.cameras[0]
    local.user("ann"), local.user("gate", cameras={camera}), local.user("feed", role="ingest")
    search_id = client.search(stored_request(local.truth, camera)).search_id
    client.share(search_id, ["ann"])
    case_id = client.save_case(search_id, "Shared").case_id
    for name in "gate", "feed":
        with pytest.raises(InputError, match=f"{name} could not open"):
            client.share_case(case_id, ["ann", name])
    assert client.get_case(case_id).shared_with == ["ann"]
    client.remove_user("ann")
    items = [client.get_case(case_id), *client.cases(), *client.searches()]
    assert [item.shared_with for item in items] == [[]] * 3


def test_a_corrected_sighting_is_searched_from_its_new_place_and_erased_by_its_old(local):
    client, (own, other, *_) = local.admin, local.cameras
    plain = stored_request(local.truth, own)
    recorded = client.sighting(own, plain.sighting.id).time
    later = recorded + timedelta(minutes=20)
    request = plain.model_copy(update={"camera": other, "time": later})
    with pytest.raises(InputError, match="evidence leaves out"):
        client.search(request.model_copy(update={"evidence": [other]}))

    reply = client.search(request)
    state = SearchState.from_bytes(local.stores.searches.get(reply.search_id).state)
    assert (state.origin.camera, state.origin.time) == (other, later.timestamp())
    case_id = client.save_case(reply.search_id, "Corrected").case_id
    assert f"Corrected from</dt><dd><bdi>{own}" in report_of(client, case_id)
    erased = client.erase(EraseRequest(camera=own, start=recorded, end=recorded))
    assert (erased.cases, client.searches()) == ([case_id], [])


def test_the_report_gives_the_filters_in_local_time(local):
    own, other, *_ = local.cameras
    times = {"start": "2025-01-06T09:00Z", "end": "2025-07-06T09:00:05.999999Z"}
    request = stored_request(
        local.truth, own, cameras=[other], target_time="2025-01-06T12:30", tolerance_s=300, **times
    )
    case = local.admin.save_case(local.admin.search(request).search_id, "Filters")
    report = report_of(local.admin, case.case_id)
    for text in (
        "From</dt><dd>2025-01-06 10:00:00 Europe/Berlin (UTC+0100)",
        "Until</dt><dd>2025-07-06 11:00:05 Europe/Berlin (UTC+0200)",
        f"Only <bdi>{other}</bdi>",
        "12:30:00 Europe/Berlin (UTC+0100), give or take 300 s",
    ):
        assert text in report


def test_a_case_that_was_saved_without_places_keeps_a_removed_cameras(local):
    client, camera = local.admin, local.cameras[0]
    search_id = client.search(stored_request(local.truth, camera)).search_id
    case = client.get_case(client.save_case(search_id, "Old").case_id)
    with local.stores.database.writing() as sql:
        sql.execute("UPDATE contents SET json = json_remove(json, '$.places', '$.links')")
    site_file.remove_camera(local.folder, camera)
    local.reload()
    assert case.places[camera] is not None
    assert client.get_case(case.case_id).places == case.places
    assert camera in report_of(client, case.case_id)


def test_with_no_detector_files_there_are_no_boxes_and_no_download(local, tmp_path, monkeypatch):
    monkeypatch.setenv("CROSSCAM_MODELS", str(tmp_path / "models"))
    monkeypatch.delattr("crosscam.backbones.zoo._download")
    photo = {"image": base64.b64encode(local.truth.photos["image"][0].as_py()).decode()}
    assert local.http.post("/v1/photos/boxes", json=photo).json() == {"boxes": None}


def test_visits_that_their_cameras_have_dropped_still_guide_a_reopened_case(local):
    def trail(search_id):
        state = SearchState.from_bytes(local.stores.searches.get(search_id).state)
        return {(each.camera, each.key): each.vector.astype(float) for each in state.trail}

    client = local.admin
    first = client.search(photo_request(local.truth, budget=3))
    match = first.results[-1]
    client.answer(first.search_id, Answers(confirm=[match.ref]))
    case_id, name = client.save_case(first.search_id, "Old").case_id, Ref.of(match.camera, match.id)
    stored = trail(client.reopen_case(case_id).search_id)[name]
    span = timedelta(minutes=1)
    client.erase(EraseRequest(camera=match.camera, start=match.time - span, end=match.time + span))
    reply = client.reopen_case(case_id)
    assert reply.results[0].probability is not None
    client.next_round(reply, refresh=True)
    assert trail(reply.search_id)[name] @ stored > 0.8
