"""Links from sightings to the site's own recorder. They are made for each reply, and not stored."""

from collections.abc import Iterable
from typing import TypeVar

from crosscam.client.camera_models import Sighting
from crosscam.client.case_models import Match
from crosscam.client.models import Result, RoundReply
from crosscam.client.open_search_models import SearchDetail
from crosscam.cloud.network import Network
from crosscam.config import CameraConfig
from crosscam.playback import fill_template

_Reply = TypeVar("_Reply", RoundReply, SearchDetail)


class Playback:
    def __init__(self, network: Network) -> None:
        self._network = network

    def link(self, sightings: Iterable[Result | Sighting]) -> None:
        """Set the `playback_url` of each sighting whose camera has a template."""
        config = self._network.config
        for each in sightings:
            settings = config.cameras.get(each.camera)
            if settings and settings.playback_url:
                time, zone = _uncorrected(each, settings), config.zone_of(each.camera)
                each.playback_url = fill_template(settings.playback_url, each.camera, time, zone)

    def linked(self, reply: _Reply) -> _Reply:
        """Link a reply's results, and return it."""
        self.link(reply.results)
        return reply


def _uncorrected(sighting: Result | Sighting, settings: CameraConfig) -> float:
    """Return the time under which the recorder files it. A case keeps an earlier correction."""
    if isinstance(sighting, Match) and sighting.provenance:
        return sighting.provenance.camera_time.timestamp()
    return sighting.time.timestamp() + settings.clock_offset_s
