"""Files and folders that several processes of one machine share."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_whole(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace an owner-only file, so that a reader finds the old content or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    partial = path.with_name(f"{path.name}.{os.getpid()}.new")
    try:
        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            if durable:
                os.fsync(file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if durable:
        with _opened(path.parent) as folder:
            os.fsync(folder)


@contextmanager
def using(folder: Path) -> Iterator[None]:
    """Mark a folder as in use, once whoever has it `alone` is done. Several may use it at once."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield


@contextmanager
def alone(folder: Path) -> Iterator[bool]:
    """Keep all others out of a folder and yield True, or yield False if it is in use."""
    with _opened(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            free = True
        except BlockingIOError:
            free = False
        yield free


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
