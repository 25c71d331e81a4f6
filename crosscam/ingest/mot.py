"""Another tracker's output, in MOTChallenge text, in place of our detector and tracker."""

import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from crosscam.errors import InputError
from crosscam.images import clip_box
from crosscam.ingest.tracking import Seen, crop_qualities
from crosscam.ingest.video import Frame

_FORM = "frame, id, left, top, width, height"


class MotFinder:
    """Reads lines of `frame, id, left, top, width, height[, confidence, ...]`.

    Frames count from 1. A confidence of 0 marks a line to ignore, as in ground-truth files.

    Attributes:
        skipped_boxes: Boxes so far that had no area inside the frame.
        last_frame: The highest frame number in the file.
        reached_frame: The number of the latest frame that was asked about.
    """

    def __init__(self, path: Path) -> None:
        self._rows: dict[int, list[list[float]]] = defaultdict(list)
        self.skipped_boxes = self.reached_frame = 0
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                for number, line in enumerate(file, start=1):
                    if line.strip() and not line.startswith("#"):
                        self._read(line, f"{path}: line {number}")
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        self.last_frame = max(self._rows, default=0)

    def _read(self, line: str, place: str) -> None:
        try:
            values = [float(cell) for cell in re.split(r"[,\s]+", line.strip().rstrip(","))]
        except ValueError:
            values = []
        if len(values) < 6 or not all(map(math.isfinite, values)):
            raise InputError(f"{place} does not start with the numbers {_FORM}")
        frame, track, left, top, width, height, *rest = values
        if frame < 1:
            raise InputError(f"{place}: frames count from 1")
        if track < 0:
            raise InputError(f"{place} has no track id: give a tracker's output, not detections")
        if not rest or rest[0] != 0:
            self._rows[int(frame)].append([track, left, top, left + width, top + height])

    def find(self, frame: Frame) -> list[Seen]:
        self.reached_frame = frame.number
        given = self._rows.get(frame.number, [])
        rows = [row for row in given if clip_box(row[1:], *frame.size)]
        self.skipped_boxes += len(given) - len(rows)
        if not rows:
            return []
        qualities = crop_qualities(np.array(rows)[:, 1:], np.ones(len(rows)), frame)
        return [
            Seen(int(row[0]), tuple(row[1:]), quality)
            for row, quality in zip(rows, qualities, strict=True)
        ]

    def reset(self) -> None:
        """Do nothing: no frame depends on an earlier one."""
