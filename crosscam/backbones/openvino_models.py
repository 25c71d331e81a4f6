"""Backbones that run through OpenVINO: Intel's models, and any ONNX file."""

import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosscam.backbones import runtime, zoo
from crosscam.backbones.base import Backbone, file_hash, fingerprint_of
from crosscam.backbones.config import Preprocessing
from crosscam.ingest.images import Pixels, resize


class _OpenVinoBackbone(Backbone):
    """Keeps every core busy with one crop each, which is faster on a CPU than batches."""

    preprocessing: Preprocessing

    def _read(self) -> Any:
        return runtime.read_model(self.files()[0], self.preprocessing)

    @cached_property
    def _queue(self) -> Any:
        compiled = runtime.compile_model(self._read(), "THROUGHPUT")
        # Spare requests wait in line, so that no core idles while Python prepares the next crop.
        requests = 2 * compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        queue = runtime.import_openvino().AsyncInferQueue(compiled, requests)
        queue.set_callback(_keep_output)
        return queue

    def _run(self, images: Iterable[Pixels]) -> list[NDArray]:
        outputs: list[Any] = []
        queue, size = self._queue, self.preprocessing
        try:
            for position, image in enumerate(images):
                outputs.append(None)
                queue.start_async(resize(image, size.width, size.height)[None], (outputs, position))
        finally:
            queue.wait_all()
        return outputs


def _keep_output(request: Any, place: tuple[list[Any], int]) -> None:
    outputs, position = place
    outputs[position] = np.array(request.get_output_tensor(0).data)


class IntelBackbone(_OpenVinoBackbone):
    """A model of Intel's zoo, read from `folder` or else downloaded by pinned hash."""

    def __init__(self, name: str, folder: Path | None) -> None:
        super().__init__()
        self._model, self._folder = zoo.MODELS[name], folder
        self.preprocessing = self._model.preprocessing
        self.fingerprint = fingerprint_of(name, self._model.hashes.values(), self.preprocessing)

    @property
    def dimension(self) -> int:
        return self._model.dimension

    def files(self) -> list[Path]:
        return zoo.model_files(self._model, self._folder)


class OnnxBackbone(_OpenVinoBackbone):
    """An ONNX file with one image as its input and the embedding as its first output."""

    def __init__(self, path: Path, preprocessing: Preprocessing) -> None:
        super().__init__()
        self._path, self.preprocessing = path, preprocessing
        self.fingerprint = fingerprint_of("onnx", map(file_hash, self.files()), preprocessing)

    @cached_property
    def dimension(self) -> int:
        return math.prod(self._read().output(0).shape)

    def files(self) -> list[Path]:
        """Include the weights that torch's exporter writes beside the graph."""
        weights = self._path.with_name(f"{self._path.name}.data")
        return [self._path, weights] if weights.exists() else [self._path]
