"""Cut an edge node off while it records, and restart the head and the node. It needs root."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from cluster.commands._output import print_table
from tests.cluster_up import outage
from tests.cluster_up.installation import CAMERAS, installed


def main(minutes: float = 10) -> None:
    """Exit 1 unless every pass that the node could see is found, once."""
    with TemporaryDirectory() as folder, installed(Path(folder)) as cluster:
        cluster.west.power_on()
        cluster.wait_for(CAMERAS)
        with cluster.streaming() as camera:
            outcome = outage.run(cluster, camera, 60 * minutes)
    figures = {
        "cut off, s": round(outcome.cut_off_s),
        "passes that the node could see": len(outcome.visible),
        "of those, not found": len(outcome.missed),
        "passes found twice": len(outcome.doubled),
        "passes lost outside a named gap": len(outcome.unreported),
        "gap named for the node's restart, s": round(outcome.gap_s, 1),
        "from the link's return until all cameras answer, s": round(outcome.rejoined_s),
    }
    print_table(["Figure", "Value"], figures.items())
    raise typer.Exit(1 if outcome.missed or outcome.doubled or outcome.unreported else 0)


if __name__ == "__main__":
    typer.run(main)
