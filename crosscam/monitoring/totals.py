"""The site's search totals. One process holds them, so they are right with several replicas."""

from collections import Counter as Tally
from collections.abc import Iterable
from typing import NamedTuple

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.metrics_core import Metric

from crosscam.monitoring.events import BrowseEvent, Event, MatchEvent, RoundEvent, SampleEvent

_ROUND_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30)
_SEARCH_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600)
_ROUNDS = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128)
_CAMERAS = tuple(2**power for power in range(14))


class Snapshot(NamedTuple):
    """The totals at one moment. `uploads` and `missed` count crops and rounds by camera."""

    families: list[Metric]
    uploads: dict[str, int]
    missed: dict[str, int]


class SiteTotals:
    """Counters and histograms since the process started. No label names a search or a user."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._searches = self._counter("searches", "Searches started.")
        self._rounds = self._counter("rounds", "Rounds run.")
        self._incomplete = self._counter("incomplete_rounds", "Rounds that a camera missed.")
        self._crops = self._counter("uploaded_crops", "Crops uploaded, in rounds or browsing.")
        traffic = self._counter("search_bytes", "Bytes between cloud and cameras.", "direction")
        self._bytes_down, self._bytes_up = traffic.labels("down"), traffic.labels("up")
        self._fit_bytes = self._counter("fit_bytes", "Bytes of the samples drawn for fits.")
        seconds = self._histogram("round_seconds", "Time to run a round.", _ROUND_SECONDS, "round")
        self._round_seconds = {True: seconds.labels("first"), False: seconds.labels("later")}
        self._asked = self._histogram("cameras_asked", "Cameras asked in a round.", _CAMERAS)
        self._transmissions = self._histogram(
            "transmission_number", "The round that uploaded the first confirmed match.", _ROUNDS
        )
        self._search_seconds = self._histogram(
            "search_seconds", "Time from a search's start to its first match.", _SEARCH_SECONDS
        )
        self._uploads: Tally[str] = Tally()
        self._missed: Tally[str] = Tally()

    def record(self, events: Iterable[Event]) -> None:
        """Count each event once."""
        for event in events:
            if isinstance(event, MatchEvent):
                self._transmissions.observe(event.round)
                self._search_seconds.observe(event.seconds)
            elif isinstance(event, BrowseEvent):
                self._crops.inc(event.crops)
                self._bytes_up.inc(event.bytes_up)
            elif isinstance(event, SampleEvent):
                self._fit_bytes.inc(event.bytes_up)
            else:
                self._record_round(event)

    def snapshot(self) -> Snapshot:
        """Return the totals as they stand, for the replica that answers a scrape."""
        return Snapshot(list(self._registry.collect()), dict(self._uploads), dict(self._missed))

    def _record_round(self, event: RoundEvent) -> None:
        self._searches.inc(event.first)
        self._rounds.inc()
        self._incomplete.inc(bool(event.missing))
        self._crops.inc(len(event.uploads))
        self._bytes_down.inc(event.bytes_down)
        self._bytes_up.inc(event.bytes_up)
        self._round_seconds[event.first].observe(event.seconds)
        self._asked.observe(event.cameras_asked)
        self._uploads.update(event.uploads)
        self._missed.update(event.missing)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, namespace="crosscam", registry=self._registry)

    def _histogram(
        self, name: str, meaning: str, buckets: tuple[float, ...], *labels: str
    ) -> Histogram:
        return Histogram(
            name, meaning, labels, namespace="crosscam", registry=self._registry, buckets=buckets
        )
