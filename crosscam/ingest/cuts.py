"""Cut an object out of a frame, and rate the crop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from crosscam.images import Pixels, clip_box, crop, resize
from crosscam.ingest.boxes import covered
from crosscam.ingest.frames import Frame
from crosscam.masks import masked_share

#: Stored crops are scaled down to this, which is more than any common backbone takes.
LONGEST_SIDE = 320
_MOST_MASKED = 0.5


@dataclass(frozen=True)
class Cut:
    """A crop, and its place in the footage.

    Attributes:
        box: Left, top, right, bottom.
        colours: Its description, if the tracker made one.
    """

    time_s: float
    offset_s: float
    frame_size: tuple[int, int]
    box: tuple[int, int, int, int]
    quality: float
    pixels: Pixels
    colours: np.ndarray | None = None
    track: str = ""

    def shrunk(self) -> "Cut":
        """Return it at the size at which it is stored."""
        height, width = self.pixels.shape[:2]
        scale = min(LONGEST_SIDE / max(height, width), 1)
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        return replace(self, pixels=resize(self.pixels, *size))


def cut_out(frame: Frame, box: Sequence[float], quality: float, min_height: int) -> Cut | None:
    """Return None for a box that is of no use, too small, or mostly inside a mask."""
    inside = clip_box(box, *frame.size)
    if inside is None or inside[3] - inside[1] < min_height or not quality:
        return None
    if (masked := masked_share(inside, frame.masks, frame.size)) > _MOST_MASKED:
        return None
    time_s, pixels = frame.start_s + frame.offset_s, crop(frame.pixels(), inside).copy()
    return Cut(time_s, frame.offset_s, frame.size, inside, quality * (1 - masked), pixels)


def crop_qualities(boxes: NDArray, scores: NDArray, frame: Frame) -> list[float]:
    """Rate crops: better when confident, large, whole, and clear of other objects."""
    width, height = frame.size
    heights = np.clip(boxes[:, 3], 0, height) - np.clip(boxes[:, 1], 0, height)
    margin = 0.05 * (boxes[:, 2] - boxes[:, 0])
    whole = np.where((boxes[:, 0] > margin) & (boxes[:, 2] < width - margin), 1, 0.5)
    clear = (0.25 + 0.75 * clear_shares(boxes)) ** 2
    return (scores**4 * np.sqrt(np.maximum(heights, 0)) * whole * clear).tolist()


def clear_shares(boxes: NDArray) -> NDArray:
    """Return the part of each box that is left clear by the other that overlaps it most."""
    return 1 - (covered(boxes, boxes) * (1 - np.eye(len(boxes)))).max(axis=1, initial=0)
