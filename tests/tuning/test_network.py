import numpy as np
import onnx
import pytest
import torch

from crosscam.backbones import BackboneConfig, Preprocessing, load_backbone, runtime
from crosscam.errors import InputError
from crosscam.tuning import graph
from crosscam.tuning.network import Network
from crosscam.tuning.trainer import Trainer

SHAPES = {
    "w": (4, 3, 3, 3),
    "b": (4,),
    "depth": (4, 1, 3, 3),
    "point": (4, 4, 1, 1),
    "slope": (4, 1, 1),
    "square": (4, 4),
}
#: Each turns `a`, of shape (N, 4, 8, 6), into `y`.
LAYERS = [
    "c = Conv<group = 4, pads = [1, 1, 1, 1]>(a, depth, b) y = Conv(c, point)",
    'y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2], group = 4>(a, depth)',
    "y = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(a)",
    "y = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(a)",
    "c = InstanceNormalization(a, b, b) y = PRelu(c, slope)",
    "v = Abs(b) c = BatchNormalization(a, b, b, b, v) y = LeakyRelu<alpha = 0.1>(c)",
    "c = GlobalAveragePool(a) d = HardSigmoid(c) e = Mul(a, d) y = HardSwish(e)",
    "c = GlobalMaxPool(a) d = Flatten(c) e = Gemm<transB = 1>(d, square, b) y = Tanh(e)",
    "c, d = Split<axis = 1>(a) e = Elu(c) y = Concat<axis = 1>(d, e)",
    "c = Transpose<perm = [0, 2, 3, 1]>(a) d = LayerNormalization(c, b, b) e = MatMul(d, square) "
    "y = Softmax<axis = 3>(e)",
    "c = Conv(a, point) d = Mul(c, slope) e = Add(d, slope) f = Mul(e, slope) y = Relu(f)",
    "c = Add(a, a) d = Relu(c) y = Sub(d, c)",
    "c = ReduceL2<axes = [1]>(a) y = Div(a, c)",
    "p = Constant<value = int64[8] {0, 0, 1, 0, 0, 0, 2, 1}>() y = Pad(a, p)",
    "s = Constant<value = int64[1] {1}>() e = Constant<value = int64[1] {3}>() "
    "y = Slice(a, s, e, s)",
]


def small_graph(folder, layers):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]> g (float[N, 3, 8, 6] x) => (float[N, M] z) '
        f"{{ a = Conv<pads = [1, 1, 1, 1]>(x, w, b) {layers} z = Flatten(y) }}"
    )
    rng = np.random.default_rng(0)
    for name, shape in SHAPES.items():
        array = rng.normal(size=shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(model, folder / "small.onnx")
    return graph.at_size(runtime.read_graph(folder / "small.onnx"), 8, 6)


def run(model, images):
    compiled = runtime.compile_model(model, "LATENCY")
    return np.array([compiled(each[None].numpy())[0].ravel() for each in images])


def assert_trains_and_is_written_back(model, images):
    network = Network(graph.with_norms(model))
    network.settle(images)
    before = run(model, images)
    tolerance = 2e-3 * np.abs(before).max()
    np.testing.assert_allclose(network(images).detach(), before, atol=tolerance)

    network.train()(images).sin().sum().backward()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 1e-3 * parameter.grad.sign()
        after = network.eval()(images).numpy()
    assert np.abs(after - before).max() > tolerance / 10
    np.testing.assert_allclose(run(network.to_openvino(), images), after, atol=tolerance / 10)


@pytest.mark.parametrize("layers", LAYERS)
def test_torch_computes_what_openvino_does(tmp_path, layers):
    images = torch.randn(5, 3, 8, 6, generator=torch.Generator().manual_seed(0))
    assert_trains_and_is_written_back(small_graph(tmp_path, layers), images)


@pytest.mark.parametrize(
    ("name", "size"), [("0287", (256, 128)), ("osnet_x0_25_msmt17.onnx", (64, 32))]
)
def test_real_models_train(shared, name, size):
    folder = shared / "models"
    settings = BackboneConfig.parse(name if name.isdecimal() else str(folder / name), folder)
    model, steps = load_backbone(settings).graph()
    pixels = torch.rand(4, 3, *size, generator=torch.Generator().manual_seed(0)) * 255
    images = (pixels - steps.mean[0]) / steps.deviation[0]
    assert_trains_and_is_written_back(graph.at_size(model, *size), images)


@pytest.mark.parametrize(
    ("layers", "reason"),
    [
        ("y = Sin(a)", "it has a Sin operation"),
        ("c = ReduceMean<axes = [0]>(a) y = Add(a, c)", "computes its graph differently"),
    ],
)
def test_a_graph_that_torch_cannot_follow_is_refused(tmp_path, layers, reason):
    crops = np.random.default_rng(0).integers(256, size=(4, 8, 6, 3), dtype=np.uint8)
    with pytest.raises(InputError, match=reason):
        Trainer(small_graph(tmp_path, layers), Preprocessing(height=8, width=6), crops)
