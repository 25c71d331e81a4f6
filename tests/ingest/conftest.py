import json
from contextlib import ExitStack, nullcontext

import pytest

from cluster.cli import main
from cluster.commands._connect import Target
from crosscam.records.added import Added
from crosscam.records.validation import validate
from crosscam.site_file import create_site
from crosscam.site_folder import SiteFolder
from tests.ingest.scenes import BlockDetector
from tests.local_site import LocalSite


class Sink:
    """Keeps every row that it is sent, repeats included. `failures` are raised first."""

    def __init__(self):
        self.rows, self.failures = [], []

    def __call__(self, table):
        if self.failures:
            raise self.failures.pop()
        self.rows += validate(table).strict().to_pylist()
        return Added(stored=len(table))


@pytest.fixture
def sink():
    return Sink()


@pytest.fixture
def detector(monkeypatch):
    """Have sources and the command find drawn blocks, so that they need no model's files."""
    detector = BlockDetector()
    for module in ("crosscam.ingest.sources", "cluster.commands._importing"):
        monkeypatch.setattr(f"{module}.load_detector", lambda config: detector)
    return detector


@pytest.fixture
def open_site(tmp_path, monkeypatch):
    """`open_site(**settings)` serves a site in-process, and points the command at it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)

    def start(**settings):
        folder = SiteFolder(tmp_path / "site")
        cameras = {"a": {}, "b": {"zone": "Asia/Tokyo"}}
        defaults = {"retention": "forever", "zone": "Europe/Berlin", "backbone": "colour"}
        limits = {"requests_per_s": 100_000}
        create_site(folder, defaults | {"cameras": cameras, "limits": limits} | settings)
        site = stack.enter_context(LocalSite(folder, None))
        monkeypatch.setattr(Target, "connect", lambda _: nullcontext(site.admin))
        site.admin.local = site
        return site.admin

    with ExitStack() as stack:
        yield start


@pytest.fixture
def ingest(capsys):
    """Run the command, and return its status, its JSON result and what it told the user."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["ingest", "--json", *map(str, arguments)])
        output = capsys.readouterr()
        return ended.value.code, json.loads(output.out or "null"), output.err

    return run
