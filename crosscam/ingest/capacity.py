"""Measure the processor time that one camera's footage takes."""

import time
from dataclasses import dataclass

import numpy as np

from crosscam.backbones import Backbone
from crosscam.images import decode_image
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.recordings import recording_steps
from crosscam.ingest.tracking import Finder
from crosscam.ingest.video import Video
from crosscam.masks import Masks


@dataclass(frozen=True)
class Cost:
    """Seconds of footage, and the seconds of one core that they took.

    Attributes:
        analysis_s: For decoding, detection, tracking, cutting and clips.
    """

    footage_s: float
    crops: int
    analysis_s: float
    embedding_s: float
    clip_bytes: int

    @property
    def streams_per_core(self) -> float:
        return self.footage_s / (self.analysis_s + self.embedding_s)


def measure(
    video: Video,
    finder: Finder,
    config: DetectorConfig,
    masks: Masks,
    backbone: Backbone | None,
    filming: bool = False,
) -> Cost:
    """Do a camera's work on a video until it ends, and store nothing."""
    if backbone:
        backbone.embed([np.zeros((8, 8, 3), np.uint8)])
    footage_s, crops, embedding_s, began = 0.0, 0, 0.0, time.process_time()
    clip_bytes = 0
    for step in recording_steps(
        video, finder, config, camera="sample", start_s=0, masks=masks, filming=filming
    ):
        clip_bytes += sum(len(segment.video) for segment in step.segments)
        footage_s, crops = step.offset_s, crops + len(step.table or ())
        if step.table and backbone:
            before = time.process_time()
            backbone.embed(map(decode_image, step.table["image"].to_pylist()))
            embedding_s += time.process_time() - before
    return Cost(
        footage_s, crops, time.process_time() - began - embedding_s, embedding_s, clip_bytes
    )
