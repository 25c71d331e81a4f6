"""What users do with a camera's recordings: enrol, finish, replace and list them."""

import math
from datetime import datetime

from crosscam.access.roles import Role, User
from crosscam.camera import requests
from crosscam.cloud import copies
from crosscam.cloud.erasing import Erasing
from crosscam.cloud.network import Network
from crosscam.cloud.stores.stores import Stores
from crosscam.cloud.wire import seconds
from crosscam.errors import ForbiddenError, UnavailableError
from crosscam.records.recordings import Ending, Enrolment, NewRecording, Recording


class Recordings:
    def __init__(self, stores: Stores, network: Network, erasing: Erasing) -> None:
        self._stores, self._network, self._erasing = stores, network, erasing

    def enrol(self, user: User, camera: str, new: NewRecording) -> Enrolment:
        """Make a recording known to its camera. A replacement is audited."""
        self._require(user, camera, new.replace)
        reply = self._network.one_if_up(requests.Enrol((camera,), new))
        if reply.replaces_start_s is not None:
            self._stores.audit.record(
                user.name,
                "replace recording",
                camera=camera,
                sha256=new.sha256,
                name=new.name,
                old_start=reply.replaces_start_s,
                new_start=new.start_s,
            )
        return reply

    def finish(self, user: User, camera: str, ending: Ending) -> None:
        """Note that a recording is stored whole, and delete any copy that it replaces."""
        self._require(user, camera, ending.replace)
        if ending.replace:
            # An erasure that still waits may name sightings of the old copy.
            if camera not in self._erasing.deliver([camera]):
                raise UnavailableError(f"camera {camera} has erasures to carry out; try again")
            self._stores.audit.record(
                user.name, "delete replaced recording", camera=camera, sha256=ending.sha256
            )
        if deleted := self._network.one_if_up(requests.FinishRecording((camera,), ending)):
            with self._stores.turn():
                copies.drop_deleted(self._stores, camera, deleted)

    def latest(
        self, user: User, camera: str, before: datetime | None, limit: int
    ) -> list[Recording]:
        """Return a camera's recordings, the latest first."""
        self._network.require(user, camera)
        before_s = seconds(before, self._network.config.zone_of(camera))
        request = requests.ListRecordings(
            (camera,), math.inf if before_s is None else before_s, limit
        )
        return self._network.one(request)

    def _require(self, user: User, camera: str, replacing: bool) -> None:
        self._network.require(user, camera)
        if replacing and user.role is not Role.ADMIN:
            raise ForbiddenError("only an admin may replace a recording")
