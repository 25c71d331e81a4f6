"""The model files that a site's cameras need, and their copies on nodes that cannot download."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from crosscam.backbones import load_backbone
from crosscam.backbones.base import file_hash
from crosscam.camera.roster import ModelSettings, Roster
from crosscam.config import CameraConfig, SiteConfig
from crosscam.files import write_whole
from crosscam.site_folder import SiteFolder


def needed_files(config: SiteConfig) -> dict[ModelSettings, list[Path]]:
    """Return the files of each model that the site uses, after fetching and verifying them."""
    files: dict[ModelSettings, list[Path]] = {}
    files[config.backbone] = load_backbone(config.backbone).files()
    for detector in {each.detector or config.detector for each in _detecting(config)}:
        from crosscam.ingest.detectors import detector_files

        files[detector] = detector_files(detector)
    return {settings: paths for settings, paths in files.items() if paths}


def copy_here(
    settings: ModelSettings,
    hashes: Mapping[Path, str],
    site: SiteFolder,
    fetch: Callable[[Path], bytes],
) -> Any:
    """Copy a model's files from the head, and return its settings with their new place."""
    folder = site.path / "models" / min(hashes.values())[-16:]
    for path, digest in hashes.items():
        if not (here := folder / path.name).exists() or file_hash(here) != digest:
            write_whole(here, fetch(path))
    place = {"path": folder / settings.path.name} if settings.path else {"folder": folder}
    return settings.model_copy(update=place)


def localise(roster: Roster, fetch: Callable[[Path], bytes]) -> Roster:
    """Return the roster with every model read from this node's own copy."""
    if not roster.model_files:
        return roster
    local = {
        key: copy_here(key, hashes, roster.folder, fetch)
        for key, hashes in roster.model_files.items()
    }
    config = roster.config
    cameras = {
        name: camera.model_copy(update={"detector": detector})
        if camera.source and (detector := local.get(camera.detector or config.detector))
        else camera
        for name, camera in config.cameras.items()
    }
    backbone = local.get(config.backbone, config.backbone)
    return replace(
        roster, config=config.model_copy(update={"backbone": backbone, "cameras": cameras})
    )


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
