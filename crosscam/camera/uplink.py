"""How long a reply would take over simulated slow links."""

import pickle
from collections import Counter
from collections.abc import Mapping

from crosscam.config import Uplink
from crosscam.sightings import Crop


def uplink_delay_s(reply: object, uplinks: Mapping[str, Uplink], cameras: int) -> float:
    """Return the time of the slowest link.

    Each of the `cameras` that gave `reply` sends its own crops, and an equal part of the rest.
    """
    crop_bytes: Counter[str] = Counter()
    for crop in reply if isinstance(reply, list) else ():
        if isinstance(crop, Crop):
            crop_bytes[crop.camera] += len(crop.image or b"")
    rest = max(0, len(pickle.dumps(reply)) - crop_bytes.total()) / cameras
    return max(link.seconds_for(crop_bytes[name] + rest) for name, link in uplinks.items())
