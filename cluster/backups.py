"""Backups: a copy of a site's folder with every node's galleries gathered in it."""

import json
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from actors.nodes import Nodes
from cluster.clip_backups import back_up_clips, restore_clips
from cluster.nodes import nodes_of
from crosscam import reserve, site_database
from crosscam.cases import clip_files
from crosscam.clips import checking
from crosscam.clips.store import ClipStore
from crosscam.config import CameraConfig, SiteConfig
from crosscam.database_files import has_content, install, partial_of, require_content, start_partial
from crosscam.errors import ConflictError, DamagedError, InputError, UnavailableError
from crosscam.files import using
from crosscam.gallery import index_files
from crosscam.site_folder import SiteFolder

FORMAT = 1
MANIFEST = "backup.json"
_CHUNK_BYTES = 16 * 2**20
#: Open searches hold crops and are short-lived, so they are left out, as SQLite's side files are.
_LEFT_OUT = (
    "searches.sqlite",
    "*-wal",
    "*-shm",
    "*.new",
    "*.damaged",
    "*.broken",
    "*.lock",
    f"cloud/{reserve.FILE_NAME}",
)
_CASE_CLIPS = f"{clip_files.FOLDER_NAME}/*/*"


@dataclass
class Restored:
    """Which galleries came from the backup, and which the site kept."""

    made_at: str
    knew_erasures: bool
    restored: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


def back_up(
    site: SiteFolder,
    destination: Path,
    address: str | None,
    camera_done: Callable[[], None],
    clips: bool = False,
) -> list[str]:
    """Copy a site, running or not, to a new folder.

    Return the cameras, removed ones too, whose gallery is lost, blank or on a node that is gone.
    """
    config = site.load()
    if destination.exists():
        raise ConflictError(f"{destination} exists already; a backup goes to a new folder")
    if destination.resolve().is_relative_to(site.path):
        raise InputError("a backup must be outside the site's folder, which erasures have to reach")
    copy = SiteFolder(destination.with_name(f"{destination.name}.partial"))
    copy.path.mkdir(parents=True, mode=0o700)
    try:
        with nodes_of(config, address) as nodes:
            for name, camera in _within_reach(site, config, nodes).items():
                files, began = (site.gallery_file(name), copy.gallery_file(name)), time.time()
                _fetch(nodes, camera.node, *files)
                if clips and files[1].exists():
                    back_up_clips(nodes, camera.node, *files, began)
                camera_done()
        # After the galleries, so that the list of erasures is no older than any of them.
        for made in site.cloud_dir.glob("*.made"):
            require_content(made.with_suffix(".sqlite"))
        for path in _head_files(site):
            _copy(path, copy.path / path.relative_to(site.path))
        # After the cases, which name only clips that were written before.
        for path in _case_clips(site):
            with suppress(FileNotFoundError):  # Its case has been deleted meanwhile.
                _copy(path, copy.path / path.relative_to(site.path))
        made_at = datetime.now(UTC).isoformat(timespec="seconds")
        (copy.path / MANIFEST).write_text(json.dumps({"format": FORMAT, "made_at": made_at}))
        expected = [*site.established(config.cameras), *site.removed(config.cameras)]
        lost = [name for name in expected if not copy.gallery_file(name).exists()]
        os.sync()
        copy.path.rename(destination)
    except BaseException:
        shutil.rmtree(copy.path)
        raise
    return sorted(lost)


def restore(backup: SiteFolder, site: SiteFolder, address: str | None, replace: bool) -> Restored:
    """Put back what a stopped site lacks and, with `replace`, roll its galleries back too.

    The head's own files always stay: erasures, revoked tokens and the audit log are not undone.
    """
    made_at = _read_manifest(backup)
    site.path.mkdir(parents=True, exist_ok=True, mode=0o700)
    with site.held():
        outcome = Restored(made_at, knew_erasures=_is_there(site.cloud_dir / "erasures.sqlite"))
        superseded = (
            site_database.FORMAT_1 if _is_there(site.cloud_dir / site_database.FILE_NAME) else ()
        )
        for path in (*_head_files(backup), *_case_clips(backup)):
            target = site.path / path.relative_to(backup.path)
            if path.name not in superseded and not _is_there(target):
                _copy(path, target)
        config = site.load()
        with nodes_of(config, address) as nodes:
            for name, camera in _within_reach(site, config, nodes).items():
                source, target = backup.gallery_file(name), site.gallery_file(name)
                if not source.exists():
                    continue
                if not replace and nodes.run(camera.node, partial(_is_there, target)):
                    outcome.kept.append(name)
                    continue
                require_content(source)
                for number, chunk in enumerate(_chunks(source)):
                    nodes.run(camera.node, partial(_append, partial_of(target), chunk, number == 0))
                nodes.run(camera.node, partial(_install_gallery, target))
                restore_clips(nodes, camera.node, source, target)
                outcome.restored.append(name)
    return outcome


def _install_gallery(path: Path) -> None:
    """The node's keeper may be expiring the gallery that this replaces."""
    with using(path.parent):
        checking.doubt(ClipStore(path.parent))
        index_files.delete(path)
        install(path)


def _within_reach(site: SiteFolder, config: SiteConfig, nodes: Nodes) -> dict[str, CameraConfig]:
    """Return the site's cameras, and the removed ones whose node is still there."""
    cameras = config.cameras | site.removed(config.cameras)
    return {name: camera for name, camera in cameras.items() if nodes.reaches(camera.node)}


def _read_manifest(backup: SiteFolder) -> str:
    try:
        manifest = json.loads((backup.path / MANIFEST).read_text())
        version, made_at = manifest["format"], manifest["made_at"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{backup.path} is not a whole backup: {MANIFEST} is unreadable") from None
    if version != FORMAT:
        raise InputError(f"{backup.path} has format {version}; this release reads {FORMAT}")
    return made_at


def _head_files(site: SiteFolder) -> list[Path]:
    paths = [site.config_file, site.token_file, *sorted(site.cloud_dir.rglob("*"))]
    left_out = (*_LEFT_OUT, f"cloud/{_CASE_CLIPS}")
    return [path for path in paths if path.is_file() and not any(map(path.match, left_out))]


def _case_clips(site: SiteFolder) -> list[Path]:
    return [path for path in site.cloud_dir.glob(_CASE_CLIPS) if path.suffix != ".new"]


def _is_there(path: Path) -> bool:
    """A blank store is as good as gone. One with other damage may hold what a backup does not."""
    try:
        return has_content(path) if path.suffix == ".sqlite" else path.exists()
    except DamagedError:
        return True


def _is_readable(path: Path) -> bool:
    try:
        return has_content(path)
    except DamagedError:
        return False


def _copy(source: Path, target: Path) -> None:
    """Copy a file; a database is copied as it was at one moment, whoever is writing to it."""
    if source.suffix != ".sqlite":
        target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        shutil.copy(source, target)
        return
    require_content(source)
    unfinished = start_partial(target)
    try:
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(unfinished)) as copy:
            live.backup(copy)
    except sqlite3.Error as error:
        unfinished.unlink()
        raise UnavailableError(f"cannot copy {source}: {error}") from error
    install(target)


def _fetch(nodes: Nodes, node: str | None, source: Path, target: Path) -> None:
    if not nodes.run(node, partial(_is_readable, source)):
        return
    if node is None:
        _copy(source, target)
        return
    for number, chunk in enumerate(nodes.stream(node, partial(_snapshot, source))):
        _append(target, chunk, number == 0)


def _snapshot(source: Path) -> Iterator[bytes]:
    still = source.with_name("snapshot.sqlite")
    try:
        _copy(source, still)
        chunks = _chunks(still)
        first = next(chunks)
    finally:
        still.unlink(missing_ok=True)  # It is read on through the open file, and never left behind.
    yield first
    yield from chunks


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk


def _append(path: Path, chunk: bytes, first: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    path.touch(mode=0o600)
    with path.open("wb" if first else "ab") as file:
        file.write(chunk)
        file.flush()
        os.fsync(file.fileno())
