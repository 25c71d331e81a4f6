"""An OpenVINO graph as a torch module that can be trained, and written back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from crosscam.backbones.runtime import import_openvino
from crosscam.errors import InputError
from crosscam.tuning import graph
from crosscam.tuning.operations import Function, function_of

_NORM = "BatchNormInference"
_LAYERS = (*graph.CONVOLUTIONS, "MatMul")


class _Step(NamedTuple):
    """One node. Nodes are numbered in the graph's order, and each input is a node's output."""

    number: int
    kind: str
    function: Function
    inputs: list[tuple[int, int]]
    #: The nodes whose outputs no later step needs.
    spent: list[int]


class Network(nn.Module):
    """Turns a (batch, 3, height, width) tensor into (batch, dimension) embeddings.

    Args:
        model: From `graph.at_size`. Its constants are trained, but for single numbers and those
            that come before the first layer.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self._model = model
        self._steps: list[_Step] = []
        self._whole_numbers: dict[int, Any] = {}
        #: The layers' weights, each with the count of rows that it has as a matrix.
        self.matrices: dict[str, int] = {}
        nodes = model.get_ordered_ops()
        numbers = {node.get_instance_id(): number for number, node in enumerate(nodes)}
        after_a_layer: set[int] = set()
        for number, node in enumerate(nodes):
            kind = node.get_type_name()
            inputs = [
                (numbers[each.get_node().get_instance_id()], each.get_index())
                for each in node.input_values()
            ]
            if kind in _LAYERS or any(source in after_a_layer for source, _ in inputs):
                after_a_layer.add(number)
            for place, (source, _) in enumerate(inputs):
                if nodes[source].get_type_name() == "Constant":
                    trained = number in after_a_layer and not (kind == _NORM and place > 2)
                    self._hold(source, nodes[source], trained, node)
            if kind == "Parameter":
                self._input = number
            elif kind == "Result":
                self._output = inputs[0]
            elif kind != "Constant":
                if (function := torch.relu_ if _may_overwrite(node) else function_of(node)) is None:
                    raise InputError(f"this model cannot be tuned: it has a {kind} operation")
                self._steps.append(_Step(number, kind, function, inputs, []))
        last_use = {source: step for step in self._steps for source, _ in step.inputs}
        for source, step in last_use.items():
            step.spent.append(source)

    def forward(self, images: Tensor, before_norm: Callable[..., None] | None = None) -> Tensor:
        held: dict[int, Any] = {self._input: images, **self._whole_numbers}
        held |= {int(name): each for name, each in (self._parameters | self._buffers).items()}

        def value(source: int, output: int) -> Any:
            return held[source][output] if isinstance(held[source], tuple) else held[source]

        for step in self._steps:
            inputs = [value(*each) for each in step.inputs]
            if step.kind != _NORM:
                held[step.number] = step.function(*inputs)
            else:
                if before_norm:
                    before_norm(*inputs, **step.function.keywords)  # type: ignore[attr-defined]
                held[step.number] = step.function(*inputs, train=self.training)
            for source in step.spent:
                del held[source]
        return value(*self._output).flatten(1)

    @torch.no_grad()
    def settle(self, images: Tensor) -> None:
        """Give each batch norm the mean and variance of these images, and change no output."""

        def adopt(
            x: Tensor, gain: Tensor, offset: Tensor, mean: Tensor, variance: Tensor, eps: float
        ) -> None:
            seen_variance, seen_mean = torch.var_mean(x, [0, *range(2, x.dim())])
            slope = gain / (variance + eps).sqrt()
            offset += slope * (seen_mean - mean)
            gain.copy_(slope * (seen_variance + eps).sqrt())
            mean.copy_(seen_mean)
            variance.copy_(seen_variance)

        self.eval()(images, adopt)

    def to_openvino(self) -> Any:
        """Return the graph with the present weights."""
        copy, tensors = self._model.clone(), self.state_dict()
        for number, node in enumerate(copy.get_ordered_ops()):
            if (tensor := tensors.get(str(number))) is not None:
                import_openvino().utils.replace_node(node, graph.constant(tensor.cpu().numpy()))
        return copy

    def _hold(self, number: int, constant: Any, trained: bool, user: Any) -> None:
        name, array = str(number), graph.values(constant)
        if array.dtype.kind != "f":
            self._whole_numbers[number] = array.tolist()
        elif hasattr(self, name):
            return
        elif trained and array.size > 1:
            self.register_parameter(name, nn.Parameter(torch.from_numpy(array)))
            if user.get_type_name() in _LAYERS:
                grouped = user.get_type_name() == "GroupConvolution"
                self.matrices[name] = len(array) * (array.shape[1] if grouped else 1)
        else:
            self.register_buffer(name, torch.from_numpy(array))


def _may_overwrite(node: Any) -> bool:
    """Whether it is a ReLU of a new tensor that nothing else needs, not even for a gradient."""
    if node.get_type_name() != "Relu":
        return False
    (source,) = graph.sources(node)
    return source.get_type_name() in (_NORM, "Add") and graph.only_user(source) is not None
