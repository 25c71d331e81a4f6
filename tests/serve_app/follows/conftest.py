import pytest

from tests.followed import Followed


@pytest.fixture
def followed(local):
    return Followed(local)
