import pytest

from crosscam.camera.models import needed_files
from crosscam.config_file import read_config
from crosscam.errors import InputError

BASICS = "retention: 30 days\nbackbone: colour\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "site.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_config(tmp_path / "site.yaml")

    return read


def test_the_defaults_are_safe(read):
    config = read(BASICS)
    assert (config.server.host, config.cameras_per_actor) == ("127.0.0.1", 1)
    assert (config.search.budget, config.search.strategy.name) == (24, "default")


def test_names_that_yaml_would_read_as_numbers_or_truth_stay_text(read):
    config = read("retention: forever\nbackbone: 0277\ncameras:\n  01:\n  1:\n  no:\n  1:30:\n")
    assert list(config.cameras) == ["01", "1", "no", "1:30"]
    assert config.backbone.name.endswith("0277")


def test_a_file_saved_on_windows_reads_the_same(read):
    text = BASICS + "cameras:\n  Tor Süd:\n    position: [1, 2.5]\n"
    assert read(text.replace("\n", "\r\n").encode("utf-8-sig")) == read(text)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("  ", "\t"),
        lambda text: text.replace("  ", "\xa0\xa0").replace(": ", ":\xa0"),
        lambda text: f"```yaml\n{text}```\n",
        lambda text: text + "name:\nsearch:\n  # budget: 8\nserver:\n  port:\n",
        lambda text: text.replace("colour", "Colour"),
    ],
    ids=["tabs", "no-break spaces", "fence", "empty settings", "case"],
)
def test_a_file_as_people_type_and_paste_it_reads_the_same(read, change):
    text = BASICS + "cameras:\n  gate:\n    position: [1, 2.5]\n  name:\n"
    assert read(change(text)) == read(text)


def test_cameras_can_share_settings(read):
    config = read(BASICS + "cameras:\n  a: &east {zone: Asia/Tokyo}\n  b: {<<: *east}\n  c:\n")
    assert [config.zone_of(name) for name in "abc"] == ["Asia/Tokyo", "Asia/Tokyo", "UTC"]


def test_relative_paths_start_at_the_site_s_folder(read, tmp_path):
    config = read(
        "retention: forever\nbackbone: m/x.onnx\ncameras: {a: {source: {folder: inbox}}}\n"
        "server: {host: 0.0.0.0, tls: {certificate: c.pem, key: /k.pem}}"
    )
    assert config.backbone.path == tmp_path / "m/x.onnx"
    assert config.cameras["a"].source.folder == tmp_path / "inbox"
    assert (config.server.tls.certificate.parent, str(config.server.tls.key)) == (
        tmp_path,
        "/k.pem",
    )


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("30 days", 2_592_000), ("1\xa0Day", 86_400), ("12h", 43_200), ("90s", 90), ("Forever", None)],
)
def test_retention(read, text, seconds):
    assert read(f"backbone: colour\nretention: {text}").retention_s == seconds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold settings"),
        ("backbone: colour", "retention must be stated"),
        ("backbone: colour\nretention:", "retention must be stated"),
        ("backbone: colour\nretention: 30", "'30' is not a period"),
        ("backbone: colour\nretention: 3m", "'3m' is not a period"),
        ("backbone: colour\nretension: 3d", "retension is not a setting; did you mean retention?"),
        (BASICS + "cameras: {a: {zones: UTC}}", "cameras.a.zones is not a setting"),
        (BASICS + "cameras: {a: {zone: Mars/Base}}", "cameras.a.zone: .*Mars/Base"),
        (BASICS + "cameras:\n  a:\n  a:", "line 5: a is repeated"),
        (BASICS + "cameras: [a, b]", "cameras must hold indented"),
        (BASICS + 'cameras: {"a\\nb": }', "printable"),
        (BASICS + "cameras:\n  a:\n\tb:", "line 5.*not tabs"),
        (BASICS + "gate:", "gate is not a setting"),
        (BASICS + "search: {budget: many}", "search.budget: .*integer"),
        (BASICS + "search: {budget: 5000}", "over limits.budget"),
        (BASICS + "search: {strategy: pattern-c}", "replay only"),
        (BASICS + "server: {host: 0.0.0.0}", "needs `tls`"),
        (BASICS + "format: 2", "format"),
        (BASICS + "name: !!python/name:os.getcwd", "line 3"),
        pytest.param(BASICS + "name: " + "[" * 100_000, "nesting", id="deep"),
        (BASICS.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_fault_is_named_in_one_line(read, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(text)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("url", ["ftp://me:hunter2@cam/", "[rtsp://me:hunter2@cam/]", "'hunter2"])
def test_no_message_shows_a_stream_s_password(read, url):
    with pytest.raises(InputError) as refusal:
        read(f"{BASICS}cameras:\n  a:\n    source:\n      url: {url}\n")
    assert "hunter2" not in str(refusal.value)


def test_a_watched_folder_on_the_head_needs_no_detector_to_start(read):
    assert needed_files(read(BASICS + "cameras: {a: {source: {folder: crops}}}")) == {}
