"""Printing a benchmark's rows beside their targets."""

import operator
from collections.abc import Iterable
from typing import NamedTuple

from cluster.commands._output import print_table
from cluster.placement import machine_size

_COMPARISONS = {"<=": operator.le, ">=": operator.ge}


class Row(NamedTuple):
    """Our figure, a peer's, and optionally a bound such as ("<=", 0.5) on their ratio."""

    measure: str
    ours: float
    peer: str
    theirs: float
    target: tuple[str, float] | None = None


def print_rows(title: str, rows: Iterable[Row]) -> None:
    cores, memory = machine_size()
    print(f"\n{title} ({cores} cores, {memory / 2**30:.0f} GiB)")
    headers = ["Measure", "crosscam", "Peer", "Peer's", "Ratio", "Target", "Result"]
    print_table(headers, map(_cells, rows))


def figure(value: float) -> str:
    """Return a number to about four digits, and never with an exponent."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _cells(row: Row) -> list[str]:
    ratio = row.ours / row.theirs
    verdict = ["", ""]
    if row.target:
        sign, bound = row.target
        verdict = [f"{sign} {bound:.3g}", "met" if _COMPARISONS[sign](ratio, bound) else "MISSED"]
    return [row.measure, figure(row.ours), row.peer, figure(row.theirs), f"{ratio:.3f}", *verdict]
