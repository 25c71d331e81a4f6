import socket
import subprocess
import sys

import pytest

from cluster.commands._output import print_table
from crosscam import site_file
from crosscam.site_folder import SiteFolder


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from cluster import cli; cli.build();"
        "print({'ray', 'torch', 'numpy', 'pyarrow', 'fastapi', 'openvino'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_init_writes_a_private_site_and_states_its_retention(crosscam, tmp_path):
    folder = SiteFolder(tmp_path / "site")
    assert "30 days" in crosscam("init", folder.path, "--camera", "01", "--camera", "Tor Süd")
    config = folder.load()
    assert (list(config.cameras), config.retention_s) == (["01", "Tor Süd"], 30 * 86_400)
    assert config.backbone.name.endswith("0277")
    for path in (folder.path, folder.token_file, folder.config_file):
        assert path.stat().st_mode & 0o077 == 0
    assert "exists already" in crosscam("init", folder.path, status=1)


@pytest.mark.parametrize("option", ["--zone", "--retention", "--backbone"])
def test_init_with_a_bad_option_writes_nothing(crosscam, tmp_path, option):
    assert "nonsense" in crosscam("init", tmp_path / "site", option, "nonsense", status=1)
    assert not list(tmp_path.iterdir())


def test_serve_names_what_keeps_it_from_starting(crosscam, tmp_path):
    assert "crosscam init" in crosscam("serve", tmp_path, status=1)
    crosscam("init", tmp_path, "--models", tmp_path / "nowhere", "--port", 0)
    assert "nowhere" in crosscam("serve", tmp_path, status=1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in crosscam("serve", tmp_path, "--port", port, status=1)
    site_file.set_section(SiteFolder(tmp_path), "backbone", "colour")
    SiteFolder(tmp_path).model_file.write_text("damaged")
    assert "not a site model" in crosscam("serve", tmp_path, status=1)
    tls = {"certificate": "c.pem", "key": "k.pem"}
    site_file.set_section(SiteFolder(tmp_path), "server", {"tls": tls})
    assert "c.pem" in crosscam("serve", tmp_path, status=1)


@pytest.mark.parametrize(
    "cameras",
    [
        "cameras:\n    # kept\n    01:\n        zone: Asia/Tokyo\n\n    b:\nname: x",
        "cameras: {01: {zone: Asia/Tokyo}, b: }\n# kept\nname: x",
        "name: x # kept\ncameras: {\n  01: {zone: Asia/Tokyo},\n  b: {}\n}\n",
    ],
)
def test_cameras_are_added_and_removed_in_any_layout(crosscam, tmp_path, cameras):
    folder = SiteFolder(tmp_path)
    folder.config_file.write_text(f"retention: forever\nbackbone: colour\n{cameras}")
    crosscam("camera", "add", tmp_path, "null", "--position", 1, 2, "--clock-offset", -3.5)
    crosscam("camera", "remove", tmp_path, "b")
    config = folder.load()
    assert (list(config.cameras), config.zone_of("01")) == (["01", "null"], "Asia/Tokyo")
    assert (config.cameras["null"].position, config.cameras["null"].clock_offset_s) == (
        (1, 2),
        -3.5,
    )
    for name in config.cameras:
        crosscam("camera", "remove", tmp_path, name)
    crosscam("camera", "add", tmp_path, "a: #b")
    assert (list(folder.load().cameras), folder.load().name) == (["a: #b"], "x")
    assert "# kept" in folder.config_file.read_text()


def test_a_refused_camera_change_leaves_the_file_alone(crosscam, tmp_path):
    crosscam("init", tmp_path, "--camera", "a")
    before = (tmp_path / "site.yaml").read_text()
    assert "already" in crosscam("camera", "add", tmp_path, "a", status=1)
    assert "URL" in crosscam("camera", "add", tmp_path, "b", "--url", "nonsense", status=1)
    assert "no camera b" in crosscam("camera", "remove", tmp_path, "b", status=1)
    assert (tmp_path / "site.yaml").read_text() == before


def test_a_table_s_cells_cannot_drive_the_terminal(capsys):
    print_table(["Reason"], [["[b]Süd[/b]\x1b[2J"]])
    assert "[b]Süd[/b]\\x1b[2J" in capsys.readouterr().out
