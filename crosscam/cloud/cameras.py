"""What users do with cameras: read their health, add sightings, and browse them."""

import time
from collections import defaultdict
from datetime import datetime

import pyarrow as pa

from crosscam.access.roles import User
from crosscam.camera.frames import TakeFrame
from crosscam.client.admin_models import CameraFrame
from crosscam.client.camera_models import CameraInfo, Sighting
from crosscam.cloud.camera_settings import written_camera
from crosscam.cloud.models.store import ModelStore
from crosscam.cloud.network import Network
from crosscam.cloud.stores.searches import Copy
from crosscam.cloud.stores.stores import Stores
from crosscam.cloud.wire import moment, seconds, shown
from crosscam.errors import NotFoundError
from crosscam.monitoring.events import BrowseEvent
from crosscam.records.added import Added


class Cameras:
    def __init__(self, stores: Stores, network: Network, models: ModelStore) -> None:
        self._stores, self._network, self._models = stores, network, models

    def visible(self, user: User, only: str | None = None) -> list[CameraInfo]:
        """Return the health, size and last sighting of each camera that the user may see."""
        config, model = self._network.config, self._models.current()
        offsets: dict[str, float] = defaultdict(float)
        for clock in model.clocks if model else ():
            offsets[clock.camera] += clock.offset_s
        return [
            CameraInfo(
                name=status.name,
                healthy=status.up and status.problem is None,
                problem=status.problem,
                source_state=status.source_state,
                sightings=status.sightings if status.up else None,
                last_sighting=moment(status.last_time),
                zone=config.zone_of(status.name),
                position=config.cameras[status.name].position,
                clock_offset_s=offsets.get(status.name),
                masks=config.cameras[status.name].masks,
                last_refusal=status.last_refusal,
            )
            for status in self._network.status(only)
            if user.sees(status.name) and status.name in config.cameras
        ]

    def add(self, user: User, camera: str, table: pa.Table) -> Added:
        """Store crops or embeddings. Bad rows are refused singly, and a retry changes nothing."""
        self._network.require(user, camera)
        return self._network.add(camera, table)

    def frame(self, user: User, camera: str) -> CameraFrame:
        """Return a frame of a stream, under the masks that `site.yaml` has now. It is audited."""
        self._network.require(user, camera)
        settings = written_camera(self._network.folder.load(), camera)
        if settings.source is None:
            raise NotFoundError(f"camera {camera} has no stream")
        frame = self._network.one_if_up(TakeFrame((camera,), settings.source, settings.masks))
        self._stores.audit.record(user.name, "view frame", camera=camera)
        self._stores.count(BrowseEvent(0, len(frame.image)))
        return frame

    def browse(
        self,
        user: User,
        camera: str,
        before: datetime | None,
        before_id: str | None,
        limit: int,
        only_id: str | None,
    ) -> list[Sighting]:
        """Return a camera's latest sightings with their crops, newest first. It is audited."""
        network, began = self._network, time.time()
        network.require(user, camera)
        if only_id is None:
            until = seconds(before, network.config.zone_of(camera))
            crops = network.recent(camera, until, limit, before_id)
        else:
            crops = [network.get(camera, only_id).crop]
        places = [
            Copy(0, 0, camera, crop.id, crop.time, crop.arrival or began, None, "", None)
            for crop in crops
        ]
        with self._stores.turn():
            self._stores.erasures.refuse_erased(began, places)
            self._stores.audit.record(user.name, "browse", camera=camera, crops=len(crops))
        self._stores.count(BrowseEvent(len(crops), sum(len(crop.image or b"") for crop in crops)))
        return [Sighting(**shown(crop)) for crop in crops]
