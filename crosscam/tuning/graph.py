"""A backbone's graph in OpenVINO's form, made ready for training.

Exporters fold batch norms into convolutions, and without them only tiny steps are stable. They
are put back here, each as the identity. OpenVINO folds them again when it compiles the result.
"""

from typing import Any

import numpy as np

from crosscam.backbones.runtime import import_openvino

EPSILON = 1e-5
CONVOLUTIONS = ("Convolution", "GroupConvolution")


def at_size(model: Any, height: int, width: int) -> Any | None:
    """Return a copy for images of this size, or None if the model takes no such image.

    All that does not depend on the image has become constants.
    """
    openvino, copy = import_openvino(), model.clone()
    from openvino import passes  # Only now, with its analytics turned off.

    batch = model.input().partial_shape[0]
    try:
        copy.reshape([batch.get_length() if batch.is_static else 1, 3, height, width])
    except RuntimeError:
        return None
    copy = openvino.Model([copy.get_results()[0]], copy.get_parameters())
    manager = passes.Manager()
    manager.register_pass(passes.ConstantFolding())
    manager.run_passes(copy)
    return copy if copy.output(0).partial_shape.is_static else None


def with_norms(model: Any) -> Any:
    """Return a copy with a batch norm for each convolution's bias, and one on the embedding."""
    openvino, copy = import_openvino(), model.clone()
    for node in copy.get_ordered_ops():
        if node.get_type_name() == "BatchNormInference":
            # An exporter may have merged equal constants, which will now differ.
            for place, part in enumerate(sources(node)[1:], 1):
                set_input(node, place, values(part))
        elif node.get_type_name() in CONVOLUTIONS:
            _restore_norm(node)
    (embedding,) = copy.get_results()[0].input_values()
    flat = openvino.opset13.reshape(embedding, [copy.input().shape[0], -1], False)
    if embedding.get_node().get_type_name() == "BatchNormInference":
        last = flat
    else:
        last = _norm(flat, np.ones(flat.shape[1]), np.zeros(flat.shape[1]))
    return openvino.Model([last], copy.get_parameters())


def sources(node: Any) -> list[Any]:
    """Return the nodes whose outputs a node takes."""
    return [each.get_node() for each in node.input_values()]


def values(constant: Any) -> np.ndarray:
    """Return a copy of a constant's values; those that are not whole numbers, as float32."""
    if constant.get_element_type().is_real():
        return constant.get_data(dtype=np.float32, copy=True).reshape(list(constant.shape))
    return np.array(constant.data)


def set_input(node: Any, place: int, array: np.ndarray) -> None:
    node.input(place).replace_source_output(constant(array).output(0))


def constant(array: np.ndarray) -> Any:
    return import_openvino().op.Constant(np.array(array, np.float32, order="C"))


def only_user(node: Any) -> Any | None:
    """Return the node that takes this one's output, if there is just one."""
    users = [each.get_node() for each in node.output(0).get_target_inputs()]
    return users[0] if len(users) == 1 else None


def _restore_norm(convolution: Any) -> None:
    """Turn the gains and biases that follow a convolution over a whole image into a batch norm."""
    _, channels, *sides = convolution.shape
    gain, offset, last = np.ones(channels), np.zeros(channels), convolution
    while (user := only_user(last)) and user.get_type_name() in ("Add", "Multiply"):
        other = sources(user)[1]
        if other.get_type_name() != "Constant" or list(other.shape)[-3:] != [channels, 1, 1]:
            break
        last, amounts = user, values(other).ravel()
        if user.get_type_name() == "Add":
            offset = offset + amounts
        else:
            gain, offset = gain * amounts, offset * amounts
    kernel = sources(convolution)[1]
    if last is convolution or max(sides) == 1 or kernel.get_type_name() != "Constant":
        return
    # The norm takes over each channel's scale, so that one size of step suits them all.
    rows = values(kernel).reshape(channels, -1)
    lengths = np.linalg.norm(rows, axis=1).clip(1e-12)
    set_input(convolution, 1, (rows / lengths[:, None]).reshape(list(kernel.shape)))
    import_openvino().utils.replace_node(last, _norm(convolution, gain * lengths, offset))


def _norm(node: Any, gain: np.ndarray, offset: np.ndarray) -> Any:
    mean, variance = np.zeros(len(gain)), np.full(len(gain), 1 - EPSILON)
    parts = map(constant, (gain, offset, mean, variance))
    return import_openvino().opset13.batch_norm_inference(node, *parts, EPSILON)
