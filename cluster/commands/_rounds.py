"""Showing a search's rounds on a terminal, and saving their crops."""

import mimetypes
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from cluster.commands._output import print_table
from cluster.commands.status import local_time

if TYPE_CHECKING:
    from crosscam.client.models import Result, RoundReply

_MOST_NAMED = 8


def print_round(reply: "RoundReply", zones: Mapping[str, str]) -> None:
    """Print a round's possible matches, with times in each camera's zone, and how it went."""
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
        if "chance" not in headers:
            print("The order is by likeness, with no chances: some or all may be strangers.")
    if reply.missing:
        print(f"No answer from: {_some(reply.missing)}")
    if reply.not_recording:
        gaps = [
            f"{gap.camera} from {local_time(gap.start, zones.get(gap.camera, 'UTC'))}"
            f" to {local_time(gap.end, zones.get(gap.camera, 'UTC')) or 'now'}"
            for gap in reversed(reply.not_recording)
        ]
        print(f"Not recording: {_some(gaps)}")
    if reply.exhausted:
        print("Every sighting that passes the filters has been uploaded.")
    elif reply.likely_match_remains is False:
        print("No likely match remains.")
    print()


def save_crops(reply: "RoundReply", folder: Path) -> None:
    """Write each crop as RANK_CAMERA_ID, with names reduced to what is safe in a path."""
    from crosscam.ingest.images import media_type

    for result in reply.results:
        if result.image:
            name = re.sub(r"[^\w-]+", "_", f"{result.camera}_{result.id}")[:60]
            suffix = mimetypes.guess_extension(media_type(result.image)) or ".img"
            (folder / f"{result.rank:04}_{name}{suffix}").write_bytes(result.image)


def _row(result: "Result", zone: str) -> dict[str, object]:
    chance = "" if result.probability is None else f"{min(result.probability, 0.99):.0%}"
    offset = "" if result.offset_s is None else f" at {result.offset_s:.1f} s"
    footage = f"{result.source}{offset}" if result.source else ""
    return {
        "rank": result.rank,
        "camera": result.camera,
        "time": local_time(result.time, zone),
        "chance": chance,
        "id": result.id,
        "footage": footage,
    }


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
