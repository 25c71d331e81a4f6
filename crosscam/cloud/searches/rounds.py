"""One round of the loop, in the forms that the reply, the store and the metrics need."""

import math
import time
from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

from crosscam.client.models import Cost, Gap, Result, RoundReply, RoundSummary
from crosscam.client.open_search_models import SearchInfo
from crosscam.cloud.colours import Colours
from crosscam.cloud.gaps import RecordingGaps
from crosscam.cloud.searches.visits import group_visits
from crosscam.cloud.stores.searches import Copy
from crosscam.cloud.wire import moment, shown
from crosscam.monitoring.events import RoundEvent
from crosscam.search.loop import Search
from crosscam.search.query import Query
from crosscam.search.results import Match
from crosscam.search.state import SearchState
from crosscam.site_model import SiteModel

MOST_GAPS = 100


class RoundRun(NamedTuple):
    """A round that has run but is not yet stored."""

    summary: RoundSummary
    results: list[Result]
    copies: list[Copy]
    event: RoundEvent


def run_round(
    gaps: RecordingGaps,
    colours: Colours,
    search: Search,
    model: SiteModel | None,
    began: float,
    previous: RoundSummary | None,
) -> RoundRun:
    """Run the next round of a search that uses `model`, for a request that arrived at `began`."""
    before = previous.cost if previous else Cost()
    outcome = search.next_round()
    results = [
        result_of(match, before.rounds + 1, rank)
        for rank, match in enumerate(outcome.matches, start=before.crops + 1)
    ]
    spent, query = search.state.cost, search.state.query
    uploads = [result.camera for result in results]
    summary = RoundSummary(
        round=before.rounds + 1,
        shares=Counter(uploads),
        cameras_asked=len(outcome.asked),
        missing=sorted(outcome.missing),
        not_recording=_gaps(gaps, query),
        colour_blind=colours.lacks(query.cameras or query.evidence) if query.by_colour else {},
        likely_match_remains=outcome.likely_remaining,
        remaining_probability=outcome.remaining,
        why_no_probability=(
            why_no_probability(search.state, model) if outcome.likely_remaining is None else None
        ),
        exhausted=outcome.exhausted,
        cost=Cost(
            rounds=before.rounds + 1,
            crops=before.crops + len(results),
            bytes_up=spent.bytes_up,
            bytes_down=spent.bytes_down,
        ),
    )
    event = RoundEvent(
        first=previous is None,
        seconds=time.time() - began,
        cameras_asked=summary.cameras_asked,
        uploads=uploads,
        missing=summary.missing,
        bytes_down=spent.bytes_down - before.bytes_down,
        bytes_up=spent.bytes_up - before.bytes_up,
    )
    pairs = zip(results, outcome.matches, strict=True)
    copies = [Copy.of(result, match.crop.arrival or began) for result, match in pairs]
    return RoundRun(summary, results, copies, event)


def result_of(match: Match, number: int, rank: int) -> Result:
    """Return an upload as a result of the round with this number."""
    return Result(
        **shown(match.crop),
        round=number,
        rank=rank,
        score=match.score,
        probability=match.probability,
        visit=f"{match.crop.camera}/{match.visit:x}",
    )


def reply_of(info: SearchInfo, results: list[Result]) -> RoundReply:
    """Return the reply for a search's latest round."""
    return RoundReply(
        **dict(info.last_round),
        search_id=info.search_id,
        revision=info.revision,
        results=results,
        visits=group_visits(results),
    )


def why_no_probability(state: SearchState, model: SiteModel | None) -> str:
    query = state.query
    if query.by_colour and state.confirmed:
        return "No camera could give a confirmed sighting, so this round went by colour alone."
    if query.description and not state.confirmed:
        return "Colours fit many. Confirm a result, and the next round looks for that one alone."
    if not query.strategy.calibrated:
        return f"The strategy {query.strategy.name} gives none."
    if model is None:
        return "The site has no model, and searches on appearance alone."
    return "The site's model is not calibrated; that takes a new fit on several thousand sightings."


def _gaps(gaps: RecordingGaps, query: Query) -> list[Gap]:
    found = gaps.within(query.cameras or query.evidence, query.start, query.end)
    spans = [(start, end, camera) for camera, spans in found.items() for start, end in spans]
    return [
        Gap(
            camera=camera,
            start=datetime.fromtimestamp(start, UTC),
            end=moment(end if math.isfinite(end) else None),
        )
        for start, end, camera in sorted(spans)[-MOST_GAPS:]
    ]
