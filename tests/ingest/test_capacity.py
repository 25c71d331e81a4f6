import json

import pytest

from cluster.cli import main
from tests.ingest.live_camera import mjpeg_camera
from tests.ingest.scenes import RED, film, picture


@pytest.fixture
def capacity(detector, monkeypatch, capsys):
    monkeypatch.setattr("crosscam.ingest.detectors.load_detector", lambda _: detector)

    def run(*arguments):
        with pytest.raises(SystemExit):
            main(["capacity", "--json", "--backbone", "colour", *map(str, arguments)])
        output = capsys.readouterr()
        return json.loads(output.out or "null"), output.err

    return run


def test_a_file_is_measured(capacity, tmp_path):
    cost, _ = capacity(film(tmp_path / "a.mp4", [(1, RED)], 10))
    assert cost["footage_s"] == pytest.approx(10, abs=0.3)
    assert cost["crops"] and cost["embedding_s"] > 0
    spent_s = cost["analysis_s"] + cost["embedding_s"]
    assert cost["streams_per_core"] == pytest.approx(cost["footage_s"] / spent_s)


def test_an_endless_stream_is_measured_for_a_while(capacity):
    with mjpeg_camera(lambda _: picture(0, [])) as place:
        cost, told = capacity(f"http://me:secret@{place}/", "--seconds", 2)
    assert cost["streams_per_core"] > 0 and "secret" not in told
    assert "give a recording" in capacity()[1]
