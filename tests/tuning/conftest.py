from tests.cluster.conftest import command, crosscam  # noqa: F401
