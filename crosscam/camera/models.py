"""The model files that a site's cameras need."""

from pathlib import Path

from crosscam.backbones import load_backbone
from crosscam.camera.roster import ModelSettings
from crosscam.config import SiteConfig


def needed_files(config: SiteConfig) -> dict[ModelSettings, list[Path]]:
    """Return the files of each model that the site uses, after fetching and verifying them."""
    files: dict[ModelSettings, list[Path]] = {}
    files[config.backbone] = load_backbone(config.backbone).files()
    cameras = config.cameras.values()
    for detector in {camera.detector or config.detector for camera in cameras if camera.source}:
        from crosscam.ingest.detectors import detector_files

        files[detector] = detector_files(detector)
    return {settings: paths for settings, paths in files.items() if paths}
