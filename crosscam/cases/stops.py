"""A case's route: the query and the confirmed visits, in order of time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from crosscam.client.case_models import QUERY_VISIT, Case, KeptClip


@dataclass
class Stop:
    """The query, or a confirmed visit."""

    #: "Q", or its place among the visits, as in the console.
    mark: str
    visit: str
    camera: str
    time: datetime
    image: bytes | None
    #: The id and the time of each of its crops.
    sightings: dict[str, datetime] = field(default_factory=dict)
    #: The numbers that its matches have in the report.
    matches: list[int] = field(default_factory=list)
    #: Its place on the report's map, if it has one.
    at: tuple[float, float] | None = None


def stops_of(case: Case) -> list[Stop]:
    """Return the route as the operator gave it: a corrected query is at its new place and time."""
    stops, query = _visits(case), case.query
    if query.camera and query.time:
        stops.append(Stop("Q", QUERY_VISIT, query.camera, query.time, case.query_image))
    return sorted(stops, key=lambda stop: stop.time)


def recorded_stops(case: Case) -> list[Stop]:
    """Return the stops that a camera recorded, each at the place and time of its recording."""
    stops, query = _visits(case), case.query
    if (source := query.sighting) and (time := query.recorded_time or query.time):
        own = Stop("Q", QUERY_VISIT, source.camera, time, case.query_image, {source.id: time})
        stops.append(own)
    return sorted(stops, key=lambda stop: stop.time)


def clips_of(stop: Stop, stops: Sequence[Stop], kept: Sequence[KeptClip]) -> list[KeptClip]:
    """Return a stop's clips. If the query's own visit is confirmed, the query has that one's."""
    own = [clip for clip in kept if clip.visit == stop.visit]
    if own or stop.visit != QUERY_VISIT:
        return own
    near = {each.visit for each in stops if each.camera == stop.camera}
    return [clip for clip in kept if clip.visit in near and clip.shows(stop.time)]


def local_time(time: datetime, zone: str) -> str:
    local = time.astimezone(ZoneInfo(zone))
    return f"{local:%Y-%m-%d %H:%M:%S} {zone} (UTC{local:%z})"


def _visits(case: Case) -> list[Stop]:
    visits: dict[str, Stop] = {}
    for number, match in enumerate(case.matches, start=1):
        new = Stop(str(len(visits) + 1), match.visit, match.camera, match.time, match.image)
        stop = visits.setdefault(match.visit, new)
        stop.sightings[match.id] = match.time
        stop.matches.append(number)
    return list(visits.values())
