"""The names of a stream's tracks. One that is split after its first crops are stored has parts."""

import re

#: A stream's `source` is its address or its variable, and its tracks start with their time in ms.
_STREAM = re.compile(r"\$|(rtsp|http)s?://")
_TRACK = re.compile(r"\d{13}-\d+(\.\d+)?")


def part_name(track: str, part: int) -> str:
    """Return the `track` of the sightings in a track's part. The first part is 1."""
    return track if part == 1 else f"{track}.{part}"


def whole_track(name: str) -> str:
    """Return the name that all parts of one of a stream's tracks share."""
    return name.partition(".")[0]


def stream_track(source: str | None, track: str | None) -> str | None:
    """Return a sighting's whole track, if a recorder made it from a stream."""
    ours = source and track and _STREAM.match(source) and _TRACK.fullmatch(track)
    return whole_track(track) if ours and track else None
