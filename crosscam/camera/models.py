"""The model files that a site's cameras need."""

from collections.abc import Iterator
from pathlib import Path

from crosscam.backbones import load_backbone
from crosscam.camera.roster import ModelSettings
from crosscam.config import CameraConfig, SiteConfig


def needed_files(config: SiteConfig) -> dict[ModelSettings, list[Path]]:
    """Return the files of each model that the site uses, after fetching and verifying them."""
    files: dict[ModelSettings, list[Path]] = {}
    files[config.backbone] = load_backbone(config.backbone).files()
    for detector in {each.detector or config.detector for each in _detecting(config)}:
        from crosscam.ingest.detectors import detector_files

        files[detector] = detector_files(detector)
    return {settings: paths for settings, paths in files.items() if paths}


def _detecting(config: SiteConfig) -> Iterator[CameraConfig]:
    """Yield the cameras whose detector must be at hand from the start.

    A watched folder may only ever get crops. On the head, it downloads at its first recording.
    """
    for camera in config.cameras.values():
        detector = camera.detector or config.detector
        if camera.source and (
            not camera.source.folder or camera.node or detector.path or detector.folder
        ):
            yield camera
