import json
import subprocess
from pathlib import Path

import jsonschema
import pytest

from dashboards.generate import OUTPUT, render


def test_the_shipped_dashboards_are_what_the_generator_writes():
    shipped = {path.name: path.read_text() for path in OUTPUT.iterdir()}
    assert shipped == render(), "run `python -m dashboards.generate`"


@pytest.mark.parametrize("name", ["overview.json", "cameras.json"])
def test_dashboards_pass_grafanas_schema(name, shared):
    schema = json.loads((shared / "data" / "grafana-dashboard.schema.json").read_text())
    jsonschema.validate(json.loads((OUTPUT / name).read_text()), schema)


def test_each_alert_fires_when_it_should_and_only_then(prometheus_installed):
    cases = Path(__file__).with_name("alerts_test.yml")
    result = subprocess.run(["promtool", "test", "rules", cases], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
