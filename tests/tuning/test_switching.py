import subprocess
import sys

import numpy as np
import pytest

from crosscam.backbones import BackboneConfig, load_backbone, tuned
from crosscam.backbones.base import file_hash
from crosscam.camera.models import copy_here, needed_files
from crosscam.site_folder import SiteFolder
from crosscam.tuning.trainer import Trainer
from tests.camera.rows import opened, rows
from tests.tuning.tiny import SIZE, tiny_backbone

CROPS = np.random.default_rng(0).integers(256, size=(4, 16, 8, 3), dtype=np.uint8)


@pytest.fixture
def file(tmp_path):
    """A tuned file that has learned nothing, and says that it came from the vehicle model."""
    model, _ = load_backbone(tiny_backbone(tmp_path / "tiny.onnx")).graph()
    about = tuned.About(
        runs_on="openvino",
        original="vehicle-reid-0001@0",
        preprocessing=SIZE,
        dimension=48,
        familiar=[],
    )
    (tmp_path / "a.tuned").write_bytes(
        tuned.pack(about, Trainer(model, SIZE, CROPS).for_openvino())
    )
    return tmp_path / "a.tuned"


@pytest.fixture
def folder(crosscam, tmp_path):
    crosscam("init", tmp_path / "site", "--backbone", "colour", "--camera", "gate")
    with opened(SiteFolder(tmp_path / "site")) as camera:
        camera.add(rows(range(5), vectors=False))
    return SiteFolder(tmp_path / "site")


def test_a_node_gets_the_weights_from_the_site_and_runs_them_without_torch(
    crosscam, folder, file, tmp_path
):
    wanted = load_backbone(BackboneConfig.parse(str(file))).embed(CROPS[:1] * 0)[0, 0]
    assert "vehicle-reid-0001-tuned@" in crosscam("reindex", folder.path, "--backbone", file)
    assert folder.load().sees == "vehicles"
    assert "switch backbone" in crosscam("audit", "--site", folder.path)
    file.unlink()

    ((settings, paths),) = needed_files(folder.load()).items()
    hashes = {path: file_hash(path) for path in paths}
    there = copy_here(settings, hashes, SiteFolder(tmp_path / "node"), lambda p: p.read_bytes())
    assert there.path.is_relative_to(tmp_path / "node")
    program = f"""
import sys, numpy
from crosscam.backbones import BackboneConfig, load_backbone
backbone = load_backbone(BackboneConfig.model_validate_json({there.model_dump_json()!r}))
assert abs(backbone.embed(numpy.zeros((1, 16, 8, 3), "uint8"))[0, 0] - {wanted}) < 0.01
assert not any(sys.modules.get(name) for name in ("torch", "scipy", "openvino_telemetry"))
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_a_sighting_with_no_crop_stops_a_switch_either_way(crosscam, folder, file):
    def add_without_crop(dimension):
        table = rows([dimension], images=False).drop_columns("embedding")
        with opened(folder) as camera:
            assert camera.add(table.append_column("embedding", [[[1.0] * dimension]])).stored == 1

    switch, undo = (("reindex", folder.path, *each) for each in (["--backbone", file], ["--undo"]))
    assert "no switch to undo" in crosscam(*undo, status=1)
    add_without_crop(256)
    assert "1 sightings have no crop" in crosscam(*switch, status=1)
    assert not (folder.cloud_dir / "backbones").exists()
    crosscam(*switch, "--delete-without-crop")
    add_without_crop(48)
    assert "1 sightings have no crop" in crosscam(*undo, status=1)
    assert folder.load().backbone.kind == "tuned"


def test_a_damaged_file_changes_nothing(crosscam, folder, file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert "is damaged" in crosscam("reindex", folder.path, "--backbone", file, status=1)
    assert folder.load().backbone.kind == "colour"
