"""First rounds over HTTP, here and in another checkout, taking turns on one machine."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.stock import CACHE
from cluster.commands._output import print_table

#: Each checkout runs this with its own code, so it may use only what both have.
_TURN = """
import json, sys
from benchmarks.scenario import one_day
from benchmarks.stock import Stock
from benchmarks.timing import Questions
stock = Stock(one_day(int(sys.argv[1])))
questions = Questions(stock.dataset, 100)
with stock.site() as site:
    questions.over_http(site)
    timings = [questions.over_http(site, placed) for placed in (True, False)]
print(json.dumps([figure for each in timings for figure in (each.median_ms, each.matches)]))
"""


def turn(checkout: Path, cache: Path, cameras: int) -> list[float]:
    environment = os.environ | {"PYTHONPATH": str(checkout), "CROSSCAM_BENCH_CACHE": str(cache)}
    command = [sys.executable, "-c", _TURN, str(cameras)]
    printed = subprocess.check_output(command, cwd=checkout, env=environment, text=True)
    return json.loads(printed.splitlines()[-1])


def main(
    other: Annotated[Path, typer.Argument(exists=True, file_okay=False, resolve_path=True)],
    cameras: int = 200,
    turns: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    """Print each turn's medians. Each checkout fits its own model and keeps its own galleries."""
    sides = {"This": (Path(__file__).parents[1], CACHE), "Other": (other, CACHE / "other")}
    runs = np.array([[turn(*side, cameras) for side in sides.values()] for _ in range(turns)])
    print_table(
        ["Checkout", "Camera and time, ms", "True matches", "A photo alone, ms", "True matches"],
        (
            [name, *(", ".join(f"{value:.1f}" for value in figure) for figure in own.T)]
            for name, own in zip(sides, runs.swapaxes(0, 1), strict=True)
        ),
    )


if __name__ == "__main__":
    typer.run(main)
