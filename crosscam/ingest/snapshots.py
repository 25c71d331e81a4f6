"""Single pictures: one frame of a stream, and the objects in a photo."""

import threading
import time
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from crosscam.errors import InputError
from crosscam.images import Pixels, resize
from crosscam.ingest.boxes import Detections
from crosscam.ingest.config import DetectorConfig, SourceConfig
from crosscam.ingest.detectors import Detector, load_detector
from crosscam.ingest.scanning import Views
from crosscam.ingest.video import Video
from crosscam.masks import Masks

#: A photo shows no movement to guide the closer views, so they cover it: this many each way.
_VIEWS_ACROSS = 4

_detecting = threading.Lock()


@dataclass(frozen=True)
class _Photo:
    whole: Pixels

    @property
    def size(self) -> tuple[int, int]:
        return self.whole.shape[1], self.whole.shape[0]

    def pixels(self, width: int | None = None, height: int | None = None) -> Pixels:
        return resize(self.whole, width, height) if width and height else self.whole


def read_frame(source: SourceConfig, masks: Masks) -> Pixels:
    """Connect to a stream, and return its next frame with the masks filled grey."""
    if source.folder:
        raise InputError("a watched folder has no live picture")
    with Video.open_stream(source) as video:
        video.deadline = time.monotonic() + source.timeout_s
        for frame in video.frames(masks=masks):
            return frame.pixels()
    raise InputError(f"{source.label}: the stream gave no picture")


def find_boxes(pixels: Pixels, config: DetectorConfig) -> Detections:
    """Return the objects in a photo, best first, with their boxes inside it."""
    photo = _Photo(pixels)
    with _detecting:
        views = Views(_detector(config), photo)
        if views.clear_height > config.min_height:
            places = (np.arange(_VIEWS_ACROSS) + 0.5) / _VIEWS_ACROSS
            height = views.height_for_view_of(1.6 * np.array(photo.size) / _VIEWS_ACROSS)
            for place in product(places, places):
                views.look_closer(np.array(place) * photo.size, height)
    found = views.found[views.found.scores >= config.confidence]
    boxes = np.clip(found.boxes, 0, photo.size * 2).astype(np.float32)
    return Detections(boxes, found.scores)[(boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 1]


@lru_cache(maxsize=2)
def _detector(config: DetectorConfig) -> Detector:
    return load_detector(config)
