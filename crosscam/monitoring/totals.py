"""The site's search totals. They are in a table, so they are right with several replicas."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

from prometheus_client.metrics_core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from crosscam.database import Database
from crosscam.monitoring.events import (
    AlertEvent,
    BrowseEvent,
    ClipEvent,
    Event,
    FollowEvent,
    MatchEvent,
    SampleEvent,
    WebhookEvent,
)

CREATE = """CREATE TABLE totals (
    name TEXT, label TEXT, bucket INTEGER, value REAL NOT NULL, PRIMARY KEY (name, label, bucket)
) WITHOUT ROWID"""
_ADD = "INSERT INTO totals VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET value = value + ?4"


class _Kind(NamedTuple):
    """A counter or, with `buckets`, a histogram. No label names a search or a user."""

    meaning: str
    buckets: tuple[float, ...] = ()
    label: str | None = None
    values: tuple[str, ...] = ("",)


_KINDS = {
    "searches": _Kind("Searches started."),
    "rounds": _Kind("Rounds run."),
    "incomplete_rounds": _Kind("Rounds that a camera missed."),
    "uploaded_crops": _Kind("Crops uploaded, in rounds or browsing."),
    "search_bytes": _Kind("Bytes between cloud and cameras.", (), "direction", ("down", "up")),
    "clip_bytes": _Kind("Bytes of video to and from cameras.", (), "direction", ("down", "up")),
    "fit_bytes": _Kind("Bytes of the samples drawn for fits and for colours."),
    "follow_bytes": _Kind("Bytes that follows moved.", (), "direction", ("down", "up")),
    "alert_seconds": _Kind(
        "Time from a sighting's arrival at its camera to its alert.",
        (0.05, 0.1, 0.25, 0.5, 1, 2, 10, 60),
    ),
    "webhook_deliveries": _Kind("Alerts that the webhook took."),
    "webhook_failures": _Kind("Tries at which it did not."),
    "round_seconds": _Kind(
        "Time to run a round.",
        (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30),
        "round",
        ("first", "later"),
    ),
    "cameras_asked": _Kind("Cameras asked in a round.", tuple(2**power for power in range(14))),
    "transmission_number": _Kind(
        "The round that uploaded the first confirmed match.",
        (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128),
    ),
    "search_seconds": _Kind(
        "Time from a search's start to its first match.",
        (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600),
    ),
}
#: The `bucket` of a counter's value, and of a histogram's sum.
_SUM = -1


class Snapshot(NamedTuple):
    """The totals at one moment. `uploads` and `missed` count crops and rounds by camera."""

    families: list[Metric]
    uploads: Mapping[str, float]
    missed: Mapping[str, float]


class SiteTotals:
    """Counters and histograms since the site started."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, events: Iterable[Event]) -> None:
        """Count each event once."""
        rows = []
        for name, label, value in (amount for event in events for amount in _amounts(event)):
            rows.append((name, label, _SUM, value))
            if name in _KINDS and (buckets := _KINDS[name].buckets):
                rows.append((name, label, bisect_left(buckets, value), 1))
        with self._database.transaction() as sql:
            sql.executemany(_ADD, rows)

    def clear(self) -> None:
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM totals")

    def snapshot(self) -> Snapshot:
        """Return the totals as they stand, for the replica that answers a scrape."""
        sums: dict[str, dict[str, float]] = defaultdict(dict)
        counts: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
        with self._database.transaction() as sql:
            for name, label, bucket, value in sql.execute("SELECT * FROM totals"):
                if bucket == _SUM:
                    sums[name][label] = value
                else:
                    counts[name, label][bucket] = value
        families: list[Metric] = []
        for name, kind in _KINDS.items():
            make = HistogramMetricFamily if kind.buckets else CounterMetricFamily
            family = make(f"crosscam_{name}", kind.meaning, labels=[*filter(None, [kind.label])])
            for label in kind.values:
                total = sums[name].get(label, 0.0)
                if isinstance(family, HistogramMetricFamily):
                    bounds = [floatToGoString(bound) for bound in (*kind.buckets, math.inf)]
                    each = (counts[name, label].get(place, 0) for place in range(len(bounds)))
                    family.add_metric([label], [*zip(bounds, accumulate(each), strict=True)], total)
                else:
                    family.add_metric([label], total)
            families.append(family)
        return Snapshot(families, sums["camera_uploads"], sums["camera_misses"])


def _amounts(event: Event) -> Iterator[tuple[str, str, float]]:
    """Yield what an event adds: each total's name, its label, and the amount or observation."""
    if isinstance(event, MatchEvent):
        yield "transmission_number", "", event.round
        yield "search_seconds", "", event.seconds
    elif isinstance(event, BrowseEvent):
        yield "uploaded_crops", "", event.crops
        yield "search_bytes", "up", event.bytes_up
        yield "search_bytes", "down", event.bytes_down
    elif isinstance(event, ClipEvent):
        yield "clip_bytes", "up", event.bytes_up
        yield "clip_bytes", "down", event.bytes_down
    elif isinstance(event, FollowEvent):
        yield "follow_bytes", "down", event.bytes_down
        yield "follow_bytes", "up", event.bytes_up
    elif isinstance(event, AlertEvent):
        yield "alert_seconds", "", event.seconds
        yield "uploaded_crops", "", event.uploaded
        yield "camera_uploads", event.camera, event.uploaded
    elif isinstance(event, WebhookEvent):
        yield "webhook_deliveries" if event.delivered else "webhook_failures", "", 1
    elif isinstance(event, SampleEvent):
        yield "fit_bytes", "", event.bytes_up
    else:
        yield "searches", "", event.first
        yield "rounds", "", 1
        yield "incomplete_rounds", "", bool(event.missing)
        yield "uploaded_crops", "", len(event.uploads)
        yield "search_bytes", "down", event.bytes_down
        yield "search_bytes", "up", event.bytes_up
        yield "round_seconds", "first" if event.first else "later", event.seconds
        yield "cameras_asked", "", event.cameras_asked
        yield from (("camera_uploads", *pair) for pair in Counter(event.uploads).items())
        yield from (("camera_misses", camera, 1) for camera in event.missing)
