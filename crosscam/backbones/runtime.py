"""Run image models through OpenVINO, which reads its own format and ONNX."""

import sys
import threading
from pathlib import Path
from typing import Any, Literal

import numpy as np

from crosscam.backbones.config import Preprocessing
from crosscam.errors import InputError

Precision = Literal["f32", "bf16"]

_ARITHMETIC = {"Add", "Subtract", "Multiply", "Divide"}
_REARRANGING = {"Convert", "Transpose", "Gather"}

_importing = threading.Lock()


def import_openvino() -> Any:
    """Return the `openvino` module, without the analytics event that its import would send."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    with _importing:
        import openvino

        # OpenVINO sets up its numpy types on first use, and deadlocks if two threads do so at once.
        openvino.Tensor(np.zeros(1, np.float32)).data[0] = 0
    return openvino


def input_size(path: Path) -> tuple[int, int] | None:
    """Return the height and width that a model declares, or None if it leaves them open."""
    sides = list(read_graph(path).input().partial_shape)[2:]
    if len(sides) != 2 or any(side.is_dynamic for side in sides):
        return None
    return sides[0].get_length(), sides[1].get_length()


def read_model(path: Path, preprocessing: Preprocessing) -> Any:
    """Return a model that takes one (1, height, width, 3) RGB image of bytes."""
    return taking_bytes(read_graph(path), preprocessing, path)


def fit_input(model: Any, preprocessing: Preprocessing, path: Path) -> None:
    """Have the graph that came from `path` take one image of the preprocessing's size."""
    openvino = import_openvino()
    shape = [1, 3, preprocessing.height, preprocessing.width]
    declared = model.input().partial_shape
    misfit = InputError(f"{path} takes {declared}, not {shape}: set its height and width")
    if not declared.compatible(openvino.PartialShape([-1, *shape[1:]])):
        raise misfit
    try:
        model.reshape(shape)
    except RuntimeError:
        raise misfit from None


def taking_bytes(model: Any, preprocessing: Preprocessing, path: Path) -> Any:
    """Change the graph that came from `path` to do its own preprocessing."""
    openvino = import_openvino()
    fit_input(model, preprocessing, path)
    processor = openvino.preprocess.PrePostProcessor(model)
    image = processor.input()
    image.tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    image.model().set_layout(openvino.Layout("NCHW"))
    steps = image.preprocess().convert_layout([0, 3, 1, 2]).convert_element_type(openvino.Type.f32)
    if preprocessing.channels == "bgr":
        steps.reverse_channels()
    steps.mean(list(preprocessing.mean)).scale(list(preprocessing.deviation))
    return processor.build()


def input_arithmetic(path: Path, height: int, width: int) -> tuple[float, float]:
    """Return the gain and offset that a model applies to its input before its first layer."""
    model = read_graph(path)
    model.reshape([1, 3, height, width])
    node = first = model.input().get_node()
    while len(users := [each.get_node() for each in node.output(0).get_target_inputs()]) == 1:
        if users[0].get_type_name() not in _ARITHMETIC | _REARRANGING:
            break
        node = users[0]
    if node is first:
        return 1.0, 0.0
    prefix = compile_model(import_openvino().Model([node.output(0)], [first]), "LATENCY")
    zero, one = (prefix(np.full((1, 3, height, width), x, np.float32))[0].mean() for x in (0, 1))
    return float(one - zero), float(zero)


def has_bfloat16() -> bool:
    """Return whether the processor has instructions for bfloat16."""
    return "BF16" in import_openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def compile_model(
    model: Any, goal: Literal["THROUGHPUT", "LATENCY"], precision: Precision = "f32"
) -> Any:
    """Compile for the CPU. Threads are not pinned to cores, because several cameras share them."""
    settings = {
        "PERFORMANCE_HINT": goal,
        "INFERENCE_PRECISION_HINT": precision,
        "ENABLE_CPU_PINNING": False,
    }
    return import_openvino().Core().compile_model(model, "CPU", settings)


def read_graph(path: Path) -> Any:
    """Return a model of one input as its file has it."""
    try:
        model = import_openvino().Core().read_model(path)
    except RuntimeError:
        raise InputError(f"{path} is not a model that OpenVINO can read") from None
    if len(model.inputs) != 1:
        raise InputError(f"{path} has {len(model.inputs)} inputs, not one image")
    return model
