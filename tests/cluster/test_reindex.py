from contextlib import closing

import numpy as np
import pytest

from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.errors import ConflictError
from crosscam.gallery import reindex
from crosscam.images import decode_image
from crosscam.records.schema import embeddings
from crosscam.site_folder import SiteFolder
from tests.camera.rows import DIMENSION, on_disk, opened, rows

COLOUR = BackboneConfig(kind="colour")


@pytest.fixture
def folder(crosscam, tmp_path):
    cameras = ("--camera", "gate", "--camera", "empty", "--camera", "unopened")
    crosscam("init", tmp_path, "--backbone", f"precomputed:{DIMENSION}", *cameras)
    with opened(SiteFolder(tmp_path)) as camera, opened(SiteFolder(tmp_path), "empty"):
        camera.add(rows(range(300)))
        camera.gallery.erase_ids(["s0", "s100"], dry_run=False)
    return SiteFolder(tmp_path)


def test_an_interrupted_run_resumes_and_never_mixes_backbones(crosscam, folder):
    path = folder.gallery_file("gate")
    with closing(reindex.reindex(path, COLOUR)) as steps:
        assert [next(steps), next(steps)] == [0, 255]
    before = folder.config_file.read_text()
    folder.config_file.write_text(before.replace("precomputed", "colour").replace("dimension", "#"))
    with pytest.raises(ConflictError, match="crosscam reindex"):
        opened(folder)
    with closing(reindex.reindex(path, COLOUR)) as steps:
        assert next(steps) == 255
    assert "298 embedded" in crosscam("reindex", folder.path)
    assert "0 embedded" in crosscam("reindex", folder.path)

    kept = rows(number for number in range(1, 300) if number != 100)
    expected = load_backbone(COLOUR).embed(map(decode_image, kept["image"].to_pylist()))
    with opened(folder) as camera, opened(folder, "empty") as empty:
        assert np.array_equal(embeddings(camera.gallery.sample(999)), expected)
        assert camera.add(rows([0, 400], vectors=False)).stored == 1
        assert empty.add(rows([1], camera="empty", vectors=False)).stored == 1
    assert on_disk(folder.path, [vector.tobytes() for vector in embeddings(kept)]) == []


def test_going_back_to_the_old_backbone_drops_the_half_made_vectors(folder):
    with closing(reindex.reindex(folder.gallery_file("gate"), COLOUR)) as steps:
        next(steps), next(steps)
    made = load_backbone(COLOUR).embed([decode_image(rows([4])["image"][0].as_py())]).tobytes()
    pieces = [made[:128], made[-128:]]
    assert on_disk(folder.path, pieces)
    with opened(folder) as camera:
        assert len(camera.gallery.index) == 298
        assert not on_disk(folder.path, pieces)


def test_sightings_with_no_crop_are_deleted_only_on_request(crosscam, folder):
    with opened(folder) as camera:
        camera.add(rows([500, 501], images=False))
    command = ("reindex", folder.path, "--backbone", "colour")
    assert "2 sightings have no crop" in crosscam(*command, status=1)
    assert folder.load().backbone.kind == "precomputed"
    assert "298 embedded, 2 deleted" in crosscam(*command, "--delete-without-crop")
    assert folder.load().backbone == COLOUR


def test_a_running_site_is_refused(crosscam, folder):
    with folder.held():
        assert "stop it first" in crosscam("reindex", folder.path, "--backbone", "colour", status=1)
