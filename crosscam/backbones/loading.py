"""Make the backbone that a site's settings name."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from crosscam.backbones.base import Backbone
from crosscam.backbones.config import DEFAULT_INTEL_NAME, BackboneConfig, Preprocessing
from crosscam.errors import InputError


class PrecomputedBackbone(Backbone):
    """Stands for a model that runs elsewhere: sightings and queries bring their embeddings."""

    def __init__(self, name: str | None, dimension: int) -> None:
        self._dimension = dimension
        self.fingerprint = name or f"precomputed@{dimension}"

    @property
    def dimension(self) -> int:
        return self._dimension

    def _run(self, images: Iterable[NDArray[np.uint8]]) -> list[NDArray]:
        if any(True for _ in images):
            raise InputError("this site's backbone is 'precomputed', so it needs an embedding")
        return []


def load_backbone(config: BackboneConfig) -> Backbone:
    """Return the backbone. No model is downloaded or compiled until it is used."""
    if config.kind == "precomputed":
        assert config.dimension is not None
        return PrecomputedBackbone(config.name, config.dimension)
    if config.kind == "colour":
        from crosscam.backbones.colour import ColourBackbone

        return ColourBackbone()
    from crosscam.backbones.openvino_models import IntelBackbone, OnnxBackbone
    from crosscam.backbones.torch_programs import TorchBackbone

    if config.kind == "intel":
        return IntelBackbone(config.name or DEFAULT_INTEL_NAME, config.folder)
    assert config.path is not None
    if config.kind == "tuned":
        from crosscam.backbones.tuned import load_tuned

        return load_tuned(config.path)
    from_file = OnnxBackbone if config.kind == "onnx" else TorchBackbone
    return from_file(config.path, config.preprocessing or Preprocessing())
