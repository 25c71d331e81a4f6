"""Turn one recording into sightings, in steps from which an interrupted run can resume."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from crosscam.errors import InputError
from crosscam.ingest.choosing import CropChooser, crops_table
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.cuts import Cut
from crosscam.ingest.mot import MotFinder
from crosscam.ingest.tracking import Finder
from crosscam.ingest.video import CutShortError, Video, sampled
from crosscam.masks import Masks
from crosscam.records.columns import printable

#: A checkpoint comes at the first quiet moment after this long, and in any case after the second.
CHECKPOINT_S = 20.0
FORCED_CHECKPOINT_S = 300.0


@dataclass(frozen=True)
class Step:
    """The work up to a frame.

    Attributes:
        table: The sightings that became final, if any.
        checkpoint: Once `table` is stored, a later run may resume after `offset_s`.
    """

    offset_s: float
    table: pa.Table | None
    checkpoint: bool


def recording_steps(
    video: Video,
    finder: Finder,
    config: DetectorConfig,
    *,
    camera: str,
    start_s: float,
    masks: Masks = (),
    resume_after_s: float | None = None,
) -> Iterator[Step]:
    """Yield a step for each frame that is analysed.

    All state is dropped at a checkpoint, so a resumed run yields exactly the sightings that an
    unbroken one would.
    """
    source = printable(Path(video.name).name)
    chooser = CropChooser(config)
    finder.reset()
    if isinstance(finder, MotFinder):
        frames = video.frames(start_s, masks)
    else:
        frames = sampled(video.frames(start_s, masks, doze=True), config.frames_per_s)
    offset_s = checkpoint_s = resume_after_s or 0.0

    def step(crops: list[Cut], checkpoint: bool) -> Step:
        return Step(offset_s, crops_table(crops, camera, source) if crops else None, checkpoint)

    frame = None
    try:
        for frame in frames:
            if resume_after_s is not None and frame.offset_s <= resume_after_s:
                continue
            offset_s = frame.offset_s
            crops = chooser.add(frame, finder.find(frame))
            due = offset_s - checkpoint_s >= (CHECKPOINT_S if chooser.idle else FORCED_CHECKPOINT_S)
            if due:
                crops += chooser.finish(finder.finish())
                finder.reset()
                checkpoint_s = offset_s
            yield step(crops, due)
    except CutShortError:
        yield step(chooser.finish(finder.finish()), False)
        raise
    if frame is None:
        raise InputError(f"{video.name}: no frame of it can be decoded")
    yield step(chooser.finish(finder.finish()), False)
