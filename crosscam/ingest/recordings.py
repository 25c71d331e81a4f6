"""Turn one recording into sightings, in steps from which an interrupted run can resume."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from crosscam.clips.segments import Segment
from crosscam.errors import InputError
from crosscam.ingest.choosing import CropChooser, crops_table
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.cuts import Cut
from crosscam.ingest.filming import Filmer, with_stills
from crosscam.ingest.mot import MotFinder
from crosscam.ingest.tracking import Finder
from crosscam.ingest.video import CutShortError, Video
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
        segments: The video that became complete. It is stored before the sightings.
        checkpoint: Once both are stored, a later run may resume after `offset_s`.
    """

    offset_s: float
    table: pa.Table | None
    checkpoint: bool
    segments: list[Segment]


def recording_steps(
    video: Video,
    finder: Finder,
    config: DetectorConfig,
    *,
    camera: str,
    start_s: float,
    masks: Masks = (),
    resume_after_s: float | None = None,
    filming: bool = False,
) -> Iterator[Step]:
    """Yield a step for each frame that is analysed.

    All state is dropped at a checkpoint, so a resumed run yields exactly the sightings that an
    unbroken one would.
    """
    source = printable(Path(video.name).name)
    chooser = CropChooser(config)
    filmer = Filmer(config, chooser.name_of)
    finder.reset()
    per_s = None if isinstance(finder, MotFinder) else config.frames_per_s
    frames = with_stills(video.frames(start_s, masks, doze=per_s is not None), per_s, filming)
    offset_s = checkpoint_s = resume_after_s or 0.0

    def step(crops: list[Cut], segments: list[Segment], ending: bool, checkpoint: bool) -> Step:
        if ending:
            last = finder.finish()
            crops += chooser.finish(last)
            segments += filmer.finish(last)
        table = crops_table(crops, camera, source) if crops else None
        return Step(offset_s, table, checkpoint, segments)

    frame = None
    try:
        for frame, stills in frames:
            if resume_after_s is not None and frame.offset_s <= resume_after_s:
                continue
            offset_s = frame.offset_s
            seen = finder.find(frame)
            crops = chooser.add(frame, seen)
            segments = filmer.add(frame, stills, finder.detected, seen)
            due = offset_s - checkpoint_s >= (CHECKPOINT_S if chooser.idle else FORCED_CHECKPOINT_S)
            done = step(crops, segments, ending=due, checkpoint=due)
            if due:
                finder.reset()
                checkpoint_s = offset_s
            yield done
    except CutShortError:
        yield step([], [], ending=True, checkpoint=False)
        raise
    if frame is None:
        raise InputError(f"{video.name}: no frame of it can be decoded")
    yield step([], [], ending=True, checkpoint=False)
