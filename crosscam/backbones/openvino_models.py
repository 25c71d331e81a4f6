"""Backbones that run through OpenVINO: Intel's models, and any ONNX file."""

import math
import threading
from collections import deque
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import unit
from crosscam.backbones import runtime, zoo
from crosscam.backbones.base import Backbone, file_hash, fingerprint_of
from crosscam.backbones.config import Preprocessing
from crosscam.errors import InputError
from crosscam.images import Pixels, resize

#: On this many test patterns, rounding must stay under this share of their embeddings' spread.
#: Intel's 0277 and 0287, and OSNet x0.25, have about 0.06.
_PATTERNS = 8
_MOST_ROUNDING = 0.15
#: A model that scales or shifts its input by more than this does not expect it normalised.
_MOST_RESCALING = 3


class _Workers:
    """Keeps every core busy with one crop each, while the caller prepares the next.

    Each caller has only a few crops in line, so a query's photo never waits for a whole batch.
    """

    def __init__(
        self, model: Any, preprocessing: Preprocessing, precision: runtime.Precision
    ) -> None:
        self._compiled = runtime.compile_model(model, "THROUGHPUT", precision)
        self._depth = 3 * self._compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._size = preprocessing.width, preprocessing.height
        #: Making a request costs about as much as a small model's run, so idle ones are kept.
        self._idle: deque[Any] = deque()

    def run(self, images: Iterable[Pixels]) -> list[NDArray]:
        outputs: list[NDArray] = []
        running: deque[Any] = deque()

        def finish_oldest() -> None:
            request = running.popleft()
            request.wait()
            outputs.append(np.array(request.get_output_tensor(0).data))
            self._idle.append(request)

        for image in images:
            pixels = resize(image, *self._size)
            if len(running) == self._depth:
                finish_oldest()
            request = self._request()
            request.get_input_tensor().data[0] = pixels
            request.start_async()
            running.append(request)
        while running:
            finish_oldest()
        return outputs

    def _request(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            return self._compiled.create_infer_request()


def _fastest_sound(model: Any, preprocessing: Preprocessing) -> _Workers:
    """Use bfloat16 where the processor has it, unless its rounding blurs this model's output."""
    exact = _Workers(model, preprocessing, "f32")
    if not runtime.has_bfloat16():
        return exact
    fast = _Workers(model, preprocessing, "bf16")
    patterns = np.random.default_rng(0).integers(0, 256, (_PATTERNS, 4, 2, 3), np.uint8)
    wanted, got = (unit(np.reshape(each.run(patterns), (_PATTERNS, -1))) for each in (exact, fast))
    rounding, spread = np.linalg.norm(got - wanted), np.linalg.norm(wanted - wanted.mean(axis=0))
    return fast if rounding < _MOST_ROUNDING * spread else exact


class OpenVinoBackbone(Backbone):
    """A model that is compiled for the CPU when it first runs."""

    preprocessing: Preprocessing

    def __init__(self) -> None:
        self._loading = threading.Lock()
        self._workers: _Workers | None = None

    def graph(self) -> tuple[Any, Preprocessing]:
        return runtime.read_graph(self.files()[0]), self.preprocessing

    def _read(self) -> Any:
        return runtime.taking_bytes(*self.graph(), self.files()[0])

    def _run(self, images: Iterable[Pixels]) -> list[NDArray]:
        with self._loading:
            if self._workers is None:
                self._workers = _fastest_sound(self._read(), self.preprocessing)
        return self._workers.run(images)


class IntelBackbone(OpenVinoBackbone):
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


class OnnxBackbone(OpenVinoBackbone):
    """An ONNX file with one image as its input and the embedding as its first output."""

    def __init__(self, path: Path, preprocessing: Preprocessing) -> None:
        super().__init__()
        self._path, self.preprocessing = path, preprocessing
        self.fingerprint = fingerprint_of("onnx", map(file_hash, self.files()), preprocessing)

    @cached_property
    def dimension(self) -> int:
        return math.prod(self._read().output(0).shape)

    def graph(self) -> tuple[Any, Preprocessing]:
        (model, steps), usual = super().graph(), Preprocessing()
        runtime.fit_input(model, steps, self._path)
        if (steps.mean, steps.deviation) == (usual.mean, usual.deviation):
            gain, offset = runtime.input_arithmetic(self._path, steps.height, steps.width)
            if not 1 / _MOST_RESCALING < gain < _MOST_RESCALING or abs(offset) > _MOST_RESCALING:
                deviation = 255 if gain > 1.5 else 1
                raise InputError(
                    f"{self._path} normalises its own input, which would be done twice: in the "
                    f"backbone's preprocessing, state mean: [0, 0, 0] and deviation: "
                    f"{[deviation] * 3}"
                )
        return model, steps

    def files(self) -> list[Path]:
        """Include the weights that torch's exporter writes beside the graph."""
        weights = self._path.with_name(f"{self._path.name}.data")
        return [self._path, weights] if weights.exists() else [self._path]
