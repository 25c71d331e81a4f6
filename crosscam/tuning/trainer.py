"""Training a backbone's graph to tell given objects apart."""

import io
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from crosscam.arrays import unit
from crosscam.backbones import Preprocessing, runtime, tuned
from crosscam.backbones.openvino_models import OpenVinoBackbone
from crosscam.backbones.torch_programs import normalised
from crosscam.errors import InputError
from crosscam.fitting.appearance import group_sums
from crosscam.tuning import graph
from crosscam.tuning.batches import BATCH, altered
from crosscam.tuning.network import Network
from crosscam.tuning.optimiser import Optimiser

_TEMPERATURE = 0.05
#: How far an object's mean embedding moves towards each batch's.
_MEAN_STEP = 0.5
#: The result is a moving average of the weights, over about this many steps.
_AVERAGED_STEPS = 25
#: In torch, the graph must give embeddings within this share of their length.
_TOLERANCE = 0.01
_CHECKED_CROPS = 3


class _Compiled(OpenVinoBackbone):
    """A graph in memory. On a CPU it embeds up to 2.5 times as fast as torch does."""

    def __init__(self, model: Any, preprocessing: Preprocessing) -> None:
        super().__init__()
        self._model, self.preprocessing = model, preprocessing

    @property
    def dimension(self) -> int:
        return self._model.output(0).shape[1]

    def _read(self) -> Any:
        return runtime.taking_bytes(self._model, self.preprocessing, Path(tuned.GRAPH))


class Trainer:
    """Holds a network while it learns. Crops are (n, height, width, 3) RGB bytes.

    Args:
        model: A backbone's graph, which is trained at the size of `preprocessing`.
        crops: Some of the site's, at random.
    """

    def __init__(self, model: Any, preprocessing: Preprocessing, crops: NDArray[np.uint8]) -> None:
        height, width = preprocessing.height, preprocessing.width
        if (model := graph.at_size(model, height, width)) is None:
            raise InputError(f"this model takes no input of {height}x{width}")
        self.preprocessing, self.device = preprocessing, torch.device("cpu")
        self._takes_one_image = model.input().shape[0] == 1
        self._network, self._average = (Network(graph.with_norms(model)) for _ in range(2))
        if not self._network.matrices:
            raise InputError("this model cannot be tuned: it has no layers")
        self._require_same(model, crops[:_CHECKED_CROPS])
        if torch.cuda.is_available():
            self.device = torch.device("cuda")
        self._network.to(self.device).settle(self._input(crops))
        self._average.to(self.device).eval().load_state_dict(self._network.state_dict())
        self._optimiser = Optimiser(self._network.train())
        self._pairs = [list(each.state_dict().values()) for each in (self._average, self._network)]
        self._means = torch.empty(0)

    def aim(self, objects: np.ndarray, vectors: NDArray[np.float32]) -> None:
        """Take up new objects: each row's, or -1, with the rows' present embeddings."""
        standard = unit((vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-6))
        means = unit(group_sums(objects[objects >= 0], standard[objects >= 0]))
        self._means = torch.from_numpy(means).to(self.device)

    def step(
        self, crops: NDArray[np.uint8], objects: np.ndarray, rate: float, rng: np.random.Generator
    ) -> float:
        """Learn from the same count of crops of each of `objects`, in order. Return the loss."""
        wanted = torch.from_numpy(objects).to(self.device)
        vectors = functional.normalize(self._network(self._input(altered(crops, rng))))
        labels = wanted.repeat_interleave(len(crops) // len(objects))
        loss = functional.cross_entropy(vectors @ self._means.T / _TEMPERATURE, labels)
        if not loss.isfinite():
            raise InputError("training this model gives NaN")
        loss.backward()
        self._optimiser.step(rate)
        with torch.no_grad():
            seen = functional.normalize(vectors.unflatten(0, (len(objects), -1)).mean(1))
            self._means[wanted] = functional.normalize(self._means[wanted].lerp(seen, _MEAN_STEP))
            torch._foreach_lerp_(self._pairs[0], self._pairs[1], 1 / _AVERAGED_STEPS)
        return loss.item()

    def embed(self, crops: NDArray[np.uint8]) -> Iterator[NDArray[np.float32]]:
        """Yield the result's unit embeddings, a batch at a time."""
        embed: Callable[[NDArray[np.uint8]], NDArray[np.float32]] = self._embed_in_torch
        if self.device.type == "cpu" and self._takes_one_image:
            embed = _Compiled(self._average.to_openvino(), self.preprocessing).embed
        for start in range(0, len(crops), BATCH):
            yield embed(crops[start : start + BATCH])

    @torch.inference_mode()
    def _embed_in_torch(self, crops: NDArray[np.uint8]) -> NDArray[np.float32]:
        return unit(self._average(self._input(crops)).cpu().numpy())

    def weights(self) -> dict[str, np.ndarray]:
        """Return the result's weights, from which `restore` goes on."""
        return {name: each.cpu().numpy() for name, each in self._average.state_dict().items()}

    def restore(self, weights: Mapping[str, np.ndarray]) -> None:
        for network in (self._network, self._average):
            network.load_state_dict({name: torch.tensor(each) for name, each in weights.items()})

    def for_openvino(self) -> dict[str, bytes]:
        """Return the result as the parts of a tuned file."""
        with tempfile.TemporaryDirectory() as folder:
            model = self._average.to_openvino()
            runtime.import_openvino().save_model(model, Path(folder, tuned.GRAPH), False)
            return {name: Path(folder, name).read_bytes() for name in (tuned.GRAPH, tuned.WEIGHTS)}

    def for_torch(self) -> dict[str, bytes]:
        """The same, as a program that takes batches and can run on CUDA."""
        example = torch.zeros(2, 3, self.preprocessing.height, self.preprocessing.width)
        network, content = Network(self._average.to_openvino()).eval(), io.BytesIO()
        shapes = ({0: torch.export.Dim.AUTO},)
        torch.export.save(torch.export.export(network, (example,), dynamic_shapes=shapes), content)
        return {tuned.PROGRAM: content.getvalue()}

    def _input(self, crops: NDArray[np.uint8]) -> Tensor:
        pixels = torch.from_numpy(crops).to(self.device).permute(0, 3, 1, 2).float()
        return normalised(pixels, self.preprocessing).contiguous(memory_format=torch.channels_last)

    @torch.no_grad()
    def _require_same(self, model: Any, crops: NDArray[np.uint8]) -> None:
        """Refuse a graph that torch does not compute, for a batch, as OpenVINO does for each."""
        images, compiled = self._input(crops), runtime.compile_model(model, "LATENCY")
        shape = list(model.input().shape)
        outputs = (compiled(each.expand(shape).contiguous().numpy())[0] for each in images)
        wanted = np.array([each.reshape(shape[0], -1)[0] for each in outputs])
        try:
            error = float(np.linalg.norm(self._network.eval()(images).numpy() - wanted))
        except (RuntimeError, TypeError, ValueError, IndexError):
            error = np.inf
        if not error <= _TOLERANCE * np.linalg.norm(wanted):
            raise InputError("this model cannot be tuned: torch computes its graph differently")
