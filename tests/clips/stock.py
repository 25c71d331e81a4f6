"""Put a generated visit, with its video and boxes, at a camera of a `LocalSite` that keeps clips.

    visit = store_visit(site, "door", start_s=1_780_000_000)
    clip = site.admin.clip("door", visit.ids[0])

The subject is a red block that walks to the right, and the companion a blue one that walks left.
"""

import io
from dataclasses import dataclass

import av
import numpy as np
import pyarrow as pa

from crosscam.clips.segments import MARGIN_S
from crosscam.images import encode_jpeg
from crosscam.ingest.encoding import SegmentEncoder

RED, BLUE = (220, 30, 30), (30, 30, 220)


@dataclass
class Visit:
    camera: str
    start_s: float
    seconds: float
    size: tuple[int, int]
    ids: list[str]

    def subject(self, time_s):
        """Return the true box at a time of the camera's clock, or None."""
        return self._box(time_s, lambda part: part, 0.08)

    def companion(self, time_s):
        return self._box(time_s, lambda part: 1 - part, 0.54)

    def picture(self, time_s):
        """The blocks are striped, so that a blur shows."""
        pixels = np.full((self.size[1], self.size[0], 3), 110, np.uint8)
        for box, colour in ((self.subject(time_s), RED), (self.companion(time_s), BLUE)):
            if box:
                block = pixels[box[1] : box[3], box[0] : box[2]]
                block[:] = colour
                block[np.arange(len(block)) % 12 < 3] = 255
        return pixels

    def _box(self, time_s, along, top):
        part, (width, height) = (time_s - self.start_s) / self.seconds, self.size
        if not -1e-6 <= part <= 1 + 1e-6:
            return None
        left = (0.05 + 0.75 * along(part)) * width
        return tuple(map(round, (left, top * height, left + 0.1 * width, (top + 0.38) * height)))


def store_visit(site, camera, start_s, seconds=4, size=(320, 180), video=True):
    """Store three sightings of the subject, and the video. Return the `Visit`."""
    track = f"{round(start_s * 1000)}-0"
    visit = Visit(camera, start_s, seconds, size, [f"{track}-{number}" for number in range(3)])
    times = [start_s + round(part * seconds, 1) for part in (0.25, 0.5, 0.75)]
    boxes = [visit.subject(time_s) for time_s in times]
    crops = [visit.picture(t)[b[1] : b[3], b[0] : b[2]] for t, b in zip(times, boxes, strict=True)]
    table = {
        "id": visit.ids,
        "time": times,
        "image": [encode_jpeg(crop) for crop in crops],
        "track": [track] * 3,
        "box": boxes,
    }
    assert site.admin.add_sightings(camera, pa.table(table)).stored == 3
    for segment in segments_of(visit, track) if video else ():
        site.admin.add_segment(camera, segment)
    return visit


def segments_of(visit, track):
    segments, encoder = [], SegmentEncoder()
    for step in range(round(10 * (visit.seconds + 2 * MARGIN_S)) + 1):
        time_s = visit.start_s - MARGIN_S + step / 10
        picture = av.VideoFrame.from_ndarray(visit.picture(time_s)).reformat(format="yuv420p")
        boxes = [(track, visit.subject(time_s)), (None, visit.companion(time_s))]
        segments += encoder.add(time_s, picture, [track], [each for each in boxes if each[1]])
    return segments + encoder.finish()


def decoded(video, **options):
    """Return each frame of a video as its time and its RGB pixels."""
    with av.open(io.BytesIO(video), **options) as file:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in file.decode(video=0)]
