"""PromQL that several panels share. Metrics are named without their `crosscam_` prefix."""


def rate(metric: str) -> str:
    """Return a counter's growth each second, summed over its series."""
    return f"sum(rate(crosscam_{metric}[$__rate_interval]))"


def increase(metric: str) -> str:
    """Return the growth of each series of a counter in the dashboard's time range."""
    return f"increase(crosscam_{metric}[$__range])"


def mean(histogram: str) -> str:
    """Return the mean of what was observed in the dashboard's time range."""
    return f"sum({increase(histogram + '_sum')}) / sum({increase(histogram + '_count')})"


def quantiles(histogram: str, selector: str = "") -> dict[str, str]:
    """Return the lines of a latency graph."""
    buckets = f"sum by (le) (rate(crosscam_{histogram}_bucket{selector}[$__rate_interval]))"
    return {
        "median": f"histogram_quantile(0.5, {buckets})",
        "95th percentile": f"histogram_quantile(0.95, {buckets})",
    }
