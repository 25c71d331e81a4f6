"""A description on a site with a model, and the sightings that arrive during any search."""

import pytest

from crosscam.client.models import Answers, SearchRequest
from crosscam.client.site_models import EraseRequest
from crosscam.colours.description import Description
from crosscam.errors import ConflictError
from crosscam.search.state import SearchState
from tests.colours.outfits import walkers
from tests.local_site import names, photo_request


def state_of(local, reply):
    return SearchState.from_bytes(local.stores.searches.get(reply.search_id).state)


def test_a_confirmation_makes_it_the_search_that_the_sighting_would_start(local):
    identity_of = {row["id"]: row["identity"] for row in local.truth.gallery.to_pylist()}
    first = local.admin.search(SearchRequest(description=Description(top="red"), budget=3))
    assert [each.probability for each in (*first.results, *first.visits)] == [None] * (
        3 + len(first.visits)
    )
    assert first.remaining_probability is first.likely_match_remains is None

    chosen = first.results[0]
    second = local.admin.next_round(first, confirm=[chosen])
    plain = local.admin.search(SearchRequest(sighting=chosen.ref, budget=6))
    unseen = [each for each in plain.results if (each.camera, each.id) not in names(first.results)]
    assert names(second.results) == names(unseen[:3])
    assert identity_of[second.results[0].id] == identity_of[chosen.id]
    # Confirming the query itself says nothing of whether the target was seen again.
    assert second.results[0].probability == pytest.approx(unseen[0].probability, abs=0.03)
    assert local.admin.get_search(first.search_id).query.kind == "description"

    third = local.admin.next_round(second, undo=[chosen])
    assert third.results[0].probability is None and "Confirm a result" in third.why_no_probability
    state = state_of(local, third)
    assert (state.origin, state.source, state.trail) == (None, None, [])


def test_it_is_followed_and_reopened_by_its_confirmed_result(local):
    request = SearchRequest(description=Description(top="red"), budget=3, reason="lost child")
    first = local.admin.search(request)
    with pytest.raises(ConflictError, match="Confirm a result"):
        local.admin.follow(first.search_id)
    chosen = first.results[0]
    local.admin.answer(first.search_id, Answers(confirm=[chosen.ref]))
    assert local.admin.follow(first.search_id).search_id == first.search_id

    case = local.admin.save_case(first.search_id, "Found")
    local.admin.erase(EraseRequest(sightings=[chosen.ref]))
    again = local.admin.reopen_case(case.case_id)
    assert again.results[0].probability is not None
    assert local.admin.get_search(again.search_id).query.description == request.description


def test_a_search_counts_what_has_arrived_within_its_filters_and_takes_it_in(local):
    here, there, *_ = local.cameras
    whole = local.admin.search(photo_request(local.truth, budget=1000))
    narrowed = local.admin.search(photo_request(local.truth, cameras=[there]))
    ended = local.admin.search(photo_request(local.truth, end="2020-01-01T00:00"))
    assert whole.exhausted and local.admin.arrivals(whole.search_id).sightings == 0

    local.admin.add_sightings(here, walkers(tops=["red"]))
    local.admin.add_sightings(there, walkers(tops=["pink"], bottoms=["blue"]))
    counts = [local.admin.arrivals(each.search_id) for each in (whole, narrowed, ended)]
    assert [each.sightings for each in counts] == [5, 1, 0]
    local.offline.add(here)
    partial = local.admin.arrivals(whole.search_id)
    assert (partial.sightings, partial.missing) == (1, [here])
    local.offline.clear()

    assert len(local.admin.next_round(whole, refresh=True).results) == 5
    after = local.admin.arrivals(whole.search_id)
    assert after.sightings == 0 and after.since > counts[0].since
