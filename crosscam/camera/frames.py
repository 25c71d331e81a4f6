"""One frame of a camera's stream, for an admin who sets the camera up."""

import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from crosscam.camera.requests import LongOperation
from crosscam.client.admin_models import CameraFrame
from crosscam.errors import TooManyRequestsError
from crosscam.images import encode_jpeg, shrink
from crosscam.ingest.config import SourceConfig
from crosscam.masks import Masks

if TYPE_CHECKING:
    from crosscam.camera.camera import Camera

_LONGEST_SIDE = 1920
#: A silent stream holds a thread until it times out, and the host needs its others.
_taking = threading.Lock()


@dataclass(frozen=True)
class TakeFrame(LongOperation[CameraFrame]):
    """It brings the settings, so that a mask holds even before the camera has taken it up."""

    source: SourceConfig
    masks: Masks

    def on(self, camera: "Camera") -> CameraFrame:
        from crosscam.ingest.snapshots import read_frame

        if not _taking.acquire(blocking=False):
            raise TooManyRequestsError("another frame is being taken there; try again")
        try:
            pixels = read_frame(self.source, self.masks)
        finally:
            _taking.release()
        height, width = pixels.shape[:2]
        image, now = encode_jpeg(shrink(pixels, _LONGEST_SIDE), quality=85), datetime.now(UTC)
        return CameraFrame(image=image, width=width, height=height, taken=now)
