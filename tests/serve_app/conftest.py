"""`local`: a small simulated site of this test's own, served in-process."""

import shutil

import pytest

from cluster import demo_site
from crosscam.simulation.scenario import Scenario
from crosscam.site_folder import SiteFolder
from tests.local_site import LocalSite


@pytest.fixture(scope="session")
def _template(tmp_path_factory):
    folder = SiteFolder(tmp_path_factory.mktemp("template"))
    scenario = Scenario(cameras=4, sightings=300, hours=1, train_sightings=1000, queries=6)
    settings = {"zone": "Europe/Berlin", "limits": {"requests_per_s": 100_000}}
    truth, train = demo_site.write_demo_site(folder, scenario, settings)
    demo_site.fit_demo_model(folder, train)
    return folder, truth


@pytest.fixture
def open_local(_template, tmp_path):
    """`open_local(**settings)` serves this test's copy of the site; closing it stops it."""
    template, truth = _template
    folder = SiteFolder(shutil.copytree(template.path, tmp_path / "site"))
    return lambda **settings: LocalSite(folder, truth, **settings)


@pytest.fixture
def local(open_local):
    with open_local() as site:
        yield site
