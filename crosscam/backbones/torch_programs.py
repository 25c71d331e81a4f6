"""A backbone saved by `torch.export.save`. It runs on CUDA where there is one."""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from crosscam.backbones import runtime
from crosscam.backbones.base import Backbone, file_hash, fingerprint_of
from crosscam.backbones.config import Preprocessing
from crosscam.errors import InputError
from crosscam.images import Pixels

_LARGEST_BATCH = {"cpu": 32, "cuda": 256}


class TorchBackbone(Backbone):
    """A program from (batch, 3, height, width) to embeddings, with a fixed or dynamic batch."""

    def __init__(self, path: Path, preprocessing: Preprocessing) -> None:
        self._path, self.preprocessing = path, preprocessing
        self.fingerprint = fingerprint_of("torch", [file_hash(path)], preprocessing)

    @cached_property
    def dimension(self) -> int:
        return self.embed([np.zeros((8, 8, 3), np.uint8)]).shape[1]

    def files(self) -> list[Path]:
        return [self._path]

    def graph(self) -> tuple[Any, Preprocessing]:
        (program, _), steps = self._load(), self.preprocessing
        _, _, batch, _ = self._program
        try:
            model = runtime.import_openvino().convert_model(program)
            model.reshape([batch, 3, steps.height, steps.width])
        except Exception as error:  # The converter raises many types.
            reason = " ".join(str(error).rpartition("Summary:")[2].split())[:300]
            raise InputError(f"OpenVINO cannot convert {self._path}: {reason}") from None
        return model, steps

    def _content(self) -> Path | BinaryIO:
        return self._path

    def _load(self) -> tuple[Any, str]:
        """Return the program and the name of its input."""
        import torch

        try:
            program = torch.export.load(self._content())
            (name,) = program.graph_signature.user_inputs
        except Exception:
            raise InputError(f"{self._path} is not a torch.export program of one input") from None
        return program, name

    @cached_property
    def _program(self) -> tuple[Any, str, int, int]:
        """The module, its device, and the smallest and largest batch to give it."""
        import torch
        from torch.export.passes import move_to_device_pass

        program, name = self._load()
        device = "cuda" if torch.cuda.is_available() else "cpu"
        batch = next(node for node in program.graph.nodes if node.name == name).meta["val"].shape[0]
        if isinstance(batch, int):
            smallest = largest = batch
        else:
            allowed = program.range_constraints[batch.node.expr]
            smallest = max(int(allowed.lower), 1)
            largest = max(int(min(allowed.upper, _LARGEST_BATCH[device])), smallest)
        return move_to_device_pass(program, device).module(), device, smallest, largest

    def _run(self, images: Iterable[Pixels]) -> list[NDArray]:
        import torch

        module, device, smallest, largest = self._program
        outputs: list[NDArray] = []
        waiting = iter(images)
        while batch := list(islice(waiting, largest)):
            padded = self._prepare(batch + batch[:1] * (smallest - len(batch)), device)
            try:
                with torch.inference_mode():
                    result = module(padded)
            except (RuntimeError, AssertionError) as error:
                raise InputError(
                    f"{self._path} failed on input of {list(padded.shape)}: "
                    f"{str(error).splitlines()[0]}"
                ) from None
            first = result if isinstance(result, torch.Tensor) else result[0]
            outputs.extend(first[: len(batch)].float().cpu().numpy())
        return outputs

    def _prepare(self, images: list[Pixels], device: str) -> Any:
        """Send the crops to the device as bytes, in one copy, and do all the arithmetic there."""
        import torch

        steps = self.preprocessing
        flat = torch.from_numpy(np.concatenate([image.ravel() for image in images])).to(device)
        resized = [
            torch.nn.functional.interpolate(
                values.view(1, *image.shape).permute(0, 3, 1, 2).float(),
                (steps.height, steps.width),
                mode="bilinear",
                antialias=True,
            )
            for values, image in zip(
                flat.split([each.size for each in images]), images, strict=True
            )
        ]
        return normalised(torch.cat(resized).round(), steps).contiguous()


def normalised(batch: Any, steps: Preprocessing) -> Any:
    """Return a model's input, given a (batch, 3, height, width) RGB tensor of 0-255 floats."""
    if steps.channels == "bgr":
        batch = batch.flip(1)
    mean, deviation = batch.new_tensor([steps.mean, steps.deviation]).view(2, 3, 1, 1)
    return (batch - mean) / deviation
