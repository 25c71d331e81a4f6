"""Another tracker's output, in MOTChallenge text, in place of our detector and tracker."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from crosscam.errors import InputError
from crosscam.images import clip_box
from crosscam.ingest.cuts import crop_qualities
from crosscam.ingest.frames import Frame
from crosscam.ingest.mot_text import Tracks, read_tracks
from crosscam.ingest.tracking import Seen


class MotFinder:
    """Gives the boxes of a file of tracks, which are in the pixels that the video stores.

    Attributes:
        skipped_boxes: Boxes so far that had no frame, or no area inside it.
        last_frame: The highest frame number in the file.
        reached_frame: The number of the latest frame that was asked about.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._tracks = path, read_tracks(path)
        self._rows: dict[int, list[list[float]]] = defaultdict(list)
        tracks = self._tracks
        for frame, track, box in zip(tracks.frames, tracks.ids, tracks.boxes, strict=True):
            self._rows[int(frame)].append([track, *box.tolist()])
        self.skipped_boxes, self.reached_frame = len(self._rows.get(0, ())), 0
        self.last_frame = max(self._rows)
        self.detected: list[tuple[float, ...]] | None = None

    def find(self, frame: Frame) -> list[Seen]:
        if not self.reached_frame and _seem_to_be_corners(self._tracks, *frame.stored_size):
            raise InputError(
                f"{self._path}: its boxes seem to give corners, not sizes: say which with a first "
                "line of frame,id,left,top,right,bottom or frame,id,left,top,width,height"
            )
        self.reached_frame = frame.number
        stretch = [1, *np.divide(frame.size, frame.stored_size).tolist() * 2]
        given = [np.multiply(row, stretch).tolist() for row in self._rows.get(frame.number, [])]
        rows = [row for row in given if clip_box(row[1:], *frame.size)]
        self.skipped_boxes += len(given) - len(rows)
        self.detected = boxes = [tuple(row[1:]) for row in rows]
        if not rows:
            return []
        qualities = crop_qualities(np.array(rows)[:, 1:], np.ones(len(rows)), frame)
        return [
            Seen(int(row[0]), box, quality, path=((frame.offset_s, box),))
            for row, box, quality in zip(rows, boxes, qualities, strict=True)
        ]

    def finish(self) -> list[Seen]:
        return []

    def reset(self) -> None:
        """Do nothing: no frame depends on an earlier one."""


def _seem_to_be_corners(tracks: Tracks, width: int, height: int) -> bool:
    """Return whether what was read as sizes fits the frame, or the motion, better as corners."""
    starts, ends = tracks.boxes[:, :2], tracks.boxes[:, 2:]
    sizes, frame = ends - starts, np.array([width, height])
    if tracks.form_stated or (sizes <= starts).any() or (sizes > 1.2 * frame).any():
        return False
    overflowing = (ends > 1.05 * frame).any(axis=1).mean() >= 0.5
    grows_as_it_moves = sizes[:, 0].std() > max(5, 2 * (sizes - starts)[:, 0].std())
    return bool(overflowing or grows_as_it_moves)
