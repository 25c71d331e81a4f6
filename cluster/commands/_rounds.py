"""Showing a search's rounds on a terminal, and saving their crops."""

import mimetypes
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from cluster.commands._output import print_table
from cluster.commands.status import local_time

if TYPE_CHECKING:
    from crosscam.client.models import Result, RoundReply
    from crosscam.client.open_search_models import Arrivals

_MOST_NAMED = 8
_LACKS = {
    "no colour": "No colour, as in infrared, so someone who fits can be missed",
    "no colour at times": "No colour at times, as at night, so someone who fits can be missed",
    "no crops": "No crops are kept, so results have no picture to check",
}


def print_round(reply: "RoundReply", shown: "Iterable[Result]", zones: Mapping[str, str]) -> None:
    """Print a round's possible matches, with times in each camera's zone, and how it went.

    `shown` holds the results of all rounds so far, with their verdicts.
    """
    cost = reply.cost
    print(
        f"Round {reply.round}: {len(reply.results)} possible matches from {len(reply.shares)}"
        f" of the {reply.cameras_asked} cameras asked. So far {cost.crops} crops,"
        f" {cost.bytes_up / 1000:,.0f} kB up and {cost.bytes_down / 1000:,.0f} kB down."
    )
    if reply.results:
        rows = [_row(result, zones.get(result.camera, "UTC")) for result in reply.results]
        headers = [name for name in rows[0] if any(row[name] for row in rows)]
        print_table(headers, ([row[name] for name in headers] for row in rows))
    if reply.why_no_probability:
        print(f"No chances are given, and some or all may be strangers. {reply.why_no_probability}")
    if reply.missing:
        print(f"No answer from: {some(reply.missing)}")
    for lack, words in _LACKS.items():
        if cameras := [camera for camera, its in reply.colour_blind.items() if its == lack]:
            print(f"{words}: {some(cameras)}")
    if reply.not_recording:
        gaps = [
            f"{gap.camera} from {local_time(gap.start, zones.get(gap.camera, 'UTC'))}"
            f" to {local_time(gap.end, zones.get(gap.camera, 'UTC')) or 'now'}"
            for gap in reversed(reply.not_recording)
        ]
        print(f"Not recording: {some(gaps)}")
    if outlook := _outlook(reply, shown):
        print(" ".join(outlook))
    print()


def describe_arrivals(arrivals: "Arrivals", zone: str) -> str:
    """Return a sentence on the sightings that a search has not taken in."""
    number = arrivals.sightings
    counted = "1 sighting has" if number == 1 else f"{number:,} sightings have"
    missing = f", not counting {some(arrivals.missing)}" if arrivals.missing else ""
    return f"{counted} arrived since {local_time(arrivals.since, zone)}{missing}."


def save_crops(results: "Iterable[Result]", folder: Path) -> None:
    """Write each crop as RANK_CAMERA_ID, with names reduced to what is safe in a path."""
    from crosscam.images import media_type

    for result in results:
        if result.image:
            name = re.sub(r"[^\w-]+", "_", f"{result.camera}_{result.id}")[:60]
            suffix = mimetypes.guess_extension(media_type(result.image)) or ".img"
            (folder / f"{result.rank:04}_{name}{suffix}").write_bytes(result.image)


def _outlook(reply: "RoundReply", shown: "Iterable[Result]") -> list[str]:
    """Return sentences on what was found, and on what may be left. A find comes first."""
    from crosscam.cloud.searches.visits import group_visits, likely_visits

    results = list(shown)
    confirmed = sum(visit.verdict == "confirmed" for visit in group_visits(results))
    counts = {"confirmed": confirmed, "likely": len(likely_visits(results))}
    found = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    words = [f"Visits found so far: {found}."] if found else []
    if reply.exhausted:
        words.append("Every sighting that passes the filters has been uploaded.")
    elif reply.likely_match_remains is False:
        words.append("Another is unlikely." if found else "No likely match remains.")
    if reply.remaining_probability is not None and not reply.exhausted:
        words.append(
            f"The chance of {'another' if found else 'a'} match among the sightings not yet shown"
            f" is {chance(reply.remaining_probability)}."
        )
    blind = {
        "the cameras that did not answer": reply.missing,
        "the times that were not recorded": reply.not_recording,
    }
    if (reply.exhausted or reply.remaining_probability is not None) and any(blind.values()):
        words.append(f"That leaves out {' and '.join(name for name in blind if blind[name])}.")
    return words


def chance(probability: float) -> str:
    """A probability never reads as certain."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def _row(result: "Result", zone: str) -> dict[str, object]:
    stated = "" if result.probability is None else chance(result.probability)
    offset = "" if result.offset_s is None else f" at {result.offset_s:.1f} s"
    footage = f"{result.source}{offset}" if result.source else ""
    return {
        "rank": result.rank,
        "camera": result.camera,
        "time": local_time(result.time, zone),
        "chance": stated,
        "id": result.id,
        "footage": footage,
    }


def some(names: list[str]) -> str:
    """Name the first few, and count the rest."""
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
