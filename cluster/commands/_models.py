"""Describing a site model and its fits on a terminal."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crosscam.client.site_models import ModelCheck, ModelInfo, SiteInfo

_STATES = {
    "on": "on",
    "paused": "paused by an admin, until `crosscam model resume`",
    "off": "off in site.yaml",
}


def describe_check(check: "ModelCheck | None") -> str:
    """Return a check's result with its figures."""
    if check is None:
        return "Check: none."
    rival = "" if check.current is None else f" and {check.current:.3f} for the model then in use"
    return (
        f"Check: {'passed' if check.passed else 'failed'}. On {check.objects:,} held-out objects it"
        f" scored {check.score:.3f}, against {check.appearance:.3f} for appearance alone{rival}."
    )


def describe_model(model: "ModelInfo") -> str:
    """Return what a model was fitted on, and whether it gives probabilities."""
    return (
        f"It was fitted on {model.sightings:,} sightings from {len(model.cameras):,} cameras,"
        f" {'with' if model.labelled else 'without'} identities."
        + ("" if model.calibrated else " It is not calibrated, so searches state no probabilities.")
    )


def describe_fitting(site: "SiteInfo") -> list[str]:
    """Return lines on the model's age and check, and on the site's own fitting."""
    model, fitting, lines = site.model, site.fitting, []
    if model and model.since:
        lines.append(f"The model is {_age(model.since)} old. {describe_model(model)}")
        lines.append(describe_check(model.check))
    lines.append(
        f"Self-fitting is {_STATES[fitting.state]}."
        + (" A fit is running." if fitting.running else "")
        + (f" Model {fitting.previous} can be put back." if fitting.previous else "")
    )
    if (last := fitting.last) and last.outcome != "accepted":
        ending = "was declined" if last.outcome == "declined" else "failed"
        lines.append(f"The latest fit, {_age(last.ended)} ago, {ending}. {last.reason}")
    return lines


def _age(time: datetime) -> str:
    seconds = max((datetime.now(UTC) - time).total_seconds(), 0)
    for unit, size in ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * size:
            return f"{seconds // size:,.0f} {unit}"
    return f"{seconds:.0f} s"
