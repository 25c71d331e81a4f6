import gzip

import numpy as np
import pytest

from crosscam.arrays import unit
from crosscam.errors import InputError
from crosscam.fitting.fit import fit
from crosscam.records.schema import embedding_column, embeddings, seconds
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.site_model import SiteModel
from tests.streets import Streets, fitted, granted, ranker, streets

SMALL = 8


def test_without_labels_it_is_nearly_as_good():
    model = ranker(streets().train.drop_columns("identity"))
    assert not model.labelled
    assert streets().first_round_recall(model) > streets().first_round_recall(fitted()) - 0.04
    known = {link[:2] for link in fitted().links(most=6)}
    assert np.mean([link[:2] in known for link in model.links()]) > 0.85


def test_true_clocks_are_left_alone():
    assert fitted().clocks == []


@pytest.mark.parametrize("jumps", [False, True])
def test_a_wrong_clock_is_reported_and_its_matches_are_found(jumps):
    true = streets(SMALL)
    camera = true.queries["camera"][0].as_py()
    since = float(np.median(seconds(true.train))) if jumps else -np.inf
    wrong = true.with_clock_fault(camera, 5000, since)
    model = ranker(wrong.train)
    [fault] = model.clocks
    assert (fault.camera, fault.since is not None) == (camera, jumps)
    assert fault.offset_s == pytest.approx(5000, abs=120)
    assert wrong.first_round_recall(model) > 0.85


def test_a_backbone_that_gives_strangers_a_cosine_of_099_is_still_calibrated():
    def crowded(table):
        vectors = unit(1 + 0.1 * np.sqrt(128) * unit(embeddings(table)))
        place = table.column_names.index("embedding")
        return table.set_column(place, "embedding", embedding_column(vectors))

    site = Streets(*map(crowded, vars(streets(SMALL)).values()))
    vectors = embeddings(site.gallery)
    assert np.median(vectors @ vectors[0]) > 0.985
    model = fit(
        site.train.filter(seconds(site.train) > np.median(seconds(site.train))), without=["dacm"]
    )
    cameras, expected, found = LocalCameras.from_table(site.gallery, model), 0, 0
    for row in range(30):
        grants = Search.start(site.query(row), cameras, model).advance(5)
        expected += grants.probabilities.sum()
        found += len(site.matches(row).intersection(granted(grants)))
    assert expected == pytest.approx(found, rel=0.3)


def test_confirmed_routes_add_to_the_movement():
    train = streets(SMALL).train
    first, second = sorted(set(train["camera"].to_pylist()))[:2]
    routes = [[(first, when), (second, when + 900)] for when in seconds(train)[::160]]
    before, after = (
        ranker(train, confirmed=confirmed).density(first, second, np.array([900.0]))
        for confirmed in ([], routes)
    )
    assert after > 3 * before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table.slice(0, 0), "too few"),
        (lambda table: table.slice(0, 12), "too few"),
        (lambda table: table.slice(0, 12).drop_columns("identity"), "too few"),
        (lambda table: table.drop_columns("embedding"), "`embedding` column"),
    ],
)
def test_a_table_that_cannot_be_fitted_says_why(change, words):
    with pytest.raises(InputError, match=words):
        fit(change(streets(SMALL).train))


def test_a_stored_model_is_the_same_model(tmp_path):
    fitted().save(tmp_path / "model")
    loaded = SiteModel.load(tmp_path / "model")
    assert loaded.version == fitted().version
    assert loaded.to_bytes() == fitted().to_bytes()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"text",
        lambda data: data[: len(data) // 2],
        lambda data: gzip.compress(gzip.decompress(data).replace(b'"format":1', b'"format":2')),
        lambda data: gzip.compress(gzip.decompress(data).replace(b'"count":24', b'"count":23')),
        lambda data: gzip.compress(gzip.decompress(data).replace(b'"placed":', b'"photo":')),
    ],
)
def test_a_damaged_model_is_refused(damage):
    with pytest.raises(InputError, match="not a site model"):
        SiteModel.from_bytes(damage(fitted().to_bytes()))
