"""What the trail's history changes: the movement term, the first wave, and where next."""

import gzip
import json

import numpy as np
import pytest

from crosscam.errors import InputError
from crosscam.records.schema import seconds
from crosscam.search.planning.where_next import where_next
from crosscam.site_model import SiteModel
from tests.streets import fitted, streets


def stored(change):
    content = json.loads(gzip.decompress(fitted().to_bytes()))
    change(content["movement"])
    return SiteModel.from_bytes(gzip.compress(json.dumps(content).encode(), 1))


def older():
    return stored(lambda movement: movement.pop("onward"))


def routes():
    """Yield the first sighting at each camera of each query's walker, as (camera, time)."""
    for row in range(30):
        walker = streets().walker(row).sort_by("time")
        seen = list(zip(walker["camera"].to_pylist(), seconds(walker), strict=True))
        yield [b for a, b in zip([("", 0), *seen], seen, strict=False) if a[0] != b[0]]


def test_where_next_gains_from_the_route_and_its_times_hold():
    def guesses(model):
        return [
            (route[end], where_next(model, route[:end][::-1]))
            for route in routes()
            for end in range(2, len(route))
        ]

    told, untold = guesses(fitted()), guesses(older())
    right, before = (
        np.mean([true[0] == g[0].camera for true, g in each]) for each in (told, untold)
    )
    assert right > before + 0.1
    timely = [g.start <= t <= g.end for (camera, t), gs in told for g in gs if g.camera == camera]
    assert len(timely) > 0.8 * len(told)
    assert np.mean(timely) == pytest.approx(0.8, abs=0.12)


@pytest.mark.parametrize("model", [fitted, older])
def test_where_next_looks_past_the_present_and_knows_no_new_camera(model):
    route = next(routes())[:3]
    now = route[-1][1] + 200
    found = where_next(model(), route, now, most=99)
    assert sum(each.chance for each in found) == pytest.approx(1)
    assert all(now <= each.start <= each.middle <= each.end for each in found)
    assert where_next(model(), [*route, ("new", now)]) == []
    assert where_next(model(), route, now + 1e9) == where_next(model(), []) == []


def test_a_trail_makes_its_true_continuation_likelier():
    movement, gains = fitted().movement, []
    for route in routes():
        cameras, times = fitted().numbers(c for c, _ in route), np.array([t for _, t in route])
        for end in range(2, len(route)):
            rows = movement.rows(cameras[:end, None], cameras[end])
            column = movement.columns(times[end] - times[end - 1])
            told = movement.densities(cameras[:end], times[:end], np.ones(end), rows)[-1, 0, column]
            gains.append(np.log(told / movement.values("mixture", rows[-1, 0], column)))
    assert np.mean(gains) > 0.12


def test_a_model_fitted_before_routes_were_learned_still_ranks():
    assert streets().first_round_recall(older()) > streets().first_round_recall(fitted()) - 0.03


def test_a_network_that_does_not_fit_the_links_is_refused():
    with pytest.raises(InputError, match="not a site model"):
        stored(lambda movement: movement["onward"][1]["weights"].pop("rates"))
