from contextlib import ExitStack

import pytest

from crosscam.cloud.hosts import LocalHosts
from crosscam.cloud.network import Network
from crosscam.config import SiteConfig
from crosscam.site_folder import SiteFolder
from tests.camera.rows import DIMENSION


@pytest.fixture
def folder(tmp_path):
    return SiteFolder(tmp_path / "site")


@pytest.fixture
def start(folder):
    """`start(**settings)` opens the site in-process, in place of any that it opened before."""
    with ExitStack() as stack:

        def start(**settings):
            stack.close()
            basics = {"retention": "forever", "backbone": f"precomputed:{DIMENSION}"}
            config = SiteConfig.model_validate(basics | {"cameras": {"gate": {}}} | settings)
            network = Network(LocalHosts(folder, config))
            stack.callback(network.hosts.close)
            return network

        yield start
