"""What users do with clips. The cloud passes them on, counts their bytes, and keeps none."""

from datetime import datetime

from crosscam.access.roles import User
from crosscam.camera.clip_requests import AddSegment, ReadClip
from crosscam.client.clip_models import Clip
from crosscam.clips.segments import Segment
from crosscam.cloud.erasing import Erasing
from crosscam.cloud.network import Network
from crosscam.cloud.stores.stores import Stores
from crosscam.cloud.wire import seconds
from crosscam.errors import NotFoundError, UnavailableError
from crosscam.monitoring.events import ClipEvent


class Clips:
    def __init__(self, stores: Stores, network: Network, erasing: Erasing) -> None:
        self._stores, self._network, self._erasing = stores, network, erasing

    def view(self, user: User, camera: str, sighting_id: str, start: datetime | None) -> Clip:
        """Return the clip of a sighting's visit. It is audited."""
        self._network.require(user, camera)
        clip = self.read(camera, sighting_id, start)
        shown = {"sighting": sighting_id, "start": clip.start, "seconds": clip.duration_s}
        self._stores.audit.record(user.name, "view clip", camera=camera, **shown)
        return clip

    def read(self, camera: str, sighting_id: str, start: datetime | None = None) -> Clip:
        """The same, for a caller that checks the user's rights and audits what it does."""
        config = self._network.config
        if config.clips is None:
            raise NotFoundError("this site keeps no clips")
        self._catch_up(camera)
        request = ReadClip((camera,), sighting_id, seconds(start, config.zone_of(camera)))
        clip = self._network.one_if_up(request)
        self._stores.count(ClipEvent(bytes_up=len(clip.video)))
        return clip

    def add(self, user: User, camera: str, segment: Segment) -> bool:
        """Store a segment. Return False if it is there already, or shows what is erased."""
        self._network.require(user, camera)
        if self._network.config.clips is None:
            raise NotFoundError("this site keeps no clips")
        stored = self._network.one(AddSegment((camera,), segment))
        self._stores.count(ClipEvent(bytes_down=len(segment.video)))
        return stored

    def _catch_up(self, camera: str) -> None:
        """An erasure that the camera has yet to carry out may cover the video of any visit."""
        with self._stores.turn():
            behind = camera in self._stores.erasures.behind()
        if behind and not self._erasing.deliver([camera]):
            raise UnavailableError(f"camera {camera} has erasures to carry out; try again")
