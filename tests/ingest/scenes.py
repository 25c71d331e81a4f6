"""Drawn footage in which coloured blocks walk by, and a detector for them."""

import numpy as np

from benchmarks.ingest_footage import write_video
from crosscam.images import decode_image
from crosscam.ingest.boxes import Detections

RED, GREEN, BLUE = range(3)
PASS_S = 3.0


def picture(time_s, passes, poster=False):
    """`passes` holds (start, colour). A poster is a blue block that is always there."""
    pixels = np.full((128, 192, 3), 100, np.uint8)
    if poster:
        pixels[:60, 170:] = (0, 0, 255)
    for start, colour in passes:
        if start <= time_s < start + PASS_S:
            left = 10 + int((time_s - start) * 36)
            pixels[30:110, left : left + 30] = 255 * np.eye(3)[colour]
    return pixels


def film(path, passes, duration_s, **scene):
    times = np.arange(0, duration_s, 0.1)
    return write_video(path, ((time_s, picture(time_s, passes, **scene)) for time_s in times))


def colour_of(image):
    return int(decode_image(image).mean(axis=(0, 1)).argmax())


def colours_by_track(rows):
    """Return the colours of each track's crops, with the tracks in order of time."""
    tracks = {}
    for row in sorted(rows, key=lambda row: row["time"]):
        tracks.setdefault(row["track"], set()).add(colour_of(row["image"]))
    return list(tracks.values())


class BlockDetector:
    calls, tile = 0, (192, 128)

    def scale_for(self, width, height):
        return 1.5

    def detect(self, pixels):
        self.calls += 1
        boxes = []
        for colour in range(3):
            rows, columns = np.nonzero(pixels[..., colour] > 200)
            if len(rows) > 400:
                boxes.append([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        boxes = np.array(boxes, np.float32).reshape(-1, 4)
        return Detections(boxes, np.full(len(boxes), 0.95, np.float32))
