"""Writing `site.yaml`, and changing it while keeping its owner's comments and layout."""

import textwrap
from collections.abc import Mapping
from typing import Any

import yaml

from crosscam.access.users import create_admin
from crosscam.config import SiteConfig
from crosscam.config_file import parse_config, read_text
from crosscam.errors import ConflictError, InputError, NotFoundError
from crosscam.site_folder import SiteFolder

_COMMENTS = {
    "zone": "Times that name no zone are read in this one. A camera can have its own.",
    "retention": "A sighting is deleted this long after it arrives. `forever` is allowed.",
    "backbone": "After changing the backbone, run `crosscam reindex`.",
    "server": "Listening beyond loopback needs `tls`, or `behind_tls_proxy: true`.",
    "cameras": "A running site takes up changes to its cameras at once.",
}


def create_site(folder: SiteFolder, settings: Mapping[str, Any]) -> SiteConfig:
    """Write a new site with these settings, and its first administrator's token."""
    if folder.config_file.exists():
        raise ConflictError(f"{folder.config_file} exists already")
    sections = (
        (f"\n# {_COMMENTS[key]}\n" if key in _COMMENTS else "") + _dump({key: value})
        for key, value in {"format": 1, **settings}.items()
    )
    text = "".join(sections)
    config = parse_config(text, folder.config_file)
    folder.path.mkdir(parents=True, exist_ok=True, mode=0o700)
    create_admin(folder.cloud_dir, folder.token_file)
    _save(folder, text)
    return config


def add_camera(folder: SiteFolder, name: str, settings: Mapping[str, Any]) -> None:
    before = folder.load().cameras
    if name in before:
        raise ConflictError(f"the site has a camera {name} already")
    text = _with_cameras_on_lines(read_text(folder.config_file))
    key, cameras = _section(text, "cameras")
    lines, end = text.splitlines(keepends=True), _end_line(text, key)
    column = cameras.value[0][0].start_mark.column if before else key.start_mark.column + 2
    lines.insert(end, textwrap.indent(_dump({name: dict(settings)}), " " * column))
    _save(folder, "".join(lines), {*before, name})


def remove_camera(folder: SiteFolder, name: str) -> None:
    before = folder.load().cameras
    if name not in before:
        raise NotFoundError(f"the site has no camera {name}")
    text = _with_cameras_on_lines(read_text(folder.config_file))
    for key, _ in _section(text, "cameras")[1].value:
        if key.value == name:
            text = _replaced(text, key, "")
    _save(folder, text, before.keys() - {name})


def set_section(folder: SiteFolder, name: str, value: Any) -> None:
    """Replace a top-level setting that the file has."""
    text = read_text(folder.config_file)
    _save(folder, _replaced(text, _section(text, name)[0], _dump({name: value})))


def _dump(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=10_000)


def _section(text: str, name: str) -> tuple[yaml.Node, yaml.Node]:
    root = yaml.compose(text, yaml.CSafeLoader)
    for key, value in root.value if root else ():
        if key.value == name:
            return key, value
    raise KeyError(name)


def _end_line(text: str, key: yaml.Node) -> int:
    """Return the number of the first line after those of `key`."""
    end = key.start_mark.line + 1
    for number, line in enumerate(text.splitlines()[end:], end + 1):
        content = line.lstrip()
        indented = content and len(line) - len(content) > key.start_mark.column
        if indented or content.startswith(("}", "]")):
            end = number
        elif content and not content.startswith("#"):
            break
    return end


def _replaced(text: str, key: yaml.Node, entry: str) -> str:
    lines = text.splitlines(keepends=True)
    indented = textwrap.indent(entry, " " * key.start_mark.column)
    lines[key.start_mark.line : _end_line(text, key)] = [indented]
    return "".join(lines)


def _with_cameras_on_lines(text: str) -> str:
    """Return the text with a `cameras` section in which each camera starts a line."""
    text = text.rstrip("\n") + "\n"
    try:
        key, cameras = _section(text, "cameras")
    except KeyError:
        return text + "cameras:\n"
    if not isinstance(cameras, yaml.MappingNode):
        return _replaced(text, key, "cameras:\n") if cameras.value else text
    if not cameras.flow_style:
        return text
    cameras.flow_style = False
    entries = yaml.serialize(cameras, allow_unicode=True) if cameras.value else ""
    return _replaced(text, key, "cameras:\n" + textwrap.indent(entries, "  "))


def _save(folder: SiteFolder, text: str, cameras: set[str] | None = None) -> None:
    """Replace the file at once, if the text is sound. It may hold passwords, so it is private."""
    config = parse_config(text, folder.config_file)
    if cameras is not None and config.cameras.keys() != cameras:
        raise InputError(f"cannot follow the layout of {folder.config_file}; edit it by hand")
    partial = folder.config_file.with_suffix(".new")
    partial.touch(mode=0o600)
    partial.write_text(text, encoding="utf-8")
    partial.replace(folder.config_file)
