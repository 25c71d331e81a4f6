"""Between the library's times and crops, and those of requests and replies."""

from datetime import UTC, datetime
from typing import Any

from crosscam.sightings import Crop
from crosscam.times import parse_time


def seconds(time: datetime | None, zone: str) -> float | None:
    """Return a request's time in UTC seconds; one with no zone is read in `zone`."""
    return None if time is None else parse_time(time, zone)


def moment(seconds: float | None) -> datetime | None:
    """Return UTC seconds as a reply's time."""
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def shown(crop: Crop) -> dict[str, Any]:
    """Return what a reply says of an uploaded sighting."""
    names = ("camera", "id", "image", "track", "source", "offset_s", "box")
    return {name: getattr(crop, name) for name in names} | {"time": moment(crop.time)}
