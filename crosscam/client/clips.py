"""The client's calls for clips."""

from datetime import datetime

from crosscam.client.clip_models import Clip, SegmentReply
from crosscam.client.transport import Transport, segment
from crosscam.clips.segments import Segment


class ClipCalls(Transport):
    """Play a visit's clip, and send a camera video that was cut elsewhere."""

    def clip(self, camera: str, sighting_id: str, *, start: datetime | None = None) -> Clip:
        """Return the video of a sighting's visit, or raise `NotFoundError` with the reason.

        A long visit has parts: give a clip's `earlier` or `later` as `start` for the next.
        """
        params = {"id": sighting_id, "start": start and start.isoformat()}
        return self.call(Clip, "GET", f"/v1/cameras/{segment(camera)}/clip", params=params)

    def add_segment(self, camera: str, video: Segment) -> SegmentReply:
        """Store a few seconds of video at a camera. Sending them again changes nothing."""
        path = f"/v1/cameras/{segment(camera)}/segments"
        return self.call(SegmentReply, "POST", path, video, repeatable=True)
