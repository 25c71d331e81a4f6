"""How the site's follows and its webhook stand, as metrics and conditions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from crosscam.client.follow_models import FollowInfo
from crosscam.client.site_models import Condition

#: Tries of one message, from which the webhook counts as failing.
_FAILING = 4


class FollowsState(NamedTuple):
    """The running follows, and the messages that the webhook has not taken."""

    running: Sequence[FollowInfo]
    undelivered: int
    #: The most failures of one message, and why it failed last.
    failures: int
    error: str | None

    def metrics(self) -> Iterator[Metric]:
        waiting = sum(follow.waiting for follow in self.running)
        yield GaugeMetricFamily("crosscam_follows", "Follows that run.", len(self.running))
        yield GaugeMetricFamily("crosscam_alerts_waiting", "Likely visits held back.", waiting)
        yield GaugeMetricFamily("crosscam_webhook_backlog", "Alerts not taken.", self.undelivered)

    def conditions(self) -> Iterator[Condition]:
        if paused := [follow.paused for follow in self.running if follow.paused]:
            message = f"{len(paused)} of the site's follows raise no alerts for now. {paused[0]}"
            yield Condition(kind="follow_paused", subject="follows", message=message)
        if self.failures >= _FAILING:
            message = (
                f"the webhook has not taken {self.undelivered:,} of its alerts ({self.error});"
                " check the receiver, and follow.webhook in site.yaml"
            )
            yield Condition(kind="webhook_failing", subject="webhook", message=message)
