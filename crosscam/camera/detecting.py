"""Finding the objects in an operator's photo, with the detector that a camera has."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from crosscam.backbones import zoo
from crosscam.camera.requests import LongOperation, Operation
from crosscam.images import decode_image
from crosscam.ingest.config import DetectorConfig

if TYPE_CHECKING:
    from crosscam.camera.camera import Camera


@dataclass(frozen=True)
class HasDetector(Operation[bool]):
    """Whether the detector could be loaded without a download. `default` is the site's."""

    default: DetectorConfig

    def on(self, camera: "Camera") -> bool:
        detector = camera.settings.detector or self.default
        if detector.path:
            return detector.path.is_file()
        folder = detector.folder or zoo.cache_folder()
        return all((folder / name).is_file() for name in zoo.PEDESTRIAN_DETECTOR.hashes)


@dataclass(frozen=True)
class FindBoxes(LongOperation[list[tuple[float, float, float, float]]]):
    default: DetectorConfig
    image: bytes
    timeout_s = 60.0  # The detector may first have to be loaded.

    def on(self, camera: "Camera") -> list[tuple[float, float, float, float]]:
        from crosscam.ingest.snapshots import find_boxes  # Most hosts never load a detector.

        found = find_boxes(decode_image(self.image), camera.settings.detector or self.default)
        return [tuple(box) for box in found.boxes.round().tolist()]
