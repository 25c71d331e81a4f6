"""How well the default strategy searches, and how it behaves in the awkward cases."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from crosscam.errors import InputError, NotFoundError
from crosscam.records.schema import embeddings, seconds, time_column
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.planning import waves
from crosscam.search.query import Query
from crosscam.search.strategy import Strategy
from crosscam.sightings import Ref
from tests.streets import fitted, granted, ranker, refs, streets, uploaded


@pytest.fixture(scope="module")
def cameras():
    return LocalCameras.from_table(streets().gallery, fitted())


def until_nothing_is_likely(search):
    rounds = [search.next_round()]
    while rounds[-1].likely_remaining:
        rounds.append(search.next_round())
    return rounds


def test_it_finds_more_than_appearance_and_than_the_paper(cameras):
    default = streets().first_round_recall(fitted(), cameras)
    for name in ("appearance", "oc+oe"):
        strategy = Strategy(name=name, gamma0=1)
        assert default > streets().first_round_recall(fitted(), cameras, strategy=strategy) + 0.03


def test_the_first_wave_scores_little_and_loses_little(cameras, monkeypatch):
    monkeypatch.setattr(waves, "_FEWEST", 8)
    search = Search.start(streets().query(0, budget=8), cameras, fitted())
    assert len(search.next_round().asked) < len(cameras.names())
    assert search.state.cost.scored < len(streets().gallery) / 3
    asking_all = streets().first_round_recall(
        fitted(), cameras, strategy=Strategy(without={"waves"})
    )
    assert streets().first_round_recall(fitted(), cameras) > 0.9 * asking_all


def test_an_object_that_returns_hours_later_comes_in_the_second_round():
    gallery, trip = streets().gallery, streets().walker(0)
    later = time_column(seconds(trip) + 6 * fitted().movement.trip_s)
    again = trip.set_column(trip.column_names.index("time"), "time", later)
    ids = pa.array([f"again-{row}" for row in range(len(trip))])
    again = again.set_column(trip.column_names.index("id"), "id", ids)
    cameras = LocalCameras.from_table(pa.concat_tables([gallery, again]), fitted())
    search = Search.start(streets().query(0, budget=2 * len(trip)), cameras, fitted())
    assert not refs(again).intersection(uploaded(search.next_round()))
    assert len(refs(again).intersection(uploaded(search.next_round()))) > 0.8 * len(trip)


def test_later_rounds_do_not_score_again(cameras):
    search = Search.start(
        streets().query(0, strategy=Strategy(without={"trail"})), cameras, fitted()
    )
    for _ in range(8):
        search.next_round()
    assert len(streets().gallery) <= search.state.cost.scored < 1.1 * len(streets().gallery)


def test_widening_does_not_make_strangers_seem_likely(cameras):
    expected = true = 0
    for row in range(30):
        same = refs(streets().walker(row))
        search = Search.start(streets().query(row, budget=12), cameras, fitted())
        search.advance(1)
        later = search.advance(8)
        expected += later.probabilities.sum()
        true += len(same.intersection(granted(later)))
    assert expected < 1.3 * true


def test_high_probabilities_are_mostly_right(cameras):
    sure = []
    for row in range(30):
        same = refs(streets().walker(row))
        grants = Search.start(streets().query(row), cameras, fitted()).advance(3)
        sure += [
            ref in same
            for ref, p in zip(granted(grants), grants.probabilities, strict=True)
            if p > 0.9
        ]
    assert len(sure) > 200
    assert np.mean(sure) > 0.85


def test_a_photo_with_no_camera_or_time(cameras):
    assert streets().first_round_recall(fitted(), cameras, camera=None, time=None) > 0.7


def test_a_photo_s_first_scores_do_not_outbid_those_that_the_trail_gives(cameras):
    def scores(row, **settings):
        query = streets().query(row, camera=None, time=None, **settings)
        grants = Search.start(query, cameras, fitted()).advance(1)
        return grants.scores[grants.scores > -3]

    for row in range(10):
        assert scores(row) == pytest.approx(scores(row, strategy=Strategy(without={"waves"})), 1e-3)


def test_a_target_in_no_gallery_ends_with_no_likely_match(cameras):
    strangers, lengths, sure = embeddings(streets().train)[::480], [], 0
    for vector in strangers:
        rounds = until_nothing_is_likely(
            Search.start(streets().query(0, embedding=vector), cameras, fitted())
        )
        lengths.append(len(rounds))
        sure += any(match.probability > 0.9 for each in rounds for match in each.matches)
    assert max(lengths) <= 5
    assert sure <= len(strangers) / 5


def test_a_return_to_the_same_camera_is_a_second_visit_and_the_own_visit_comes_last():
    gallery = streets().gallery
    walker = gallery.filter(pc.field("identity") == streets().queries["identity"][4])
    camera = pc.mode(walker["camera"].dictionary_encode().combine_chunks().indices)[0]["mode"]
    camera = walker["camera"].unique()[camera.as_py()].as_py()
    visit = walker.filter(pc.field("camera") == camera)
    again = visit.set_column(
        visit.column_names.index("time"), "time", time_column(seconds(visit) + 3600)
    )
    again = again.set_column(0, "id", pc.binary_join_element_wise(visit["id"], "again", "-"))
    cameras = LocalCameras.from_table(pa.concat_tables([gallery, again]), fitted())
    source = Ref.of(camera, visit["id"][0].as_py())
    search = Search.start(Query(source=source), cameras, fitted())
    matches = [match for each in until_nothing_is_likely(search) for match in each.matches]
    returned = [match for match in matches if match.crop.id.endswith("again")]
    assert len(returned) == len(again)
    assert search.state.origin.visit not in {match.visit for match in returned}
    assert source in granted(search.advance())[-len(visit) :]


def test_a_camera_absent_from_training_is_searched_from_the_first_round():
    new = streets().queries["camera"][5].as_py()
    model = ranker(streets().train.filter(pc.field("camera") != new))
    cameras = LocalCameras.from_table(streets().gallery, model)
    found, wanted = set(), set()
    for row in range(30):
        there = {ref for ref in streets().matches(row) if ref.camera == new or row == 5}
        wanted |= there
        found |= there & set(
            granted(Search.start(streets().query(row, budget=40), cameras, model).advance(1))
        )
    assert len(found) > 0.7 * len(wanted) > 10


def test_the_match_closest_to_a_target_time_comes_first(cameras):
    hits = 0
    for row in range(30):
        same = streets().gallery.filter(
            (pc.field("identity") == streets().queries["identity"][row])
            & (pc.field("camera") != streets().queries["camera"][row])
        )
        target = seconds(same).max() + 20
        first = Search.start(
            streets().query(row, target_time=target), cameras, fitted()
        ).next_round()
        hits += first.matches[0].crop.id == same["id"][int(seconds(same).argmax())].as_py()
    assert hits >= 20


def test_answers_move_the_rest_of_a_visit_and_can_be_undone(cameras):
    def second_round(row, **answers):
        search = Search.start(streets().query(row, budget=1), cameras, fitted())
        first = search.next_round()
        for answer in answers:
            search.answer(**{answer: uploaded(first)})
        visit = first.matches[0].visit
        return [
            (m.crop.id, m.visit == visit) for _ in range(2) for m in search.next_round().matches
        ]

    rows = [row for row in range(10) if second_round(row)[0][1]]
    assert rows
    for row in rows:
        assert not second_round(row, rejected=True)[0][1]
        assert second_round(row, rejected=True, cleared=True) == second_round(row)


def test_erasure_takes_vectors_out_of_the_state(cameras):
    source = sorted(streets().matches(0))[0]
    search = Search.start(Query(source=source), cameras, fitted())
    search.next_round()
    assert search.state.trail
    search.state.forget([source])
    assert b"vector" not in search.state.to_bytes()


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"embedding": [np.nan] * 128}, InputError, "finite"),
        ({"embedding": [0] * 128}, InputError, "zeros"),
        ({"embedding": [1] * 5}, InputError, "5 numbers.*128"),
        ({"embedding": None}, InputError, "either"),
        ({"start": 2, "end": 1}, InputError, "ends before"),
        ({"cameras": ("nowhere",)}, NotFoundError, "nowhere"),
        ({"embedding": None, "source": Ref("nowhere", 1)}, NotFoundError, "no such sighting"),
    ],
)
def test_bad_queries_name_the_cause(cameras, changes, error, words):
    with pytest.raises(error, match=words):
        Search.start(streets().query(0, **changes), cameras, fitted()).next_round()


def test_only_uploaded_sightings_can_be_answered(cameras):
    search = Search.start(streets().query(0), cameras, fitted())
    with pytest.raises(InputError, match="has uploaded"):
        search.answer(confirmed=streets().matches(0))


def test_scanning_does_not_use_up_references_to_none(cameras):
    query = streets().query(0, strategy=Strategy(name="appearance"))
    before = sys.getrefcount(None)
    for _ in range(100):
        Search.start(query, cameras, fitted()).advance(1)
    assert sys.getrefcount(None) > before - 1000
