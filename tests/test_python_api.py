"""The names at the top of the package, used as docs/python.md shows."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import crosscam
from cluster.cli import main
from crosscam.errors import ConflictError

PAGE = (Path(__file__).parents[1] / "docs" / "python.md").read_text()


def test_importing_loads_nothing_and_no_name_needs_ray():
    program = """
import sys, crosscam
assert not {"numpy", "pydantic"} & sys.modules.keys()
assert all(getattr(crosscam, name).__name__ == name for name in crosscam.__all__)
assert not {"ray", "fastapi"} & sys.modules.keys() and not hasattr(crosscam, "other")
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_page_runs_and_finds_the_target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in re.findall(r"crosscam ((?:simulate|init site|camera add) [^`\n]+)", PAGE):
        with pytest.raises(SystemExit, match="0"):
            main(shlex.split(command))
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.S)), names)

    identity_of = {row["id"]: row["identity"] for row in names["gallery"].to_pylist()}
    assert identity_of[names["matches"][0].crop.id] == names["photo"]["identity"]
    assert names["later"].number == 2
    assert names["report"].results[0].metrics.mAP > 20
    with crosscam.open_site("site") as cloud:
        admin = cloud.users.named("admin")
        kept = cloud.searches.read(admin, names["reply"].search_id)
        assert kept.results == names["reply"].results
        with pytest.raises(ConflictError, match="is running"), crosscam.open_site("site"):
            pass
