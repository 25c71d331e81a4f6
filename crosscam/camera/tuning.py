"""What a camera gives to a run of `crosscam tune`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from crosscam.camera.requests import LongOperation
from crosscam.images import decode_image, encode_jpeg, shrink
from crosscam.sightings import Crop, sighting_keys

if TYPE_CHECKING:
    from crosscam.camera.camera import Camera

#: A crop of more bytes than this is sent as a JPEG of at most so many pixels a side.
_MOST_BYTES, _LONGEST_SIDE = 32_000, 384


@dataclass(frozen=True)
class TakeCrops(LongOperation[list[Crop]]):
    """Return those of the sightings that have a crop."""

    ids: Mapping[str, Sequence[str]]

    def on(self, camera: "Camera") -> list[Crop]:
        keys = sighting_keys(self.ids[camera.name])
        # One at a time, since a stored crop can have 20 MiB.
        crops = (crop for key in keys[:, None] for crop in camera.gallery.fetch(key))
        return [replace(crop, image=_small(crop.image)) for crop in crops if crop.image]


@dataclass(frozen=True)
class StillStored(LongOperation[list[str]]):
    ids: Mapping[str, Sequence[str]]

    def on(self, camera: "Camera") -> list[str]:
        keys = sighting_keys(self.ids[camera.name])
        return [row.id for row in camera.gallery.store.rows_of(keys)]


def _small(image: bytes) -> bytes:
    if len(image) <= _MOST_BYTES:
        return image
    return encode_jpeg(shrink(decode_image(image), _LONGEST_SIDE))
