import pytest

from crosscam.errors import InputError
from crosscam.monitoring.load import WAVE_SIGHTINGS, Load, LoadRun
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from tests.local_site import LocalSite


def open_site(path, cameras):
    folder = SiteFolder(path)
    create_site(folder, {"retention": "forever", "backbone": "colour", "cameras": cameras})
    return LocalSite(folder, truth=None)


def test_drawn_crops_are_stored_and_found_and_no_search_is_left_open(tmp_path):
    with open_site(tmp_path, {"Tor Süd": {}, "a/b": {}}) as site:
        run = LoadRun(site.admin, Load(1, sightings_per_s=1e4, think_s=0.01, waves=1, seed=0))
        report = run.run(120, done=lambda: run.report.totals["found"] >= 2)
        assert report.totals["found"] >= 2
        assert report.totals["sightings"] == WAVE_SIGHTINGS
        assert {each.name: each.sightings for each in site.admin.cameras()} == report.sightings
        assert site.admin.searches() == []


def test_one_camera_is_too_few(tmp_path):
    with open_site(tmp_path, {"only": {}}) as site, pytest.raises(InputError, match="two cameras"):
        LoadRun(site.admin, Load())
