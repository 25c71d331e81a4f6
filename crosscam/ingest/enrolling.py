"""Make a recording known to its camera before it is analysed, and tell it when that is done."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from crosscam.clips.segments import Segment
from crosscam.errors import InputError, UnavailableError
from crosscam.images import crop, resize
from crosscam.ingest.starts import Start
from crosscam.ingest.video import Video
from crosscam.records.columns import printable
from crosscam.records.recordings import (
    THUMBNAIL_SIZE,
    Ending,
    NewRecording,
    Recording,
    RecordingBook,
    Spot,
)

_SAME_FRAME_S = 1e-3
#: How long a track may go on after its last crop.
_TAIL_S = 3.0


@dataclass(frozen=True)
class Enrolled:
    """A file as its camera knows it.

    Attributes:
        sightings: How many are stored, if it is finished.
        replaces_start_s: The start of the copy that `finish` deletes, if there is one.
    """

    book: RecordingBook
    sha256: str
    recording: Recording
    sightings: int
    replaces_start_s: float | None

    def resume_after_s(self, checkpoint_s: float | None) -> float | None:
        """Return the offset to go on from, given the last that this machine noted."""
        reached_s = None if self.recording.finished else self.recording.reached_s
        # Only 0.1.0 leaves one that has come this far and is not known to be finished.
        return checkpoint_s if reached_s is None else max(checkpoint_s or 0, reached_s + _TAIL_S)

    def label(self, table: pa.Table) -> pa.Table:
        """Return sightings of the file as those of the recording, which may have another name."""
        labels = {
            "source": pa.repeat(self.recording.name, len(table)),
            "track": pc.binary_join_element_wise(table["track"], self.recording.track_suffix, ""),
        }
        return pa.table({name: labels.get(name, table[name]) for name in table.column_names})

    def label_video(self, segments: Sequence[Segment]) -> list[Segment]:
        """The same for its video, which names the sightings' tracks."""
        return [segment.renamed(self.recording.track_suffix) for segment in segments]

    def finish(self, reached_s: float) -> None:
        """Say that every sighting is stored."""
        self.book.finish(
            Ending(
                sha256=self.sha256,
                generation=self.recording.generation,
                reached_s=reached_s,
                replace=self.replaces_start_s is not None,
            )
        )


def enrol(
    book: RecordingBook,
    video: Video,
    start: Start,
    frame_rate: float | None,
    *,
    replace: bool = False,
    again: bool = False,
) -> Enrolled:
    """Enrol an open file, or raise `ConflictError` if the camera has it with another start."""
    path = Path(video.name)
    try:
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    new = NewRecording(
        sha256=sha256,
        name=printable(path.name),
        start_s=start.time_s,
        origin=start.origin,
        length_s=min(max(video.duration_s or 0, 0), 1e9) or None,
        replace=replace,
        again=again,
    )
    reply = book.enrol(new)
    if reply.spots:
        shown = _show(path, frame_rate, reply.spots)
        reply = book.enrol(new.model_copy(update={"spots": shown}))
    if reply.recording is None:
        raise UnavailableError("the camera did not take the recording; try again")
    return Enrolled(book, sha256, reply.recording, reply.sightings, reply.replaces_start_s)


def _show(path: Path, frame_rate: float | None, spots: Sequence[Spot]) -> tuple[Spot, ...]:
    """Return each spot that the file has, with its thumbnail."""
    waiting, shown = sorted(spots, key=lambda spot: -spot.offset_s), []
    with Video.open_file(path, frame_rate) as video, suppress(InputError):
        for frame in video.frames():
            while waiting and waiting[-1].offset_s < frame.offset_s + _SAME_FRAME_S:
                spot = waiting.pop()
                with suppress(InputError):
                    # 0.1.0 cut its boxes from the pixels that the file stores.
                    pixels = resize(
                        crop(frame.pixels(*frame.stored_size), spot.box), *THUMBNAIL_SIZE
                    )
                    shown.append(spot.model_copy(update={"thumbnail": pixels.tobytes().hex()}))
            if not waiting:
                break
    return tuple(shown)
