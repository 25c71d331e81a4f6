"""What always holds of a search, whatever the strategy, the filters and the packing."""

import base64
import json
from collections import Counter
from functools import cache
from typing import get_args

import numpy as np
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscam.records.schema import embeddings, seconds
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.planning import waves
from crosscam.search.protocol import Exchange
from crosscam.search.scoring import batch, offers
from crosscam.search.state import SearchState
from crosscam.search.strategy import Strategy, StrategyName
from crosscam.sightings import Ref, sighting_keys
from tests.streets import fitted, granted, refs, streets, uploaded

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


@cache
def network(per_host=None, with_model=True):
    return LocalCameras.from_table(streets().gallery, fitted() if with_model else None, per_host)


@st.composite
def queries(draw):
    times, names = seconds(streets().gallery), network().names()
    moments = st.floats(times.min(), times.max())
    chosen = {
        "strategy": Strategy(
            name=draw(st.just("default") | st.sampled_from(get_args(StrategyName)))
        ),
        "budget": draw(st.integers(1, 90)),
        "target_time": draw(st.none() | moments),
        "cameras": draw(st.none() | st.sets(st.sampled_from(names)).map(tuple)),
    }
    if draw(st.booleans()):
        chosen["start"], chosen["end"] = sorted([draw(moments), draw(moments)])
    chosen |= dict.fromkeys(draw(st.sets(st.sampled_from(["camera", "time"]))))
    return streets().query(draw(st.integers(0, 29)), **chosen)


def passing(query):
    gallery, times = streets().gallery, seconds(streets().gallery)
    kept = (times >= (query.start or -np.inf)) & (times <= (query.end or np.inf))
    if query.cameras is not None:
        kept &= np.isin(gallery["camera"].to_pylist(), query.cameras)
    return refs(gallery.filter(kept))


@quick
@given(queries(), st.booleans(), st.randoms(use_true_random=False))
def test_every_sighting_comes_once_and_within_the_budget(query, with_model, random):
    model = fitted() if with_model else None
    search, early = Search.start(query, network(None, with_model), model), []
    for _ in range(3):
        sent = uploaded(search.next_round())
        assert len(sent) == min(query.budget, len(passing(query)) - len(early))
        early += sent
        random.shuffle(sent)
        search.answer(confirmed=sent[:2], rejected=sent[2:6], cleared=early[:1])
    rest = search.advance()
    assert np.bincount(rest.rounds, minlength=1).max() <= query.budget
    assert Counter(early + granted(rest)) == Counter(passing(query))
    assert search.next_round().exhausted


@quick
@given(queries(), st.sampled_from([1, 5]))
def test_packing_batching_and_saving_change_no_upload(query, per_host):
    at_once = granted(Search.start(query, network(), fitted()).advance(7))
    state, one_by_one = Search.start(query, network(per_host), fitted()).state, []
    for _ in range(7):
        state = SearchState.from_bytes(state.to_bytes())
        one_by_one += uploaded(Search(state, network(per_host), fitted()).next_round())
    assert one_by_one == at_once


@settings(quick, max_examples=15)
@given(st.integers(0, 29), st.integers(1, 4), st.booleans())
def test_the_short_cuts_of_large_sites_change_no_upload(row, budget, placed):
    def uploads():
        query = streets().query(row, budget=budget, **({} if placed else {"time": None}))
        search, sent = Search.start(query, network(), fitted()), []
        for _ in range(12):
            sent += uploaded(search.next_round())
            search.answer(rejected=sent[1::3])
        return sent

    usual = uploads()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(offers, "_MANY_ROWS", 0)
        patch.setattr(batch, "_LARGE", 3)
        patch.setattr(batch, "_GATHERED", 2)
        assert uploads() == usual


def test_a_trail_spares_the_hosts_that_it_cannot_move_and_changes_no_upload(monkeypatch):
    monkeypatch.setattr(waves, "_FEWEST", 1)
    apart, asked = network(1), []
    exchange = apart.exchange
    monkeypatch.setattr(apart, "exchange", lambda r: asked.append(len(r.cameras)) or exchange(r))
    for row in range(10):
        query = streets().query(row, budget=4, camera=None, time=None)
        together, alone = network().search(query), apart.search(query)
        asked.clear()
        for _ in range(3):
            assert uploaded(alone.next_round()) == uploaded(together.next_round())
        scouted, with_trail, *_ = asked
        assert with_trail < scouted == len(apart.names())


def test_a_filter_that_excludes_the_best_still_gives_a_full_round():
    best = granted(Search.start(streets().query(0, budget=100), network(), fitted()).advance(1))
    others = tuple(set(network().names()) - {ref.camera for ref in best[:40]})
    sent = uploaded(
        Search.start(streets().query(0, cameras=others), network(), fitted()).next_round()
    )
    assert len(sent) == 24
    assert {ref.camera for ref in sent} <= set(others)


class Flaky:
    """Cameras of which some do not answer some kinds of request."""

    def __init__(self, cameras):
        self.cameras, self.names = cameras, cameras.names
        self.down, self.failing, self.waits = set(), {"Ask", "Upload"}, 0

    def exchange(self, request):
        down = self.down.intersection(request.cameras)
        down = down if type(request).__name__ in self.failing else set()
        self.waits += bool(down)
        up = request.only([name for name in request.cameras if name not in down])
        return Exchange(self.cameras.exchange(up).replies, frozenset(down))


@pytest.mark.parametrize("failing", [{"Ask", "Upload"}, {"Upload"}])
def test_a_dead_camera_costs_one_deadline_is_named_and_rejoins(failing):
    cameras, matches = Flaky(network(1)), streets().matches(1)
    camera = Counter(sorted(ref.camera for ref in matches)).most_common(1)[0][0]
    cameras.down, cameras.failing = {camera}, failing
    search = Search.start(streets().query(1), cameras, fitted())
    first = search.next_round()
    assert (first.missing, len(first.matches), cameras.waits) == ({camera}, 24, 1)
    assert first.likely_remaining
    assert camera not in {ref.camera for ref in uploaded(first)}
    cameras.down = set()
    second = search.next_round()
    assert not second.missing
    assert {ref for ref in matches if ref.camera == camera} <= set(uploaded(second))


def test_a_search_covers_what_was_stored_when_it_began_until_refreshed():
    gallery, model = streets().gallery, fitted()
    cameras = LocalCameras.from_table(gallery, model)
    search = Search.start(streets().query(2), cameras, model)
    seen = granted(search.advance(1))
    name = cameras.names()[-1]
    own = gallery.filter(pc.field("camera") == name)
    erased = sorted(refs(own) - set(seen))[0]
    index = cameras.galleries[name].index
    index.add(sighting_keys(["late"]), seconds(own)[5:6], embeddings(own)[9:10])
    index.remove(np.array([erased.key]))
    assert set(seen + granted(search.advance())) == refs(gallery) - {erased}
    search.refresh()
    assert granted(search.advance()) == [Ref.of(name, "late")]


def test_a_search_goes_on_when_the_model_changes():
    cameras = LocalCameras.from_table(streets().gallery)
    search = Search.start(streets().query(3, budget=4), cameras, None)
    first = search.next_round()
    assert {match.probability for match in first.matches} == {None}
    cameras.set_model(fitted())
    search = Search(search.state, cameras, fitted())
    second = search.next_round()
    assert min(match.probability for match in second.matches) > 0.5
    sent = uploaded(first) + uploaded(second) + granted(search.advance())
    assert Counter(sent) == Counter(refs(streets().gallery))


def test_uploads_are_read_as_release_0_1_0_stored_them():
    def stored(values, kind):
        return {"shape": [2], "data": base64.b64encode(np.array(values, kind).tobytes()).decode()}

    uploads = {
        "keys": stored([-1, 0xFBEFBEFBEFBE], "<i8"),
        "visits": stored([7, 8], "<i8"),
        "times": stored([1.5, 2.5], "<f8"),
        "likely": stored([0, 1], "u1"),
    }
    assert {"+", "/"} <= set(uploads["keys"]["data"])
    text = json.dumps({"query": {"source": ["gate", 1]}, "uploads": {"gate": uploads}})
    old = SearchState.from_bytes(text.encode())
    for state in (old, SearchState.from_bytes(old.to_bytes())):
        assert [state.sent(Ref("gate", key)) for key in (-1, 0)] == [(7, 1.5), None]
        assert state.sent_as_likely() == {Ref("gate", 0xFBEFBEFBEFBE)}
