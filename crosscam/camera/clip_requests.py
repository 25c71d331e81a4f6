"""What the cloud asks of a camera's clips."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from crosscam.camera.requests import LongOperation
from crosscam.client.clip_models import Clip
from crosscam.clips.segments import Segment
from crosscam.search.protocol import Lane

if TYPE_CHECKING:
    from crosscam.camera.camera import Camera


@dataclass(frozen=True)
class ReadClip(LongOperation[Clip]):
    """`start` picks a part of a long visit. Without it, that is the part with the sighting."""

    sighting_id: str
    start: float | None = None
    timeout_s = 60.0

    def on(self, camera: "Camera") -> Clip:
        from crosscam.camera.clip_playing import play

        return play(camera.gallery, self.sighting_id, self.start)


@dataclass(frozen=True)
class AddSegment(LongOperation[bool]):
    segment: Segment
    lane = Lane.INGEST

    def on(self, camera: "Camera") -> bool:
        return camera.clips.add(self.segment)
