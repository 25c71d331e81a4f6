import pytest

from crosscam.errors import InputError
from crosscam.gallery import grouping
from crosscam.site_model import SiteModel
from tests.local_site import names, photo_request


def test_a_new_model_reaches_every_replica_and_open_searches(local):
    content = local.folder.model_file.read_bytes()
    other = local.client(http=local.replica())
    local.admin.drop_model()
    first = other.search(photo_request(local.truth))

    info = local.admin.load_model(content)
    second = other.next_round(first)

    assert first.results[0].probability is None
    assert second.results[0].probability is not None
    assert not set(names(first.results)) & set(names(second.results))
    assert other.get_search(first.search_id).model_version == info.version
    assert other.site().model == info
    assert info.links


def test_rounds_use_the_old_model_until_every_camera_is_ready_for_the_new(local, monkeypatch):
    model = SiteModel.load(local.folder.model_file)
    content = model.model_copy(update={"sightings": model.sightings + 1}).to_bytes()
    group, read, rounds, reads = grouping.group, SiteModel.from_bytes, [], []

    def search_meanwhile(*arguments):
        reply = local.admin.search(photo_request(local.truth))
        rounds.append((local.admin.get_search(reply.search_id).model_version, reply.missing))
        return group(*arguments)

    monkeypatch.setattr(grouping, "group", search_meanwhile)
    monkeypatch.setattr(SiteModel, "from_bytes", lambda data: reads.append(1) or read(data))
    info = local.cloud.models.load("admin", content)
    reply = local.admin.search(photo_request(local.truth))

    assert rounds == [(model.version, [])] * len(local.cameras)
    assert local.admin.get_search(reply.search_id).model_version == info.version != model.version
    assert len(reads) <= len(local.cameras) + 3, "each host reads it once"
    assert not local.folder.coming_model_file.exists()


def test_a_damaged_model_or_another_backbones_is_refused_and_the_old_one_stays(local):
    before = local.admin.site().model
    model = SiteModel.load(local.folder.model_file)
    foreign = model.model_copy(update={"fingerprint": "other@1"})
    with pytest.raises(InputError, match=r"other@1.*colour"):
        local.admin.load_model(foreign.to_bytes())
    with pytest.raises(InputError, match="damaged"):
        local.admin.load_model(model.to_bytes()[:-100])
    assert local.admin.site().model == before


def test_a_fit_on_a_small_sample_does_not_replace_a_better_model(local):
    before = local.admin.site().model
    response = local.http.post("/v1/model/fit", json={"sample": 300})

    assert local.admin.site().model.version == before.version
    last = local.admin.site().fitting.last
    assert last.outcome == "declined"
    assert last.reason[1:-1] in response.text


def test_the_openapi_document_has_the_routes_and_needs_no_credential(local):
    anonymous = {"authorization": ""}
    paths = local.http.get("/openapi.json", headers=anonymous).json()["paths"]
    assert {"get", "delete"} <= paths["/v1/searches/{search_id}"].keys()
    assert {"/v1/searches/{search_id}/rounds", "/v1/cameras/{camera}/sightings"} <= paths.keys()
    assert local.http.get("/healthz", headers=anonymous).json() == {"ok": True}
    assert local.http.get("/v1/cameras", headers=anonymous).status_code == 401
