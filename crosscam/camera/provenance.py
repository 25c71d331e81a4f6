"""What a case keeps of a sighting, besides its crop."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.camera.requests import Operation
from crosscam.cases.sources import without_secrets
from crosscam.client.case_models import Provenance
from crosscam.records.recordings import Recording
from crosscam.records.tracks import stream_track
from crosscam.search.protocol import Lane
from crosscam.sightings import Crop

if TYPE_CHECKING:
    from crosscam.camera.camera import Camera


class Traced(NamedTuple):
    #: Its `correction_s` is the camera's present one.
    provenance: Provenance
    embedding: NDArray[np.float32]


@dataclass(frozen=True)
class Trace(Operation[dict[str, Traced]]):
    """Look up sightings by id. Those that are gone are left out."""

    ids: dict[str, list[str]]
    lane = Lane.OTHER

    def on(self, camera: "Camera") -> dict[str, Traced]:
        return {
            each.crop.id: Traced(_provenance(camera, each.crop), each.embedding)
            for each in camera.fetch(self.ids[camera.name])
        }


def _provenance(camera: "Camera", crop: Crop) -> Provenance:
    offset_s, source = camera.settings.clock_offset_s, without_secrets(crop.source or "")
    own_time = crop.time + offset_s
    known = Provenance(
        file=source or None,
        camera_time=datetime.fromtimestamp(own_time, UTC),
        time_from="given",
        correction_s=-offset_s,
    )
    if recording := _recording(camera, crop, own_time):
        known.file_sha256, known.time_from = recording.sha256, recording.origin or "unknown"
    elif stream_track(crop.source, crop.track):
        known.file, known.stream, known.time_from = None, source, "arrival"
    return known


def _recording(camera: "Camera", crop: Crop, own_time: float) -> Recording | None:
    """A file that grew is known by several hashes. The crop is of the first that reached it."""
    if crop.source is None or crop.offset_s is None:
        return None
    named = camera.gallery.store.recordings.named(crop.source, own_time - crop.offset_s)
    for _, each in sorted(named, key=lambda entry: entry.number):
        reached = not each.finished or (each.reached_s or 0) >= crop.offset_s
        if each.made(crop.track) and reached:
            return each
    return None
