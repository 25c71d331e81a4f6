"""A backbone that trains in seconds, and simulated walkers to tune it on."""

from functools import cache

import numpy as np
import onnx
import pyarrow as pa

from crosscam.backbones import BackboneConfig, Preprocessing
from crosscam.simulation.network import Content, Simulation
from crosscam.simulation.scenario import Scenario

SIZE = Preprocessing(height=16, width=8)


def tiny_backbone(path):
    """Two layers with random weights, which tell some outfits apart."""
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> g (float[N, 3, 16, 8] x) => (float[N, 48] y) {'
        "a = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w, b) c = Relu(a) d = Flatten(c) "
        "y = Gemm<transB = 1>(d, m) }"
    )
    rng = np.random.default_rng(0)
    for name, shape in {"w": (16, 3, 3, 3), "b": (16,), "m": (48, 512)}.items():
        array = rng.normal(size=shape).astype(np.float32) / np.float32(np.sqrt(shape[-1] * 9))
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, path)
    return BackboneConfig(kind="onnx", path=path, preprocessing=SIZE)


@cache
def walkers():
    scenario = Scenario(cameras=5, sightings=2400, hours=3, train_sightings=0, queries=0)
    table = pa.concat_tables(Simulation(scenario).camera_tables(Content.CROPS))
    return table.drop_columns("split")
