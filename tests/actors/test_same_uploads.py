"""One round loop: wherever the cameras run and however they are packed, a search is the same."""

import pytest

from cluster import backups
from crosscam.client.models import SearchRequest
from crosscam.client.wire import SightingRef
from crosscam.cloud.hosts import LocalHosts
from crosscam.cloud.network import Network
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.query import Query
from crosscam.search.strategy import Strategy
from crosscam.sightings import Ref
from crosscam.site_folder import SiteFolder
from crosscam.site_model import SiteModel
from tests.actors.through_ray import with_network

ROUNDS, BUDGET = 4, 10


def cases(site):
    """Return each search as a `Query`, as an HTTP request, and with the ids of its target."""
    stored = site.truth.gallery.to_pylist()
    found = []
    names = ["default"] * 5 + ["appearance", "pattern-ce", "oc+oe"]
    for number, (photo, name) in enumerate(zip(site.truth.photos.to_pylist(), names, strict=False)):
        theirs = [row for row in stored if row["identity"] == photo["identity"]]
        both = {"budget": BUDGET, "cameras": site.cameras}
        query = both | {"embedding": photo["embedding"]}
        request = both | {"image": photo["image"]}
        if number == 1:
            camera, sighting = theirs[0]["camera"], theirs[0]["id"]
            query = both | {"source": Ref.of(camera, sighting)}
            request = both | {"sighting": SightingRef(camera=camera, id=sighting)}
        elif number != 2:
            query |= {"camera": photo["camera"], "time": photo["time"].timestamp()}
            request |= {"camera": photo["camera"], "time": photo["time"]}
        if number == 3:
            query["target_time"] = theirs[-1]["time"].timestamp()
            request["target_time"] = theirs[-1]["time"]
        found.append(
            (
                Query(**query, strategy=Strategy(name=name)),
                SearchRequest(**request, strategy=name),
                {row["id"] for row in theirs},
            )
        )
    return found


def uploads(cameras, model, searches):
    """Return the ids of each round of each search, which an operator answers truthfully."""
    rounds = []
    for query, _, target in searches:
        search = Search.start(query, cameras, model)
        for _ in range(ROUNDS):
            crops = [match.crop for match in search.next_round().matches]
            rounds.append([crop.id for crop in crops])
            search.answer(
                [Ref.of(crop.camera, crop.id) for crop in crops if crop.id in target],
                [Ref.of(crop.camera, crop.id) for crop in crops if crop.id not in target],
            )
    return rounds


@pytest.fixture(scope="module")
def model(site):
    return SiteModel.load(site.folder.model_file)


@pytest.fixture(scope="module")
def copy(site, tmp_path_factory):
    """The running site's backup, opened in this process with a host for each camera."""
    folder = SiteFolder(tmp_path_factory.mktemp("backup") / "copy")
    assert backups.back_up(site.folder, folder.path, None, lambda: None) == []
    network = Network(LocalHosts(folder, folder.load()))
    yield network
    network.hosts.close()


@pytest.fixture(scope="module")
def expected(site, model, copy):
    rounds = uploads(LocalCameras.from_table(copy.sample(10**6)[0], model), model, cases(site))
    assert [len(each) for each in rounds] == [BUDGET] * ROUNDS * len(cases(site))
    return rounds


@pytest.mark.parametrize("packing", [1, 3])
def test_packing_changes_no_result(site, model, copy, expected, packing):
    cameras = LocalCameras.from_table(copy.sample(10**6)[0], model, cameras_per_host=packing)
    assert uploads(cameras, model, cases(site)) == expected


def test_durable_galleries_from_a_backup_of_the_running_site(site, model, copy, expected):
    assert uploads(copy, model, cases(site)) == expected


def test_through_ray(site, model, expected):
    assert with_network(site, uploads, model, cases(site)) == expected


def test_over_http(site, expected):
    rounds = []
    with site.client() as client:
        for _, request, target in cases(site):
            reply = client.search(request)
            for _ in range(ROUNDS):
                rounds.append([result.id for result in reply.results])
                reply = client.next_round(
                    reply,
                    confirm=[result for result in reply.results if result.id in target],
                    reject=[result for result in reply.results if result.id not in target],
                )
            client.close_search(reply.search_id)
    assert rounds == expected
