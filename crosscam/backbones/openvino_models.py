"""Backbones that run through OpenVINO: Intel's models, and any ONNX file."""

import math
import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosscam.backbones import runtime, zoo
from crosscam.backbones.base import Backbone, file_hash, fingerprint_of
from crosscam.backbones.config import Preprocessing
from crosscam.ingest.images import Pixels, resize


class _Workers:
    """Keeps every core busy with one crop each, which is faster on a CPU than batches.

    Callers take turns crop by crop, so a query's photo never waits for a whole batch.
    """

    def __init__(self, model: Any, preprocessing: Preprocessing) -> None:
        compiled = runtime.compile_model(model, "THROUGHPUT")
        # Spare requests wait in line, so that no core idles while Python prepares the next crop.
        self._count = 2 * compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._size = preprocessing.width, preprocessing.height
        self._pool = ThreadPoolExecutor(self._count, "backbone")
        self._requests: SimpleQueue[Any] = SimpleQueue()
        for _ in range(self._count):
            self._requests.put(compiled.create_infer_request())

    def run(self, images: Iterable[Pixels]) -> list[NDArray]:
        outputs: list[NDArray] = []
        pending: deque[Future[NDArray]] = deque()
        for image in images:
            pending.append(self._pool.submit(self._infer, image))
            if len(pending) > 2 * self._count:
                outputs.append(pending.popleft().result())
        return outputs + [future.result() for future in pending]

    def _infer(self, image: Pixels) -> NDArray:
        request = self._requests.get()
        try:
            request.get_input_tensor().data[0] = resize(image, *self._size)
            request.start_async()
            request.wait()
            return np.array(request.get_output_tensor(0).data)
        finally:
            self._requests.put(request)


class _OpenVinoBackbone(Backbone):
    preprocessing: Preprocessing

    def __init__(self) -> None:
        self._loading = threading.Lock()
        self._workers: _Workers | None = None

    def _read(self) -> Any:
        return runtime.read_model(self.files()[0], self.preprocessing)

    def _run(self, images: Iterable[Pixels]) -> list[NDArray]:
        with self._loading:
            if self._workers is None:
                self._workers = _Workers(self._read(), self.preprocessing)
        return self._workers.run(images)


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
