"""Find the files in a tree of folders, and tell what each holds."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from crosscam.errors import UnavailableError
from crosscam.images import IMAGE_SUFFIXES
from crosscam.ingest.video import is_video
from crosscam.records.tables import TABLE_SUFFIXES

#: What copying tools and Dahua's cameras call a file that they are still writing.
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp", ".dav_", ".mp4_")


def files_under(folder: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[Path]:
    """Yield the files in and under a folder, but for hidden and unfinished ones."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and not name.lower().endswith(_UNFINISHED):
                yield Path(parent, name)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def is_recording(path: Path) -> bool:
    """Return whether a file is a video. Only one with an unknown suffix is opened."""
    return not (is_image(path) or is_table(path)) and path.is_file() and is_video(path)


def stamped_files(folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield each file with a text that changes when it does. A table's images are part of it."""
    if not folder.is_dir():
        raise UnavailableError(f"{folder} is not a folder")
    files: dict[Path, os.stat_result] = {}
    for path in files_under(folder):
        with suppress(OSError):
            if path.is_file():
                files[path] = path.stat()
    image_bytes = {path.parent: 0 for path in files if is_table(path)}
    for path, stat in files.items():
        owners = [parent for parent in path.parents if parent in image_bytes]
        if is_image(path) and owners:
            for owner in owners:
                image_bytes[owner] += stat.st_size
        elif not is_table(path):
            yield path, f"{stat.st_size}:{stat.st_mtime_ns}"
    for path, stat in files.items():
        if is_table(path):
            yield path, f"{stat.st_size}:{stat.st_mtime_ns}:{image_bytes[path.parent]}"
