"""What `ray up` does with deploy/site.yaml on the head."""

import shutil
from pathlib import Path

import pytest

from crosscam import site_file
from crosscam.site_folder import SiteFolder

SHIPPED = Path(__file__).parents[2] / "deploy" / "site.yaml"
MASKS = (((0, 0), (1, 0), (1, 1)),)


class Deployment:
    def __init__(self, crosscam, path):
        self.head, self.file = SiteFolder(path / "site"), path / "deployed.yaml"
        self._crosscam = crosscam
        crosscam("init", self.head.path)
        for copy in (self.file, self.head.config_file):
            shutil.copy(SHIPPED, copy)
        self.up()

    def up(self, *options, status=0):
        command = "node", "settings", self.file, "--site", self.head.path, *options
        return self._crosscam(*command, status=status)

    def edit(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))

    def edit_on_head(self, *place, to):
        with site_file.editing(self.head) as editor:
            editor.change({("cameras", *place): to})


@pytest.fixture
def deployment(crosscam, tmp_path):
    return Deployment(crosscam, tmp_path)


def test_with_no_edits_on_the_head_the_file_is_taken_as_it_is(deployment):
    deployment.edit("  lobby:\n    node: 192.0.2.12\n", "# The lobby is gone.\n")
    assert "Kept" not in deployment.up()
    assert deployment.head.config_file.read_text() == deployment.file.read_text()


def test_edits_on_the_head_outlast_every_deployment(deployment):
    deployment.edit_on_head("gate", "masks", to=MASKS)
    deployment.edit_on_head("yard", to={"source": {"url": "rtsp://u:secret@yard/"}})
    deployment.edit_on_head("lobby", to=None)
    for old, new in (("30 days", "7 days"), ("192.0.2.11", "192.0.2.13"), ("", "")):
        deployment.edit(old, new)
        assert "cameras.gate.masks, cameras.yard, cameras.lobby" in deployment.up()
    config = deployment.head.load()
    assert (config.retention, list(config.cameras)) == ("7 days", ["gate", "yard"])
    assert (config.cameras["gate"].node, config.cameras["gate"].masks) == ("192.0.2.13", MASKS)
    assert config.cameras["yard"].source.stream_url() == "rtsp://u:secret@yard/"


@pytest.mark.parametrize("options", [(), ("--check",)])
def test_a_clash_is_refused_and_shown_without_passwords(deployment, options):
    deployment.edit_on_head("gate", "source", to={"url": "rtsp://u:secret@gate/"})
    deployment.edit_on_head("gate", "zone", to="Asia/Tokyo")
    deployment.edit_on_head("lobby", "masks", to=MASKS)
    deployment.edit("# source:", "zone: Europe/Paris\n    source:")
    deployment.edit("  lobby:\n    node: 192.0.2.12\n", "")
    before = deployment.head.config_file.read_text()
    said = deployment.up(*options, status=1)
    assert 'cameras.gate.zone is "Asia/Tokyo" on the head and "Europe/Paris" there' in said
    assert "cameras.gate.source.url" in said and "cameras.lobby is set on the head" in said
    assert "secret" not in said and "password" not in said
    assert deployment.head.config_file.read_text() == before

    shutil.copy(deployment.head.config_file, deployment.file)
    deployment.up()
    deployment.edit("Asia/Tokyo", "Europe/Paris")
    deployment.up()
    assert deployment.head.load().zone_of("gate") == "Europe/Paris"


def test_a_head_that_kept_no_record_loses_nothing(deployment):
    (deployment.head.cloud_dir / "deployed.yaml").unlink()
    deployment.edit_on_head("yard", to={})
    deployment.up()
    assert list(deployment.head.load().cameras) == ["gate", "lobby", "yard"]
