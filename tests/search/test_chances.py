"""Whether a search's yes and no are true, however it was asked."""

import numpy as np
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.errors import InputError
from crosscam.records.schema import embeddings, seconds
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.protocol import Exchange
from crosscam.search.query import Query
from crosscam.sightings import Ref
from crosscam.site_model import SiteModel
from tests.streets import fitted, granted, streets, uploaded

ROWS = range(30)
ALONE = {"camera": None, "time": None}


@pytest.fixture(scope="module")
def cameras():
    return LocalCameras.from_table(streets().gallery, fitted())


def chances(round_):
    return dict(zip(uploaded(round_), (m.probability for m in round_.matches), strict=True))


@pytest.mark.parametrize("settings", [{}, ALONE])
def test_an_absent_target_gets_no_sure_stranger(cameras, settings):
    sure, given_up, strangers = 0, 0, embeddings(streets().train)[::80]
    for row, vector in enumerate(strangers):
        query = streets().query(row % len(ROWS), embedding=vector, **settings)
        search = Search.start(query, cameras, fitted())
        rounds = [search.next_round() for _ in range(3)]
        sure += any(match.probability > 0.9 for each in rounds for match in each.matches)
        given_up += not rounds[-1].likely_remaining
    assert sure <= 0.04 * len(strangers)
    assert given_up >= 0.8 * len(strangers)


@pytest.mark.parametrize("settings", [{}, ALONE])
def test_narrowing_keeps_the_evidence(cameras, settings):
    kept = []
    for row in ROWS:
        whole = Search.start(streets().query(row, **settings), cameras, fitted()).next_round()
        sure = [r for r, p in chances(whole).items() if p > 0.9 and r in streets().matches(row)]
        for ref in sure[-2:]:
            query = streets().query(row, cameras=(ref.camera,), **settings)
            narrowed = chances(Search.start(query, cameras, fitted()).next_round())
            assert {each.camera for each in narrowed} == {ref.camera}
            kept.append(narrowed.get(ref, 0))
    assert len(kept) > 25
    assert min(kept) > 0.5


def test_a_target_who_is_elsewhere_is_not_found_in_the_filter(cameras):
    best = []
    for row in ROWS:
        walker = streets().walker(row)
        seen = {*walker["camera"].to_pylist(), streets().query(row).camera}
        start = seconds(walker).min()
        for name in sorted(set(cameras.names()) - seen)[:2]:
            query = streets().query(row, cameras=(name,), start=start, end=start + 600)
            done = Search.start(query, cameras, fitted()).next_round()
            best.append(max(chances(done).values(), default=0))
    assert np.mean(np.array(best) > 0.5) < 0.05


def test_the_chance_that_a_match_remains_follows_the_truth(cameras):
    stated = {True: [], False: []}
    for row in ROWS:
        search = Search.start(streets().query(row, budget=8), cameras, fitted())
        left = streets().matches(row)
        for _ in range(5):
            done = search.next_round()
            left -= set(uploaded(done))
            stated[bool(left)].append(done.remaining)
    assert np.mean(stated[True]) > 0.7
    assert np.mean(stated[False]) < 0.25


def test_a_confirmation_settles_that_the_target_is_there(cameras):
    def second(stranger, confirm):
        query = streets().query(0, embedding=stranger, budget=1, **ALONE)
        search = Search.start(query, cameras, fitted())
        first = search.next_round()
        search.answer(confirmed=uploaded(first) if confirm else ())
        return search.next_round().remaining

    strangers = embeddings(streets().train)[::1000]
    unsure, sure = ([second(each, confirm) for each in strangers] for confirm in (False, True))
    assert np.median(unsure) < 0.5 < np.median(sure)


class Watched:
    """Cameras that note who is asked, and of which some may be down."""

    def __init__(self, cameras):
        self._cameras, self.asked, self.down = cameras, set(), frozenset()
        self.names = cameras.names

    def exchange(self, request):
        self.asked.update(request.cameras)
        up = request.only([name for name in request.cameras if name not in self.down])
        return Exchange(self._cameras.exchange(up).replies, self.down & set(request.cameras))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(ROWS), st.sets(st.integers(0, 23), min_size=1), st.booleans(), st.booleans())
def test_cameras_outside_the_evidence_change_nothing(cameras, row, chosen, placed, narrowed):
    names = [cameras.names()[place] for place in sorted(chosen)]
    evidence = tuple({streets().query(row).camera, *names})
    query = streets().query(
        row, evidence=evidence, cameras=(names[0],) if narrowed else None, **{} if placed else ALONE
    )
    alone = LocalCameras({name: cameras.galleries[name] for name in evidence}, fitted())
    watched = Watched(cameras)
    one, other = (Search.start(query, site, fitted()) for site in (watched, alone))
    for _ in range(3):
        assert one.next_round() == other.next_round()
    assert watched.asked <= set(evidence)


def test_a_filter_outside_the_evidence_is_refused(cameras):
    first, second = cameras.names()[:2]
    query = streets().query(0, evidence=(first,), cameras=(second,), **ALONE)
    with pytest.raises(InputError, match=second):
        Search.start(query, cameras, fitted())


def test_a_target_time_works_with_no_model():
    cameras, hits = LocalCameras.from_table(streets().gallery), 0
    for row in ROWS:
        target = seconds(streets().walker(row)).max()
        query = streets().query(row, target_time=target, tolerance_s=20)
        first = Search.start(query, cameras, None).next_round().matches[0].crop
        hits += (
            abs(first.time - target) <= 20 and first.id in streets().walker(row)["id"].to_pylist()
        )
    assert hits >= 18


@pytest.mark.parametrize("change", ["refresh", "model"])
def test_a_search_outlives_the_camera_that_it_started_from(cameras, change):
    walker = streets().walker(1)
    source = Ref.of(walker["camera"][0].as_py(), walker["id"][0].as_py())
    site = Watched(cameras)
    search = Search.start(Query(source=source, budget=2), site, fitted())
    search.next_round()
    site.down = frozenset([source.camera])
    if change == "refresh":
        search.refresh()
    else:
        search = Search(search.state, site, None)
    done = search.next_round()
    assert done.missing == site.down
    elsewhere = walker.filter(pc.field("camera") != source.camera)
    assert done.matches[0].crop.id in elsewhere["id"].to_pylist()


def test_a_model_with_no_calibration_ranks_the_same(cameras):
    older = fitted().model_dump_json(exclude={"calibration", "check", "counts"})
    older = SiteModel.model_validate_json(older)
    site = LocalCameras.from_table(streets().gallery, older)
    new, old = (
        Search.start(streets().query(0), *pair).advance(3)
        for pair in ((cameras, fitted()), (site, older))
    )
    assert granted(old) == granted(new)
    assert np.isnan(old.probabilities).all()
