"""Find objects in a frame: Intel's pedestrian detector, or a YOLOX file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crosscam.backbones import runtime, zoo
from crosscam.backbones.config import Preprocessing
from crosscam.errors import InputError
from crosscam.ingest.config import COCO_CLASSES, DetectorConfig
from crosscam.ingest.video import Frame, require

#: Weaker detections than `confidence` asks for can still carry a track through a hard moment.
WEAKEST_SCORE = 0.45
_INTEL_MODEL = zoo.MODELS["pedestrian-detection-adas-0002"]
_YOLOX_STRIDES = (8, 16, 32)
_YOLOX_PADDING = 114
_MAX_OVERLAP = 0.45


@dataclass(frozen=True)
class Detections:
    """`boxes` is (n, 4): left, top, right, bottom in the frame's pixels. `scores` is (n,)."""

    boxes: NDArray[np.float32]
    scores: NDArray[np.float32]


class Detector(ABC):
    """A compiled model, for use by one thread."""

    def __init__(self, path: Path, preprocessing: Preprocessing, config: DetectorConfig) -> None:
        self._width, self._height = preprocessing.width, preprocessing.height
        self._weakest = min(WEAKEST_SCORE, config.confidence)
        self._model = runtime.compile_model(runtime.read_model(path, preprocessing), "LATENCY")

    @abstractmethod
    def detect(self, frame: Frame) -> Detections:
        """Return the objects in a frame."""


class IntelDetector(Detector):
    """The frame is stretched to the model's size."""

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__(detector_files(config)[0], _INTEL_MODEL.preprocessing, config)

    def detect(self, frame: Frame) -> Detections:
        rows = self._model(frame.pixels(self._width, self._height)[None])[0].reshape(-1, 7)
        # The list ends at the first row whose image number is -1.
        rows = rows[np.logical_and.accumulate(rows[:, 0] >= 0)]
        rows = rows[rows[:, 2] >= self._weakest]
        return Detections(rows[:, 3:] * np.array(frame.size * 2, np.float32), rows[:, 2])


class YoloxDetector(Detector):
    """An export with undecoded outputs, YOLOX's default. The frame is scaled, then padded."""

    def __init__(self, config: DetectorConfig) -> None:
        (path,) = detector_files(config)
        height, width = runtime.input_size(path) or (640, 640)
        super().__init__(path, Preprocessing.raw(height, width, "bgr"), config)
        cells = [
            (column, row, stride)
            for stride in _YOLOX_STRIDES
            for row in range(height // stride)
            for column in range(width // stride)
        ]
        self._cells = np.array(cells, np.float32)
        self._columns = [5 + int(COCO_CLASSES.get(str(name), name)) for name in config.classes]
        shape = list(self._model.output(0).partial_shape.get_max_shape())
        if len(shape) != 3 or shape[1] != len(cells):
            raise InputError(f"{path} is not a YOLOX detector: its output is {shape}")
        if max(self._columns) >= shape[2]:
            raise InputError(f"{path} has only {shape[2] - 5} classes")

    def detect(self, frame: Frame) -> Detections:
        scale = min(self._width / frame.size[0], self._height / frame.size[1])
        width, height = (max(int(side * scale), 1) for side in frame.size)
        canvas = np.full((1, self._height, self._width, 3), _YOLOX_PADDING, np.uint8)
        canvas[0, :height, :width] = frame.pixels(width, height)
        output = self._model(canvas)[0][0]
        scores = output[:, 4] * output[:, self._columns].max(axis=1)
        likely = scores >= self._weakest
        rows, cells, scores = output[likely], self._cells[likely], scores[likely]
        centres = (rows[:, :2] + cells[:, :2]) * cells[:, 2:]
        halves = np.exp(rows[:, 2:4]) * cells[:, 2:] / 2
        boxes = np.hstack([centres - halves, centres + halves]) / np.float32(scale)
        found = require("supervision").Detections(xyxy=boxes, confidence=scores)
        kept = found.with_nms(_MAX_OVERLAP, class_agnostic=True)
        return Detections(kept.xyxy, kept.confidence)


def detector_files(config: DetectorConfig) -> list[Path]:
    """Return the detector's files, after fetching and verifying them where that applies."""
    if config.path is None:
        return zoo.model_files(_INTEL_MODEL, config.folder)
    if not config.path.is_file():
        raise InputError(f"{config.path}: no such file")
    return [config.path]


def load_detector(config: DetectorConfig) -> Detector:
    """Fetch and compile the detector."""
    return IntelDetector(config) if config.kind == "intel" else YoloxDetector(config)
