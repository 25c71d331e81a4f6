"""An evaluation's report as tables."""

from collections.abc import Callable, Sequence

from cluster.commands._output import print_table
from crosscam.evaluation.ablation import Effect
from crosscam.evaluation.metrics import Interval, NextVisit
from crosscam.evaluation.open_world import GIVEN_UP_BY, OpenMetrics, largest_gap
from crosscam.evaluation.study import Report, Result
from crosscam.evaluation.trials import settings_used


def print_report(report: Report) -> None:
    print(f"\n{report.data}: {report.cameras:,} cameras")
    if report.results:
        print(
            f"{report.queries:,} queries, and {report.skipped:,} skipped for having no match on "
            f"another camera; {report.gallery:,} in the gallery; a budget of {report.budget:,}"
        )
    if report.ablation:
        _print_ablation(report.ablation)
    elif plain := [result for result in report.results if result.trial.blur_s is None]:
        print()
        headers = ["mTN", "rank-1", "rank-5", "rank-10", "mAP", "KB sent", "mTN, own free"]
        print_table(["Strategy", *headers, "Settings"], map(_plain_row, plain))
    if timed := [result for result in report.results if result.trial.blur_s is not None]:
        print()
        headers = ["With a target time", "pR-1", "pR-5", "pR-10", "mpR", "Settings"]
        print_table(headers, map(_timed_row, timed))
    if report.open:
        print_open(report.open)
    if report.movement:
        _print_movement(report.movement)
        _print_next_visit(report.next_visit)
    for note in report.notes:
        print(f"\n{note}")


def _plain_row(result: Result) -> list[str]:
    metrics = result.metrics
    shares = (f"{share:.1f}" for share in (*metrics.rank.values(), metrics.mAP))
    own_free = f"{metrics.mTN_own_free:.2f}" if not result.trial.strategy.splits_beforehand else ""
    sent = f"{result.bytes_sent / 1000:,.0f}"
    return [result.trial.label, f"{metrics.mTN:.2f}", *shares, sent, own_free, _settings(result)]


def _timed_row(result: Result) -> list[str]:
    shares = (f"{share:.1f}" for share in result.metrics.pR.values())
    return [result.trial.label, *shares, f"{result.metrics.mpR:.2f}", _settings(result)]


def _settings(result: Result) -> str:
    trial = result.trial
    return ", ".join(
        f"{name} {getattr(trial.strategy, name):g}"
        for name in settings_used(trial.strategy)
        if name != "gamma1"
    )


def print_open(ways: Sequence[OpenMetrics]) -> None:
    def gap(largest: float | None) -> str:
        return "too few" if largest is None else f"{largest:.2f}"

    rows: dict[str, Callable[[OpenMetrics], str]] = {
        "Targets absent / present": lambda m: f"{m.absent:,} / {m.present:,}",
        "Absent: a stranger above 0.9": lambda m: f"{m.stranger_above_90:.1f}%",
        "Absent: a stranger above 0.99": lambda m: f"{m.stranger_above_99:.1f}%",
        f"Absent: given up within {GIVEN_UP_BY} rounds": lambda m: f"{m.given_up:.1f}%",
        "Present: no true match reaches 0.1": lambda m: f"{m.missed:.1f}%",
        "Present: a true match passes 0.9": lambda m: f"{m.found:.1f}%",
        "Largest gap: results": lambda m: gap(largest_gap(m.results)),
        "Largest gap: a match remains": lambda m: gap(largest_gap(*m.remaining)),
    }
    print()
    print_table(
        ["The open protocol", *(each.way for each in ways)],
        ([name, *map(cell, ways)] for name, cell in rows.items()),
    )


def _interval(interval: Interval, digits: int) -> str:
    within = "" if interval.within is None else f" ± {interval.within:.{digits}f}"
    return f"{interval.mean:+.{digits}f}{within}"


def _print_ablation(effects: Sequence[Effect]) -> None:
    print("\nLive, with each change from the default of the same seed, and its 95% interval")
    rows = (
        [
            e.label,
            f"{e.mTN:.2f}",
            f"{e.rank1:.1f}",
            f"{e.mAP:.1f}",
            _interval(e.mTN_percent, 1),
            _interval(e.mAP_change, 2),
        ]
        for e in effects
    )
    print_table(["Strategy", "mTN", "rank-1", "mAP", "mTN, %", "mAP, points"], rows)


def _print_next_visit(estimates: dict[str, NextVisit]) -> None:
    print("\nThe next visit of held-out identities")
    rows = (
        [name, f"{each.nats:.3f}", _interval(each.behind, 3), f"{each.first_three:.1f}%"]
        for name, each in estimates.items()
    )
    print_table(["Estimate", "Nats", "DaCM's lead", "Camera among the first three"], rows)


def _print_movement(nats: dict[str, float]) -> None:
    print("\nMovement of held-out identities (larger is better)")
    rows = ([name, f"{value:.3f}"] for name, value in nats.items())
    print_table(["Estimate", "Log-likelihood of camera and delay"], rows)
