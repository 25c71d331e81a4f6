import pytest

from tests.cluster.conftest import crosscam  # noqa: F401
from tests.ingest.conftest import detector, ingest, open_site  # noqa: F401


@pytest.fixture
def local(open_site):  # noqa: F811
    """A site with the cameras `a` and `b` that keeps clips."""
    return open_site(clips="7 days").local
