"""Backbone and detector files, carried from the head to nodes that cannot download them."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from actors import board
from crosscam.backbones.base import file_hash
from crosscam.camera.roster import ModelSettings, Roster
from crosscam.site_folder import SiteFolder


def publish(files: Mapping[ModelSettings, list[Path]]) -> dict[ModelSettings, dict[str, str]]:
    """Put files on the board, and return their names and hashes for the roster."""
    hashes = {path: file_hash(path) for paths in files.values() for path in paths}
    for path, digest in hashes.items():
        board.put(digest, path.read_bytes())
    return {key: {path.name: hashes[path] for path in paths} for key, paths in files.items()}


def fetch(settings: ModelSettings, files: Mapping[str, str], site: SiteFolder) -> Any:
    """Copy a model's files to this node, and return its settings with their new place."""
    folder = site.path / "models" / min(files.values())[-16:]
    folder.mkdir(parents=True, exist_ok=True)
    for name, digest in files.items():
        if not (folder / name).exists() or file_hash(folder / name) != digest:
            partial = folder / f"{name}.{os.getpid()}"
            partial.write_bytes(board.get(digest))
            partial.replace(folder / name)
    place = {"path": folder / settings.path.name} if settings.path else {"folder": folder}
    return settings.model_copy(update=place)


def localise(roster: Roster) -> Roster:
    """Return the roster with every model read from this node's own copy."""
    if not roster.model_files:
        return roster
    local = {key: fetch(key, files, roster.folder) for key, files in roster.model_files.items()}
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
