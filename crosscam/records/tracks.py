"""The names of a stream's tracks. One that is split after its first crops are stored has parts."""


def part_name(track: str, part: int) -> str:
    """Return the `track` of the sightings in a track's part. The first part is 1."""
    return track if part == 1 else f"{track}.{part}"


def whole_track(name: str) -> str:
    """Return the name that all parts of one of a stream's tracks share."""
    return name.partition(".")[0]
