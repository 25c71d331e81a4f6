"""Galleries on a named node are reached through Ray. The shared site's Ray is the cluster."""

import shutil
import subprocess
import sys

import pytest

from crosscam.site_folder import SiteFolder
from tests.actors.through_ray import joining
from tests.camera.rows import opened, rows


@pytest.fixture
def folder(crosscam, tmp_path):
    folder = SiteFolder(tmp_path / "site")
    crosscam("init", folder.path, "--backbone", "colour")
    crosscam("camera", "add", folder.path, "gate", "--node", "127.0.0.1")
    with opened(folder) as camera:
        camera.add(rows(range(5), vectors=False))
    return folder


#: The command line, on a Python that Ray takes for another patch release than the cluster's.
OTHER_PATCH = """
import collections, sys
from cluster.cli import main
Version = collections.namedtuple("Version", "major minor micro releaselevel serial")
sys.version_info = Version(*sys.version_info)._replace(micro=99)
main()
"""


def on_cluster(site, *arguments, program=("-m", "cluster")):
    address, env = joining(site)
    command = [sys.executable, *program, *arguments, "--address", address]
    return subprocess.check_output(command, env=env, text=True)


def test_backup_and_restore_also_with_another_patch_of_python(site, folder, tmp_path):
    on_cluster(site, "backup", folder.path, tmp_path / "copy", program=("-c", OTHER_PATCH))
    assert [path.name for path in folder.camera_dir("gate").glob("*.sqlite*")] == ["gallery.sqlite"]
    shutil.rmtree(folder.cameras_dir)
    assert "Restored 1" in on_cluster(site, "restore", tmp_path / "copy", folder.path)
    with opened(folder) as camera:
        assert camera.add(rows(range(5), vectors=False)).duplicates == 5


def test_reindex_carries_the_backbone_to_the_node(site, folder, shared):
    options = "--backbone", "0287", "--models", shared / "models"
    assert "5 embedded" in on_cluster(site, "reindex", folder.path, *options)
    assert {path.suffix for path in folder.path.glob("models/*/*")} == {".xml", ".bin"}
    with opened(folder) as camera:
        assert camera.fetch(["s3"])[0].embedding.shape == (256,)
