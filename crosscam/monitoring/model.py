"""The site model's age and check, and the state of the site's own fitting, as metrics."""

import time
from collections.abc import Iterator

from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from crosscam.client.site_models import FittingInfo, ModelInfo


def model_metrics(model: ModelInfo | None, fitting: FittingInfo) -> Iterator[Metric]:
    """Yield a gauge for each figure that there is."""
    yield _gauge("self_fitting", "1 unless it is off or paused.", fitting.state == "on")
    yield _gauge("fit_running", "1 during a fit.", fitting.running)
    yield _gauge(
        "model_calibrated", "1 if it gives probabilities.", bool(model and model.calibrated)
    )
    if model and model.since:
        age_s = time.time() - model.since.timestamp()
        yield _gauge("model_age_seconds", "Since it was fitted or loaded.", age_s)
    if model and (check := model.check):
        yield _gauge("model_check_passed", "1 if it beat its rivals.", check.passed)
        yield _gauge("model_check_score", "Its score on held-out objects.", check.score)
        yield _gauge("model_check_appearance_score", "That of appearance alone.", check.appearance)
    if last := fitting.last:
        yield _gauge("last_fit_timestamp_seconds", "When it ended.", last.ended.timestamp())
        yield _gauge("last_fit_accepted", "1 if it went live.", last.outcome == "accepted")


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"crosscam_{name}", meaning, value)
