"""OpenVINO's operations as torch functions.

The graph is for a batch of one size, and the functions take any: the first axis grows with it.
Inputs that are constant whole numbers, such as axes, come as lists or ints.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Function = Callable[..., Any]
#: How much of a batch's mean and variance goes into those that the finished model keeps.
_MOMENTUM = 0.05


def batch_norm(
    x: Tensor, gain: Tensor, offset: Tensor, mean: Tensor, variance: Tensor, eps: float, train: bool
) -> Tensor:
    return functional.batch_norm(x, mean, variance, gain, offset, train, _MOMENTUM, eps)


def _padding(node: Any) -> tuple[Function, list[int]]:
    """Return what pads the uneven part of an image's borders, and the even part."""
    settings = node.get_attributes()
    before, after = settings["pads_begin"], settings["pads_end"]
    if before == after:
        return lambda x, value=0.0: x, before
    sides = (before[1], after[1], before[0], after[0])
    return lambda x, value=0.0: functional.pad(x, sides, value=value), [0, 0]


def _convolution(node: Any) -> Function:
    settings, (pad, even) = node.get_attributes(), _padding(node)
    strides, dilations = settings["strides"], settings["dilations"]
    if node.get_type_name() == "GroupConvolution":
        return lambda x, w: functional.conv2d(
            pad(x), w.flatten(0, 1), None, strides, even, dilations, len(w)
        )
    if all(list(each.get_shape())[2:] == [1, 1] for each in (*node.inputs(), node.output(0))):
        # On a single pixel, as in a gate, a matrix product is quicker.
        return lambda x, w: functional.linear(x.flatten(1), w.flatten(1))[:, :, None, None]
    return lambda x, w: functional.conv2d(pad(x), w, None, strides, even, dilations)


def _pool(node: Any) -> Function:
    settings, (pad, even) = node.get_attributes(), _padding(node)
    window = settings["kernel"], settings["strides"], even
    ceil = settings["rounding_type"].lower() != "floor"
    if node.get_type_name() == "MaxPool":
        return lambda x: functional.max_pool2d(pad(x, -torch.inf), *window, ceil_mode=ceil)
    return lambda x: functional.avg_pool2d(pad(x), *window, ceil, not settings["exclude-pad"])


def _matmul(node: Any) -> Function:
    settings = node.get_attributes()
    turn_a, turn_b = settings["transpose_a"], settings["transpose_b"]
    return lambda a, b: (
        (a.transpose(-1, -2) if turn_a else a) @ (b.transpose(-1, -2) if turn_b else b)
    )


def _reshape(node: Any) -> Function:
    shape = [-1, *list(node.output(0).get_shape())[1:]]
    return lambda x, *_: x.reshape(shape)


def _reduce(function: Function, node: Any) -> Function:
    keep = node.get_attributes()["keep_dims"]
    return lambda x, axes: function(x, dim=axes, keepdim=keep)


def _standardise(node: Any) -> Function:
    settings = node.get_attributes()
    eps, inside = settings["eps"], settings["eps_mode"].lower() == "inside_sqrt"

    def run(x: Tensor, axes: list[int]) -> Tensor:
        centred = x - x.mean(axes, keepdim=True)
        if not settings["normalize_variance"]:
            return centred
        variance = centred.square().mean(axes, keepdim=True)
        return centred * ((variance + eps).rsqrt() if inside else 1 / (variance.sqrt() + eps))

    return run


def _normalise(node: Any) -> Function:
    eps = node.get_attributes()["eps"]
    return lambda x, axes: x * (x.square().sum(axes, keepdim=True) + eps).rsqrt()


def _prelu(x: Tensor, slope: Tensor) -> Tensor:
    return functional.prelu(x, slope.flatten())


def _gather(x: Tensor, places: int | list[int], axis: int | list[int]) -> Tensor:
    before = (axis[0] if isinstance(axis, list) else axis) % x.dim()
    return x[(*[slice(None)] * before, places)]


def _slice(
    x: Tensor, starts: list[int], stops: list[int], steps: list[int], axes: list[int]
) -> Tensor:
    parts = [slice(None)] * x.dim()
    for axis, *part in zip(axes, starts, stops, steps, strict=True):
        parts[axis] = slice(*part)
    return x[tuple(parts)]


def _split(node: Any) -> Function:
    shapes = [list(each.get_shape()) for each in node.outputs()]

    def run(x: Tensor, axis: int | list[int], *_: object) -> tuple[Tensor, ...]:
        axis = axis[0] if isinstance(axis, list) else axis
        return x.split([shape[axis] for shape in shapes], axis)

    return run


def _pad(node: Any) -> Function:
    mode = node.get_attributes()["pad_mode"].lower().replace("edge", "replicate")

    def run(x: Tensor, before: list[int], after: list[int], value: Tensor | None = None) -> Tensor:
        sides = [side for pair in zip(before[::-1], after[::-1], strict=True) for side in pair]
        if mode != "constant":
            return functional.pad(x, sides[:4], mode)
        return functional.pad(x, sides, value=None if value is None else float(value))

    return run


def _concat(node: Any) -> Function:
    axis = node.get_attributes()["axis"]

    def run(*parts: Tensor) -> Tensor:
        """A constant part, such as a class token, is repeated for each image."""
        batch = max(part.shape[0] for part in parts)
        return torch.cat([part.expand(batch, *part.shape[1:]) for part in parts], axis)

    return run


def _attention(node: Any) -> Function:
    causal = node.get_attributes()["causal"]

    def run(q: Tensor, k: Tensor, v: Tensor, mask: Any = None, scale: Any = None) -> Tensor:
        mask = mask if mask is not None and mask.dim() else None
        scale = None if scale is None else float(scale)
        return functional.scaled_dot_product_attention(q, k, v, mask, is_causal=causal, scale=scale)

    return run


def _clamp(node: Any) -> Function:
    settings = node.get_attributes()
    return partial(torch.clamp, min=settings["min"], max=settings["max"])


def _gelu(node: Any) -> Function:
    tanh = node.get_attributes().get("approximation_mode", "").lower() == "tanh"
    return partial(functional.gelu, approximate="tanh" if tanh else "none")


_PLAIN: dict[str, Function] = {
    "Abs": torch.abs,
    "Add": torch.add,
    "Convert": lambda x: x,
    "Divide": torch.div,
    "Erf": torch.erf,
    "Exp": torch.exp,
    "Gather": _gather,
    "HSigmoid": functional.hardsigmoid,
    "HSwish": functional.hardswish,
    "HardSigmoid": lambda x, slope, offset: (x * slope + offset).clamp(0, 1),
    "Maximum": torch.maximum,
    "Minimum": torch.minimum,
    "Mish": functional.mish,
    "Multiply": torch.mul,
    "Negative": torch.neg,
    "PRelu": _prelu,
    "Power": torch.pow,
    "Relu": torch.relu,
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Sqrt": torch.sqrt,
    "Subtract": torch.sub,
    "Swish": lambda x, beta=1.0: x * torch.sigmoid(beta * x),
    "Tanh": torch.tanh,
    "Transpose": torch.permute,
}
_MADE: dict[str, Callable[[Any], Function]] = {
    "AdaptiveAvgPool": lambda node: functional.adaptive_avg_pool2d,
    "AvgPool": _pool,
    "BatchNormInference": lambda node: partial(batch_norm, eps=node.get_attributes()["epsilon"]),
    "Broadcast": lambda node: lambda x, *_: x.expand(-1, *list(node.shape)[1:]),
    "Clamp": _clamp,
    "Concat": _concat,
    "Convolution": _convolution,
    "Elu": lambda node: partial(functional.elu, alpha=node.get_attributes()["alpha"]),
    "Gelu": _gelu,
    "GroupConvolution": _convolution,
    "MVN": _standardise,
    "MatMul": _matmul,
    "MaxPool": _pool,
    "NormalizeL2": _normalise,
    "Pad": _pad,
    "ReduceL2": partial(_reduce, torch.linalg.vector_norm),
    "ReduceMax": partial(_reduce, torch.amax),
    "ReduceMean": partial(_reduce, torch.mean),
    "ReduceSum": partial(_reduce, torch.sum),
    "Reshape": _reshape,
    "ScaledDotProductAttention": _attention,
    "Softmax": lambda node: partial(torch.softmax, dim=node.get_attributes()["axis"]),
    "Split": _split,
    "Squeeze": _reshape,
    "Unsqueeze": _reshape,
    "VariadicSplit": _split,
}


def function_of(node: Any) -> Function | None:
    """Return what computes a node, or None if its kind is unknown."""
    kind = node.get_type_name()
    return _MADE[kind](node) if kind in _MADE else _PLAIN.get(kind)
