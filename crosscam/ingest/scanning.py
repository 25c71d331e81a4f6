"""Show a detector the whole frame, and then closer views of the small things that move in it."""

from collections import deque
from typing import Protocol

import numpy as np
from scipy import ndimage

from crosscam.images import Pixels, resize
from crosscam.ingest.boxes import Detections, centres, covered, heights
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.detectors import Detector
from crosscam.ingest.motion import FEWEST_CELLS, Change

#: Detectors miss objects that are shown to them less tall than this. A closer view gives more.
_CLEAR_HEIGHT = 70
_CLOSE_HEIGHT = 90
_LARGEST_SCALE = 1.5
MOST_CLOSER_VIEWS = 12
#: Leaves and screens move for ever. Views that find nothing new are rationed, and take turns.
_EMPTY_VIEWS_PER_S = 2.0
_EMPTY_VIEWS_AT_ONCE = 4.0
_RETRY_S = 0.5
#: An object is looked for again near where it was seen this many frames ago.
_REMEMBERED_FRAMES = 3
_STIRRING_SHARE = 0.05
#: Detectors repeat an object in shifted boxes. A box that overlaps a stronger one this much is
#: dropped, unless the detector is sure of it, as it is of a second person.
_REPEAT_OVERLAP = 0.5
_SURE_SCORE = 0.9


class Picture(Protocol):
    """A frame, or a photo."""

    @property
    def size(self) -> tuple[int, int]: ...

    def pixels(self, width: int | None = None, height: int | None = None) -> Pixels: ...


class Views:
    """What a detector has found in one picture so far. Every view keeps the picture's shape."""

    def __init__(self, detector: Detector, picture: Picture) -> None:
        self._detector, self._picture = detector, picture
        self._size = np.array(picture.size)
        self.scale = min(detector.scale_for(*picture.size), _LARGEST_SCALE)
        self._closer: list[tuple[np.ndarray, float]] = []
        shown = np.maximum(self._size * self.scale + 1e-6, 1).astype(int)
        found = detector.detect(picture.pixels(*shown.tolist()))
        self.found = _without_repeats(_moved(found, self._size / shown, np.zeros(2)))

    def __len__(self) -> int:
        return len(self._closer)

    @property
    def clear_height(self) -> float:
        """The height from which the view of the whole picture is enough."""
        return _CLEAR_HEIGHT / self.scale

    def height_for_view_of(self, sides: np.ndarray) -> float:
        """Return the height to look for, so that a closer view is at least this wide and high."""
        return float(_CLOSE_HEIGHT * (sides / self._detector.tile).max())

    def showed(self, box: np.ndarray) -> bool:
        """Return whether an object in this box was in some view, whole and large enough."""
        return float(heights(box)) >= self.clear_height or any(
            (heights(box) * scale >= _CLEAR_HEIGHT or scale == _LARGEST_SCALE)
            and covered(box[None], window[None]).item() > 0.99
            for window, scale in self._closer
        )

    def look_closer(self, centre: np.ndarray, height: float) -> np.ndarray:
        """Look for objects of about this height around a point, and return the box looked at."""
        scale = min(_CLOSE_HEIGHT / height, _LARGEST_SCALE)
        sides = np.minimum(np.array(self._detector.tile) / scale, self._size).astype(int)
        corner = np.clip(centre - sides / 2, 0, self._size - sides).astype(int)
        left, top, right, bottom = window = np.r_[corner, corner + sides]
        shown = np.clip(np.round(sides * scale), 1, self._detector.tile).astype(int)
        pixels = resize(self._picture.pixels()[top:bottom, left:right], *shown.tolist())
        found = _moved(self._detector.detect(pixels), sides / shown, corner)
        # What touches a side of the view goes on beyond it, unless the picture ends there too.
        inner = np.r_[corner > 0, corner + sides < self._size]
        cut = (((found.boxes - window) * [1, 1, -1, -1] < 2 / scale) & inner).any(axis=1)
        found = _without_repeats(found[~cut])
        both, is_new = self.found + found, np.arange(-len(self.found.boxes), len(found.boxes)) >= 0
        self.found = both.without(_repeating(both) & (is_new[:, None] != is_new))
        self._closer.append((window, scale))
        return window


class Scanner:
    """Chooses the closer views of each frame of one video."""

    def __init__(self, detector: Detector, config: DetectorConfig) -> None:
        self._detector, self._config = detector, config
        self._recent: deque[np.ndarray] = deque(maxlen=_REMEMBERED_FRAMES)
        self._tried_s: np.ndarray = np.empty((0, 0))
        self._allowance, self._allowed_s, self._guesses = _EMPTY_VIEWS_AT_ONCE, 0.0, 0

    def scan(self, picture: Picture, change: Change, time_s: float) -> Detections:
        views = Views(self._detector, picture)
        if views.scale < _LARGEST_SCALE and views.clear_height > self._config.min_height:
            self._follow(views, change)
            self._explore(views, change, time_s)
        self._recent.appendleft(self._sure(views))
        return views.found

    def _sure(self, views: Views) -> np.ndarray:
        return views.found.boxes[views.found.scores >= self._config.confidence]

    def _follow(self, views: Views, change: Change) -> None:
        """Look again where small objects were lately, if they have moved and are not found yet."""
        for box in np.concatenate([np.empty((0, 4)), *self._recent]):
            if (
                len(views) < MOST_CLOSER_VIEWS
                and not views.showed(box)
                and change.share_of(box) >= _STIRRING_SHARE
                and covered(box[None], self._sure(views)).max(initial=0) < 0.3
            ):
                views.look_closer(centres(box), float(heights(box)))

    def _explore(self, views: Views, change: Change, time_s: float) -> None:
        """Look at movement that no object explains."""
        if self._tried_s.shape != change.cells.shape:
            self._tried_s = np.full(change.cells.shape, -1e9)
        self._allowance += _EMPTY_VIEWS_PER_S * (time_s - self._allowed_s)
        self._allowance, self._allowed_s = min(self._allowance, _EMPTY_VIEWS_AT_ONCE), time_s
        for _ in range(MOST_CLOSER_VIEWS - len(views)):
            known = self._sure(views)
            rest = change.outside(np.concatenate([known, *list(self._recent)[:1]]))
            rest.cells &= time_s - self._tried_s >= _RETRY_S
            target = self._next_target(rest, views.clear_height) if self._allowance >= 1 else None
            if target is None:
                return
            self._tried_s[change.window(views.look_closer(*target))] = time_s
            self._allowance -= len(self._sure(views)) <= len(known)

    def _next_target(self, change: Change, clear_height: float) -> tuple[np.ndarray, float] | None:
        """Return the middle and height of the patch of change that has waited longest."""
        labels, _ = ndimage.label(ndimage.maximum_filter(change.cells, 3))
        labels *= change.cells
        patches = []
        for label, place in enumerate(ndimage.find_objects(labels), start=1):
            height = (place[0].stop - place[0].start) / change.scale[1]
            if height >= self._config.min_height / 2:
                own = labels[place] == label
                if (size := int(own.sum())) >= FEWEST_CELLS:
                    patches.append((np.median(self._tried_s[place][own]), -size, label, height))
        if not patches:
            return None
        *_, label, height = min(patches)
        cells = np.argwhere(labels == label)[:, ::-1] + 0.5
        if height < clear_height:
            middle = (cells.min(axis=0) + cells.max(axis=0)) / 2
            return middle / change.scale[:2], max(height, self._config.min_height)
        # The whole view would have found one object this tall, so it may be a crowd of small ones.
        guesses = np.geomspace(0.8 * clear_height, self._config.min_height, 3)
        self._guesses += 1
        return cells[len(cells) // 2] / change.scale[:2], guesses[self._guesses % len(guesses)]


def _moved(found: Detections, scales: np.ndarray, corner: np.ndarray) -> Detections:
    boxes = found.boxes * np.tile(scales, 2) + np.tile(corner, 2)
    return Detections(boxes.astype(np.float32), found.scores)


def _repeating(found: Detections) -> np.ndarray:
    shares = covered(found.boxes, found.boxes)
    return np.maximum(shares, shares.T) > _REPEAT_OVERLAP


def _without_repeats(found: Detections) -> Detections:
    return found.without(_repeating(found) & (found.scores < _SURE_SCORE)[:, None])
