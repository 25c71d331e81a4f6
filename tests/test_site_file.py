import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from crosscam import site_file
from crosscam.errors import ConflictError, InputError
from crosscam.site_file import SiteText
from crosscam.site_folder import SiteFolder

TEXT = """\
# about the file
retention: forever  # about retention
backbone: 0277

# about cameras
cameras:
  # about 01
  01:
    zone: Asia/Tokyo  # about its zone
  # about 1
  1: {clock_offset_s: 1.50}
  # about bare
  bare:
  # about masked
  masked:
    masks:
      - [[0, 0], [1, 0], [1, 1]]
  # about last
  last:
    source:
      url: 'rtsp://door/live'

# about the name
name: no
# about the end
"""
NAMES = ["01", "1", "bare", "masked", "last", "null", "a: #b", "<<", "Süd 🚪", "1e3", "*x"]
SETTINGS = {
    "zone": "Europe/Berlin",
    "position": (1e-7, -2),
    "masks": [[[0, 0], [0.5, 0], [1, 1]]],
    "source": {"url": "rtsp://a:%23b@door/live?x=1"},
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "site.yaml").write_text(TEXT)
    return SiteFolder(tmp_path)


def test_an_edit_changes_its_own_lines_only(folder):
    site_file.add_camera(folder, "no", {"position": (1, 2.5)})
    added = "      url: 'rtsp://door/live'\n"
    expected = TEXT.replace(added, added + '  "no":\n    position: [1, 2.5]\n')
    assert folder.config_file.read_text() == expected
    site_file.remove_camera(folder, "no")
    assert folder.config_file.read_text() == TEXT
    assert folder.config_file.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("seed", range(12))
def test_any_edits_keep_every_line_of_comment(folder, seed):
    draw, current = random.Random(seed), SiteText(TEXT, folder.config_file)
    comments = [line.strip() for line in TEXT.splitlines() if line.lstrip().startswith("#")]
    for _ in range(8):
        name, key = draw.choice(NAMES), draw.choice(list(SETTINGS))
        place, value = draw.choice([((name,), {}), ((name, key), SETTINGS[key])])
        value = draw.choice([value, None])
        current = current.changed({("cameras", *place): value})
        lines = [line.strip() for line in current.text.splitlines()]
        assert [line for line in lines if line.startswith("#")] == comments, current.text
        assert (name in current.config.cameras) == (len(place) == 2 or value is not None)


def test_cameras_that_share_settings_are_changed_one_at_a_time(tmp_path):
    text = (
        "retention: forever\nbackbone: colour\ncameras:\n"
        "  a: &usual\n    zone: Asia/Tokyo\n    source: {url: 'rtsp://a/'}\n"
        "  b: *usual\n  c:\n    <<: *usual\n"
    )
    before = SiteText(text, tmp_path / "site.yaml")
    for name in "abc":
        after = before.changed({("cameras", name, "source", "url"): "rtsp://new/"}).config
        assert [key for key, each in after.cameras.items() if "new" in each.source.label] == [name]
    with pytest.raises(ConflictError, match="by hand"):
        before.changed({("cameras", "c", "zone"): None})


def test_editors_at_once_lose_nothing(folder):
    names = [f"new{number}" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: site_file.add_camera(folder, name, {}), names))
    assert folder.load().cameras.keys() >= set(names)


def test_an_edit_by_hand_meanwhile_is_not_overwritten(folder):
    with site_file.editing(folder) as editor, pytest.raises(ConflictError, match="meanwhile"):
        folder.config_file.write_text(TEXT + "zone: UTC\n")
        editor.change({("name",): "other"})
    assert folder.config_file.read_text() == TEXT + "zone: UTC\n"


def test_an_unsound_change_is_not_written(folder):
    with pytest.raises(InputError, match="retention"):
        site_file.set_section(folder, "retention", "a while")
    assert folder.config_file.read_text() == TEXT


def test_a_new_file_means_the_same_to_other_readers(tmp_path):
    settings = {"name": "no", "retention": "forever", "backbone": "0277", "simulated": True}
    settings["cameras"] = {"010": {"position": [1, 2.5]}, "null": {}}
    site_file.create_site(SiteFolder(tmp_path), settings)
    assert yaml.safe_load((tmp_path / "site.yaml").read_text()) == {"format": 1, **settings}
