"""Writing `site.yaml`, and changing it while keeping its owner's comments."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from ruamel.yaml import YAMLError

from crosscam import yaml_edits
from crosscam.access.users import create_admin
from crosscam.config import SiteConfig
from crosscam.config_file import parse_config, read_text, read_values
from crosscam.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    StorageFullError,
    UnavailableError,
)
from crosscam.files import write_whole
from crosscam.site_folder import SiteFolder
from crosscam.yaml_edits import Changes

_PATIENCE_S = 60
_COMMENTS = {
    "zone": "Times that name no zone are read in this one. A camera can have its own.",
    "retention": "A sighting is deleted this long after it arrives. `forever` is allowed.",
    "clips": "Cameras keep video of each visit for this long. With `none` they keep none.",
    "backbone": "After changing the backbone, run `crosscam reindex`.",
    "server": "Listening beyond loopback needs `tls`, or `behind_tls_proxy: true`.",
    "cameras": "A running site takes up changes to its cameras at once.",
}


@dataclass(frozen=True)
class SiteText:
    """The content of a site file at `path`, whether or not it is written there yet."""

    text: str
    path: Path

    @cached_property
    def config(self) -> SiteConfig:
        return parse_config(self.text, self.path)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The settings as they are written, with every value as text."""
        return read_values(self.text, self.path)

    def changed(self, changes: Changes) -> "SiteText":
        """Return a sound text that differs in these settings, and in no other."""
        wanted = self.values
        for place, value in changes.items():
            wanted = _with_value(wanted, place, value)
        config = parse_config(json.dumps(wanted, ensure_ascii=False), self.path)
        try:
            edited = SiteText(yaml_edits.edit(self.text, changes), self.path)
            if edited.config == config:
                return edited
        except (YAMLError, InputError):
            pass
        raise ConflictError(f"cannot follow the layout of {self.path}; edit it by hand")


class SiteEditor:
    """The site file, while no other editor has it."""

    def __init__(self, path: Path) -> None:
        self.current = SiteText(read_text(path), path)

    def save(self, new: SiteText) -> SiteConfig:
        """Replace the file at once, if the text is sound. It holds passwords, so it is private."""
        config, path = new.config, self.current.path
        if read_text(path) != self.current.text:  # A text editor takes no lock.
            raise ConflictError(f"{path} was changed meanwhile; try again")
        try:
            write_whole(path, new.text.encode())
        except OSError as error:
            raise StorageFullError(f"cannot write {path}: {error.strerror}") from None
        self.current = new
        return config

    def change(self, changes: Changes) -> SiteConfig:
        return self.save(self.current.changed(changes))


@contextmanager
def editing(folder: SiteFolder) -> Iterator[SiteEditor]:
    """Wait for other editors, in this process or another, and keep them out meanwhile."""
    read_text(folder.config_file)
    folder.run_dir.mkdir(exist_ok=True, mode=0o700)
    try:
        with FileLock(folder.run_dir / "site-file.lock", timeout=_PATIENCE_S):
            yield SiteEditor(folder.config_file)
    except Timeout:
        raise UnavailableError(f"{folder.config_file} is being edited; try again") from None


def create_site(folder: SiteFolder, settings: Mapping[str, Any]) -> SiteConfig:
    """Write a new site with these settings, and its first administrator's token."""
    if folder.config_file.exists():
        raise ConflictError(f"{folder.config_file} exists already")
    text = "".join(
        (f"\n# {_COMMENTS[key]}\n" if key in _COMMENTS else "") + yaml_edits.dump({key: value})
        for key, value in {"format": 1, **settings}.items()
    )
    config = parse_config(text, folder.config_file)
    folder.path.mkdir(parents=True, exist_ok=True, mode=0o700)
    create_admin(folder.cloud_dir, folder.token_file)
    write_whole(folder.config_file, text.encode())
    return config


def add_camera(folder: SiteFolder, name: str, settings: Mapping[str, Any]) -> None:
    with editing(folder) as editor:
        if name in editor.current.config.cameras:
            raise ConflictError(f"the site has a camera {name} already")
        editor.change({("cameras", name): settings})


def remove_camera(folder: SiteFolder, name: str) -> None:
    with editing(folder) as editor:
        if name not in editor.current.config.cameras:
            raise NotFoundError(f"the site has no camera {name}")
        editor.change({("cameras", name): None})


def set_section(folder: SiteFolder, name: str, value: Any) -> None:
    """Set a top-level setting."""
    with editing(folder) as editor:
        editor.change({(name,): value})


def _with_value(values: Any, place: yaml_edits.Place, value: Any) -> dict[str, Any]:
    key, changed = place[0], dict(values) if isinstance(values, dict) else {}
    if place[1:]:
        changed[key] = _with_value(changed.get(key), place[1:], value)
    elif value is None:
        changed.pop(key, None)
    else:
        changed[key] = value
    return changed
