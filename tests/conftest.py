"""Fixtures for all tests. The suite shares one running site, because Ray is slow to start."""

import itertools
import os
import shutil
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from cluster import demo_site, run_state
from cluster.launch import LaunchedSite, launched
from crosscam import site_file
from crosscam.simulation.scenario import Scenario
from crosscam.site_folder import SiteFolder

_numbers = itertools.count(1)
#: Folders whose tests share a costly fixture, such as a fitted model or the browser.
_SHARING = {
    "search": "streets",
    "fitting": "streets",
    "gallery": "streets",
    "evaluation": "tables",
    "serve_app": "local",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` runs two processes. Keep the tests that share a fixture in one of them."""
    for item in items:
        folder = item.path.relative_to(Path(__file__).parent).parts[0]
        group = "site" if "site" in item.fixturenames else _SHARING.get(folder, item.path.stem)
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def _short_rehearsals():
    """Most of a fit's time goes to training and to searches. Tests make do with less of both."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("crosscam.fitting.ranking._MOST_OBJECTS", 50)
        patch.setattr("crosscam.fitting.calibration._MOST_DRAWN", 120)
        patch.setattr("crosscam.fitting.check._MOST_SEARCHES", 60)
        patch.setattr("crosscam.movement.training._EPOCHS", 8)
        patch.setattr("crosscam.fitting.sharpening._EPOCHS", 2)
        yield


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of test data that is not part of the project."""
    named = os.environ.get("CROSSCAM_TEST_DATA")
    if not named:
        pytest.skip("set CROSSCAM_TEST_DATA to the folder of test data and models")
    for part in ("data", "models", "video"):
        assert (Path(named) / part).is_dir(), f"CROSSCAM_TEST_DATA has no {part} folder: {named}"
    return Path(named).resolve()


@pytest.fixture(scope="session")
def prometheus_installed():
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        assert not os.environ.get("CI"), "CI must have Prometheus on PATH"
        pytest.skip("install Prometheus to test the monitoring")


class FakeClock:
    """Shifts what `time.time` and `time.monotonic` return in this process."""

    def __init__(self, monkeypatch):
        self._wall_s = self._running_s = 0.0
        wall, monotonic = time.time, time.monotonic
        monkeypatch.setattr(time, "time", lambda: wall() + self._wall_s)
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + self._running_s)

    def step(self, seconds):
        """Set the wall clock alone, which is also all that a stopped site sees of time."""
        self._wall_s += seconds

    def run(self, seconds):
        self._running_s += seconds
        self._wall_s += seconds


@pytest.fixture
def clock(monkeypatch):
    return FakeClock(monkeypatch)


@dataclass(frozen=True)
class SharedSite(LaunchedSite):
    """`cameras` are the simulated ones: search them, but write only to those of `new_camera`."""

    truth: demo_site.Truth
    cameras: list[str]


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The demo site, served by two replicas: 8 cameras in two actors, with a fitted model."""
    folder = SiteFolder(tmp_path_factory.mktemp("site"))
    settings = {
        "cameras_per_actor": 6,
        "search": {"deadline_s": 20},
        "server": {"replicas": 2},
        "limits": {"requests_per_s": 100_000, "failed_sign_ins_per_s": 100_000},
    }
    scenario = Scenario(cameras=8, sightings=1200, hours=1, train_sightings=1600, queries=12)
    truth, train = demo_site.write_demo_site(folder, scenario, settings)
    demo_site.fit_demo_model(folder, train)
    with launched(folder) as running:
        yield SharedSite(**vars(running), truth=truth, cameras=list(folder.load().cameras))


@pytest.fixture
def new_camera(site):
    """`new_camera(name=None, **settings)` adds an empty camera to `site` for this test."""

    def change(edit, *arguments):
        edit(site.folder, *arguments)
        assert run_state.wait_until_applied(site.folder)

    def add(name=None, **settings):
        name = name or f"new{next(_numbers)}"
        change(site_file.add_camera, name, settings)
        stack.callback(change, site_file.remove_camera, name)
        return name

    with ExitStack() as stack:
        yield add
