import pytest

from cluster.cli import main
from cluster.commands._connect import Target
from crosscam.site_folder import SiteFolder
from tests.camera.rows import DIMENSION


@pytest.fixture
def crosscam(capsys):
    """Run the command in this process, and return what it printed."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert ended.value.code == status, printed
        if status == 1:
            assert printed.err.count("\n") == 1
        return printed.out + printed.err

    return run


@pytest.fixture
def folder(crosscam, tmp_path):
    """A new site with the cameras `gate` and `pier`."""
    cameras = ("--camera", "gate", "--camera", "pier")
    crosscam("init", tmp_path / "site", "--backbone", f"precomputed:{DIMENSION}", *cameras)
    return SiteFolder(tmp_path / "site")


@pytest.fixture
def command(crosscam, monkeypatch):
    """`command(site, *arguments)` runs a client command as the admin of a `LocalSite`."""

    def run(site, *arguments, **expected):
        monkeypatch.setattr(Target, "connect", lambda _: site.client(http=site.replica()))
        return crosscam(*arguments, **expected)

    return run
