import functools
import hashlib
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import pytest
import torch
from pydantic import ValidationError

from crosscam.backbones import BackboneConfig, Preprocessing, load_backbone, runtime, zoo
from crosscam.errors import InputError, UnavailableError
from crosscam.images import resize

SMALL = Preprocessing(height=8, width=4, channels="bgr", mean=(1, 2, 3), deviation=(2, 4, 8))
CROPS = list(np.random.default_rng(0).integers(0, 256, (5, 40, 20, 3), np.uint8))


def stated(crops, steps):
    """The preprocessing as the docs state it."""
    pixels = np.array([resize(crop, steps.width, steps.height) for crop in crops])
    pixels = pixels[..., ::-1] if steps.channels == "bgr" else pixels
    return ((pixels - steps.mean) / steps.deviation).transpose(0, 3, 1, 2).astype(np.float32)


def unit(vectors):
    vectors = vectors.reshape(len(vectors), -1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def flattening_onnx(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "flat (float[N, 3, 8, 4] x) => (float[N, 96] y) { y = Flatten(x) }"
    )
    onnx.save(model, tmp_path / "flat.onnx")
    return tmp_path / "flat.onnx"


def test_onnx_gets_the_stated_preprocessing_from_many_threads(flattening_onnx):
    backbone = load_backbone(BackboneConfig(kind="onnx", path=flattening_onnx, preprocessing=SMALL))
    assert backbone.dimension == 96
    batches = [CROPS[start:] * 5 for start in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for crops, vectors in zip(batches, pool.map(backbone.embed, batches), strict=True):
            assert vectors == pytest.approx(unit(stated(crops, SMALL)), abs=2e-3)
    assert backbone.embed([]).shape == (0, 96)


def test_a_model_that_bfloat16_would_blur_runs_in_float32(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        "alike (float[N, 3, 8, 4] x) => (float[N, 96] y) <float[3, 3, 1, 1] w = "
        "{1, 0, 0, 0, 1, 0, 0, 0, 1}, float[3] b = {9000, 9000, 9000}> "
        "{ z = Conv(x, w, b) y = Flatten(z) }"
    )
    onnx.save(model, tmp_path / "alike.onnx")
    config = BackboneConfig(kind="onnx", path=tmp_path / "alike.onnx", preprocessing=SMALL)
    expected = unit(stated(CROPS, SMALL) + 9000)
    assert load_backbone(config).embed(CROPS) == pytest.approx(expected, abs=1e-6)


def test_first_use_in_a_new_process_does_not_deadlock_or_load_heavy_modules(flattening_onnx):
    config = BackboneConfig(kind="onnx", path=flattening_onnx, preprocessing=SMALL)
    program = f"""
import sys, time, numpy
from crosscam.backbones import BackboneConfig, load_backbone
version = numpy.lib.NumpyVersion  # OpenVINO's set-up calls it; let other threads run meanwhile.
numpy.lib.NumpyVersion = lambda text: time.sleep(0.2) or version(text)
backbone = load_backbone(BackboneConfig.model_validate_json({config.model_dump_json()!r}))
assert len(backbone.embed(numpy.ones((16, 8, 4, 3), "uint8"))) == 16
assert not any(sys.modules.get(name) for name in ("torch", "scipy", "openvino_telemetry"))
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_programs_get_the_stated_preprocessing(tmp_path, dynamic):
    shapes = ({0: torch.export.Dim("batch")},) if dynamic else None
    example = (torch.zeros(2, 3, 8, 4),)
    program = torch.export.export(torch.nn.Flatten(), example, dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "flat.pt2")
    config = BackboneConfig(kind="torch", path=tmp_path / "flat.pt2", preprocessing=SMALL)
    backbone = load_backbone(config)
    assert backbone.dimension == 96
    assert backbone.embed(CROPS) == pytest.approx(unit(stated(CROPS, SMALL)), abs=2e-3)
    sizes = [CROPS[0][:5, :3], CROPS[1][::-1], CROPS[2][:, 4:]]
    assert backbone.embed(sizes) == pytest.approx(unit(stated(sizes, SMALL)), abs=2e-3)


@pytest.mark.parametrize(("mean", "deviation", "scale"), [(116.0, 57.0, 1), (0.45, 0.226, 255)])
def test_a_model_that_normalises_its_input_needs_that_stated(tmp_path, mean, deviation, scale):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        f"own (float[N, 3, 256, 128] x) => (float[N, 3] y) <float m = {{{mean}}}, "
        f"float d = {{{deviation}}}> {{ c = Sub(x, m) n = Div(c, d) p = GlobalAveragePool(n) "
        "y = Flatten(p) }"
    )
    onnx.save(model, tmp_path / "own.onnx")
    config = BackboneConfig.parse(str(tmp_path / "own.onnx"))
    with pytest.raises(InputError, match=rf"mean: \[0, 0, 0\] and deviation: \[{scale}, "):
        load_backbone(config).embed(CROPS)
    steps = Preprocessing(mean=(0, 0, 0), deviation=(scale,) * 3)
    assert load_backbone(config.model_copy(update={"preprocessing": steps})).dimension == 3


def test_a_fingerprint_follows_weights_and_preprocessing_but_not_the_path(flattening_onnx):
    def fingerprint(path, steps=SMALL):
        return load_backbone(
            BackboneConfig(kind="onnx", path=path, preprocessing=steps)
        ).fingerprint

    copy = flattening_onnx.with_name("copy.onnx")
    shutil.copy(flattening_onnx, copy)
    original = fingerprint(flattening_onnx)
    assert fingerprint(copy) == original
    assert fingerprint(copy, SMALL.model_copy(update={"channels": "rgb"})) != original
    copy.write_bytes(b"other weights")
    assert fingerprint(copy) != original


def test_the_default_fingerprint_never_changes_and_needs_no_files(tmp_path):
    backbone = load_backbone(BackboneConfig(folder=tmp_path))
    assert backbone.fingerprint == "person-reidentification-retail-0277@e650ffb62100"
    assert backbone.dimension == 256


def test_unusable_files_are_named(flattening_onnx, tmp_path):
    with pytest.raises(InputError, match=r"takes \[\?,3,8,4\].*set its height and width"):
        load_backbone(BackboneConfig.parse(str(flattening_onnx))).embed(CROPS)
    for name in ("text.onnx", "text.pt2"):
        (tmp_path / name).write_text("not a model")
        with pytest.raises(InputError, match=f"{name} is not a"):
            load_backbone(BackboneConfig.parse(str(tmp_path / name))).embed(CROPS)
    with pytest.raises(InputError, match=r"cannot read .*0287\.xml"):
        load_backbone(BackboneConfig.parse("0287", tmp_path)).files()


@pytest.mark.parametrize(
    "settings", [{"kind": "onnx"}, {"kind": "colour", "path": "x"}, {"name": "x"}, {"size": 1}]
)
def test_settings_must_fit_their_kind(settings):
    with pytest.raises(ValidationError):
        BackboneConfig(**settings)


def test_colour_tells_outfits_apart_under_other_light():
    red_top = np.zeros((64, 32, 3), np.uint8)
    red_top[:32], red_top[32:] = (200, 30, 30), (30, 30, 160)
    crops = [red_top, (red_top * 0.85).astype(np.uint8), red_top[::-1]]
    original, darker, swapped = load_backbone(BackboneConfig(kind="colour")).embed(crops)
    assert original @ darker > 0.8 > 0.5 > original @ swapped


def test_precomputed_takes_no_images():
    backbone = load_backbone(BackboneConfig.parse("precomputed:4"))
    assert backbone.dimension == 4
    with pytest.raises(InputError, match="needs an embedding"):
        backbone.embed(CROPS)


def test_downloads_are_pinned_and_cached(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "good.bin").write_bytes(b"weights")
    (tmp_path / "model" / "bad.bin").write_bytes(b"tampered")
    pinned = f"sha256:{hashlib.sha256(b'weights').hexdigest()}"
    good = zoo.ZooModel("model", {"good.bin": pinned}, SMALL)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(zoo, "ZOO_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv(zoo.CACHE_VARIABLE, str(tmp_path / "cache"))
        (path,) = zoo.model_files(good)
        with pytest.raises(UnavailableError, match="pinned hash"):
            zoo.model_files(replace(good, hashes={"bad.bin": pinned}))
        with pytest.raises(UnavailableError, match="put the file in"):
            zoo.model_files(replace(good, hashes={"absent.bin": pinned}))
        server.shutdown()
    assert list(path.parent.iterdir()) == zoo.model_files(good) == [path]
    path.write_bytes(b"damaged")
    with pytest.raises(InputError, match="hash differs"):
        zoo.model_files(good)


def test_intels_files_match_their_pinned_hashes(shared):
    for name, model in zoo.MODELS.items():
        if name != "vehicle-reid-0001":
            assert len(zoo.model_files(model, shared / "models")) == 2


@pytest.mark.parametrize("float32_only", [False, True])
def test_osnet_agrees_with_onnx_runtime(shared, monkeypatch, float32_only):
    if float32_only:
        monkeypatch.setattr(runtime, "has_bfloat16", lambda: False)
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    path = shared / "models" / "osnet_x0_25_msmt17.onnx"
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    (expected,) = session.run(None, {session.get_inputs()[0].name: stated(CROPS, Preprocessing())})
    vectors = load_backbone(BackboneConfig.parse(str(path))).embed(CROPS)
    assert vectors == pytest.approx(unit(expected), abs=1e-4 if float32_only else 0.02)
