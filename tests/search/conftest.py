import pytest

from crosscam.search.planning import waves


@pytest.fixture(autouse=True, scope="module")
def waves_on_small_sites():
    """Sites of a size to test on would otherwise be scanned whole."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(waves, "SCORES_A_CROP", 0)
        yield
