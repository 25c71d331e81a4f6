"""Where a search's target is likeliest to appear next."""

import time
from collections.abc import Sequence

from crosscam.client.follow_models import NextPlace, WhereNext
from crosscam.client.open_search_models import SearchDetail
from crosscam.cloud.searches.visits import likely_visits
from crosscam.cloud.wire import moment
from crosscam.search.planning.where_next import where_next
from crosscam.site_model import SiteModel

_MOST_PLACES = 3


def outlook(
    search: SearchDetail, model: SiteModel | None, cameras: Sequence[str], live: bool
) -> WhereNext:
    """Return the next places among `cameras`. `live` says that none has seen the target since."""
    query, likely = search.query, likely_visits(search.results)
    visits = [
        (visit.camera, visit.end.timestamp())
        for visit in search.visits
        if visit.verdict == "confirmed" or visit.visit in likely
    ]
    if query.camera and query.time:
        visits.append((query.camera, query.time.timestamp()))
    if not visits:
        return WhereNext(camera=None, time=None, places=[])
    found = []
    if model:
        most = len(model.cameras)
        # Once every usual delay has passed, the usual ones are all that there is to tell.
        found = where_next(model, visits, time.time(), most) if live else []
        found = found or where_next(model, visits, most=most)
    allowed = set(cameras).intersection(query.evidence or cameras)
    places = [
        NextPlace.model_validate(
            {"camera": each.camera, "probability": each.chance}
            | {"earliest": moment(each.start), "expected": moment(each.middle)}
            | {"latest": moment(each.end)}
        )
        for each in found
        if each.camera in allowed
    ]
    camera, seen = max(visits, key=lambda visit: visit[1])
    return WhereNext(camera=camera, time=moment(seen), places=places[:_MOST_PLACES])
