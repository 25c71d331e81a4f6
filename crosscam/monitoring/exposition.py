"""One scrape: the site's totals and each camera's status, in Prometheus's text format."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from prometheus_client import generate_latest
from prometheus_client.metrics_core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    Metric,
    SummaryMetricFamily,
)

from crosscam.camera.messages import CameraStatus
from crosscam.client.site_models import Condition
from crosscam.monitoring.conditions import HEAD
from crosscam.monitoring.totals import Snapshot

Reading = Callable[[CameraStatus], float | None]

_GAUGES: dict[str, tuple[str, Reading]] = {
    "sightings": ("Sightings in the gallery.", lambda camera: camera.sightings),
    "last_arrival_timestamp_seconds": (
        "When the latest sighting was stored.",
        lambda camera: camera.last_arrival,
    ),
    "clip_bytes": ("Bytes of the clips that it keeps.", lambda camera: camera.clip_bytes or None),
    "recording": ("1 while the camera's source delivers.", lambda camera: camera.recording),
}
_COUNTERS: dict[str, tuple[str, Reading]] = {
    "ingested": ("Sightings stored.", lambda camera: camera.ingested),
    "ingested_bytes": ("Bytes of the crops stored.", lambda camera: camera.ingested_crop_bytes),
    "skipped_frames": ("Frames dropped to keep up.", lambda camera: camera.skipped_frames),
}


def exposition(
    totals: Snapshot,
    cameras: Sequence[CameraStatus],
    head_folder: Path,
    conditions: Sequence[Condition] = (),
    model: Iterable[Metric] = (),
) -> bytes:
    """Return the page that Prometheus reads. Call it on the head, whose disk it also reports."""
    return generate_latest(_Scrape(totals, cameras, head_folder, conditions, model))


@dataclass(frozen=True)
class _Scrape:
    totals: Snapshot
    cameras: Sequence[CameraStatus]
    head_folder: Path
    conditions: Sequence[Condition]
    model: Iterable[Metric]

    def collect(self) -> Iterator[Metric]:
        yield from self.totals.families
        yield from self.model
        yield from self._from_the_cloud()
        answering = [camera for camera in self.cameras if camera.up]
        yield from _from_the_cameras(answering)
        yield from _from_the_nodes(answering, self.head_folder)
        present = GaugeMetricFamily(
            "crosscam_condition", "1 while it needs attention.", labels=["kind", "subject"]
        )
        for condition in self.conditions:
            present.add_metric([condition.kind, condition.subject], 1)
        yield present

    def _from_the_cloud(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("crosscam_camera_up", "1 if it answers.", labels=["camera", "node"])
        uploads = CounterMetricFamily(
            "crosscam_camera_uploaded_crops", "Its share of the budget.", labels=["camera"]
        )
        missed = CounterMetricFamily(
            "crosscam_camera_missed_rounds", "Rounds that it did not answer.", labels=["camera"]
        )
        for camera in self.cameras:
            up.add_metric([camera.name, _node(camera)], camera.up)
            uploads.add_metric([camera.name], self.totals.uploads.get(camera.name, 0))
            missed.add_metric([camera.name], self.totals.missed.get(camera.name, 0))
        yield from (up, uploads, missed)


def _from_the_cameras(cameras: Sequence[CameraStatus]) -> Iterator[Metric]:
    for kind, readings in ((GaugeMetricFamily, _GAUGES), (CounterMetricFamily, _COUNTERS)):
        for name, (meaning, read) in readings.items():
            family = kind(f"crosscam_camera_{name}", meaning, labels=["camera"])
            for camera in cameras:
                if (value := read(camera)) is not None:
                    family.add_metric([camera.name], value)
            yield family
    latency = SummaryMetricFamily(
        "crosscam_camera_answer_seconds", "Its actor's time to answer a search.", labels=["camera"]
    )
    for camera in cameras:
        latency.add_metric([camera.name], camera.answers, camera.answer_seconds)
    yield latency


def _from_the_nodes(cameras: Sequence[CameraStatus], head_folder: Path) -> Iterator[Metric]:
    free = GaugeMetricFamily("crosscam_node_disk_free_bytes", "Room to write.", labels=["node"])
    size = GaugeMetricFamily("crosscam_node_disk_size_bytes", "The disk's size.", labels=["node"])
    head = shutil.disk_usage(head_folder)
    disks = {_node(camera): (camera.disk_free_bytes, camera.disk_total_bytes) for camera in cameras}
    for node, (free_bytes, size_bytes) in (disks | {HEAD: (head.free, head.total)}).items():
        free.add_metric([node], free_bytes)
        size.add_metric([node], size_bytes)
    yield from (free, size)


def _node(camera: CameraStatus) -> str:
    return camera.node or HEAD
