import pytest

from crosscam.records.added import Added
from crosscam.records.validation import validate
from tests.ingest.scenes import BlockDetector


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
    for module in ("crosscam.ingest.sources", "cluster.commands._ingesting"):
        monkeypatch.setattr(f"{module}.load_detector", lambda config: detector)
    return detector
