"""Find objects in a picture: Intel's pedestrian detector, or a YOLOX file."""

import math
from abc import ABC, abstractmethod
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from crosscam.backbones import runtime, zoo
from crosscam.backbones.config import Preprocessing
from crosscam.errors import InputError
from crosscam.images import Pixels
from crosscam.ingest.boxes import Detections, overlaps
from crosscam.ingest.config import COCO_CLASSES, DetectorConfig

#: Weaker detections than `confidence` asks for can still carry a track through a hard moment.
WEAKEST_SCORE = 0.45
_INTEL_MODEL = zoo.PEDESTRIAN_DETECTOR
#: The pixels of a whole frame that it is shown, and the height of the tallest person that it finds.
_INTEL_AREA, _INTEL_TALLEST = 512 * 288, 384
_INTEL_STRIDE = 16
_INTEL_SHORTEST_SIDE = 128
_YOLOX_STRIDES = (8, 16, 32)
_PADDING = 114
_MAX_OVERLAP = 0.45


class Detector(ABC):
    """A compiled model, for use by one thread."""

    #: The width and height of the picture that it takes for a closer look at part of a frame.
    tile: tuple[int, int]

    @abstractmethod
    def scale_for(self, width: int, height: int) -> float:
        """Return the largest scale at which it takes a whole frame of this size."""

    @abstractmethod
    def detect(self, pixels: Pixels) -> Detections:
        """Return the objects in a tile, or in a frame that is scaled to fit."""


class IntelDetector(Detector):
    """The model is convolutional, so it is compiled for each shape that it is shown."""

    tile = (256, 224)

    def __init__(self, config: DetectorConfig) -> None:
        self._weakest = min(WEAKEST_SCORE, config.confidence)
        self._model = runtime.read_model(detector_files(config)[0], _INTEL_MODEL.preprocessing)
        self._compiled = lru_cache(maxsize=4)(self._compile)
        self._compiled(*self.tile)

    def scale_for(self, width: int, height: int) -> float:
        return min(math.sqrt(_INTEL_AREA / (width * height)), _INTEL_TALLEST / height)

    def detect(self, pixels: Pixels) -> Detections:
        height, width = (
            max(math.ceil(side / _INTEL_STRIDE) * _INTEL_STRIDE, _INTEL_SHORTEST_SIDE)
            for side in pixels.shape[:2]
        )
        rows = self._compiled(width, height)(_padded(pixels, width, height))[0].reshape(-1, 7)
        # The list ends at the first row whose image number is -1.
        rows = rows[np.logical_and.accumulate(rows[:, 0] >= 0)]
        rows = rows[rows[:, 2] >= self._weakest]
        return Detections(rows[:, 3:] * np.array([width, height] * 2, np.float32), rows[:, 2])

    def _compile(self, width: int, height: int) -> Any:
        self._model.reshape([1, height, width, 3])
        return runtime.compile_model(self._model, "LATENCY")


class YoloxDetector(Detector):
    """An export of YOLOX, with its outputs decoded or not."""

    def __init__(self, config: DetectorConfig) -> None:
        (path,) = detector_files(config)
        height, width = runtime.input_size(path) or (640, 640)
        self.tile, self._weakest = (width, height), min(WEAKEST_SCORE, config.confidence)
        model = runtime.read_model(path, Preprocessing.raw(height, width, "bgr"))
        self._model = runtime.compile_model(model, "LATENCY")
        cells = [
            (column, row, stride)
            for stride in _YOLOX_STRIDES
            for row in range(height // stride)
            for column in range(width // stride)
        ]
        self._cells = np.array(cells, np.float32)
        self._columns = [5 + int(COCO_CLASSES.get(str(name), name)) for name in config.classes]
        blank = self._model(_padded(np.empty((0, 0, 3), np.uint8), width, height))[0]
        if blank.ndim != 3 or blank.shape[1] != len(cells):
            raise InputError(f"{path} is not a YOLOX detector: its output is {list(blank.shape)}")
        if max(self._columns) >= blank.shape[2]:
            raise InputError(f"{path} has only {blank.shape[2] - 5} classes")
        # A decoded centre lies near its cell, in pixels. An undecoded one is a small offset.
        self._decoded = bool(np.median(blank[0, :, 0]) > width / 4)

    def scale_for(self, width: int, height: int) -> float:
        return min(self.tile[0] / width, self.tile[1] / height)

    def detect(self, pixels: Pixels) -> Detections:
        output = self._model(_padded(pixels, *self.tile))[0][0]
        scores = output[:, 4] * output[:, self._columns].max(axis=1)
        likely = scores >= self._weakest
        middles, sizes, cells = output[likely, :2], output[likely, 2:4], self._cells[likely]
        if not self._decoded:
            middles, sizes = (middles + cells[:, :2]) * cells[:, 2:], np.exp(sizes) * cells[:, 2:]
        found = Detections(np.hstack([middles - sizes / 2, middles + sizes / 2]), scores[likely])
        return found.without(overlaps(found.boxes, found.boxes) > _MAX_OVERLAP)


def detector_files(config: DetectorConfig) -> list[Path]:
    """Return the detector's files, after fetching and verifying them where that applies."""
    if config.path is None:
        return zoo.model_files(_INTEL_MODEL, config.folder)
    if not config.path.is_file():
        raise InputError(f"{config.path}: no such file")
    return [config.path]


def load_detector(config: DetectorConfig) -> Detector:
    """Fetch and load the detector."""
    return IntelDetector(config) if config.kind == "intel" else YoloxDetector(config)


def _padded(pixels: Pixels, width: int, height: int) -> Pixels:
    canvas = np.full((1, height, width, 3), _PADDING, np.uint8)
    canvas[0, : pixels.shape[0], : pixels.shape[1]] = pixels
    return canvas
