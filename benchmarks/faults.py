"""Deal seeded, mixed faults to a site under ingest, searches and erasures, and look for harm."""

import math
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.kills import main as only_kills
from benchmarks.mixed_faults.run import run
from cluster.commands._output import print_table

_INSIDE = "CROSSCAM_OWN_MOUNTS"


def main(faults: int = 300, seed: int = 0, minutes: float = math.inf, kills: int = 0) -> None:
    """Exit 1 if any harm was done. With --kills, deal only that many kills, under a higher load."""
    if kills:
        only_kills(kills, seed)
    if _INSIDE not in os.environ:
        command = ["unshare", "--map-root-user", "--mount", *sys.orig_argv]
        os.execvpe("unshare", command, os.environ | {_INSIDE: "1"})
    with TemporaryDirectory() as scratch:
        outcome = run(Path(scratch), faults, seed, minutes)
    print_table(["Figure", "Value"], outcome.figures().items())
    print("\n".join(outcome.harm) or "No harm was done.")
    raise typer.Exit(1 if outcome.harm else 0)


if __name__ == "__main__":
    typer.run(main)
