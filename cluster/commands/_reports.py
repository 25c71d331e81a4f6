"""An evaluation's report as tables."""

from cluster.commands._output import print_table
from crosscam.evaluation.study import Report, Result
from crosscam.evaluation.trials import settings_used


def print_report(report: Report) -> None:
    print(f"\n{report.data}: {report.cameras:,} cameras")
    if report.results:
        print(
            f"{report.queries:,} queries, and {report.skipped:,} skipped for having no match on "
            f"another camera; {report.gallery:,} in the gallery; a budget of {report.budget:,}"
        )
    if plain := [result for result in report.results if result.trial.blur_s is None]:
        print()
        headers = ["mTN", "rank-1", "rank-5", "rank-10", "mAP", "KB sent", "mTN, own free"]
        print_table(["Strategy", *headers, "Settings"], map(_plain_row, plain))
    if timed := [result for result in report.results if result.trial.blur_s is not None]:
        print()
        headers = ["With a target time", "pR-1", "pR-5", "pR-10", "mpR", "Settings"]
        print_table(headers, map(_timed_row, timed))
    for result in plain:
        trial = result.trial
        if result.metrics.calibration and not (
            trial.swept or trial.strategy.without or trial.fitting.without
        ):
            _print_calibration(result)
    if report.movement:
        _print_movement(report.movement)


def _plain_row(result: Result) -> list[str]:
    metrics = result.metrics
    shares = (f"{share:.1f}" for share in (*metrics.rank.values(), metrics.mAP))
    own_free = f"{metrics.mTN_own_free:.2f}" if result.trial.strategy.split == "bids" else ""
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


def _print_calibration(result: Result) -> None:
    print(f"\nProbabilities of results from other cameras ({result.trial.label})")
    rows = (
        [
            f"{b.low:g} to {b.high:g}",
            f"{b.results:,}",
            f"{b.mean_probability:.3f}",
            f"{b.true_share:.3f}",
        ]
        for b in result.metrics.calibration
    )
    print_table(["Stated", "Results", "Their mean", "True"], rows)


def _print_movement(nats: dict[str, float]) -> None:
    print("\nMovement of held-out identities (larger is better)")
    rows = ([name, f"{value:.3f}"] for name, value in nats.items())
    print_table(["Estimate", "Log-likelihood of camera and delay"], rows)
