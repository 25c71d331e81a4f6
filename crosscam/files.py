"""Files and folders that several processes of one machine share."""

import fcntl
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


def write_whole(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace an owner-only file, so that a reader finds the old content or all of the new."""
    with replacing({path: content}, durable=durable):
        pass


@contextmanager
def replacing(files: Mapping[Path, bytes | None], *, durable: bool = True) -> Iterator[None]:
    """Write owner-only files aside, and put them in place on leaving. None deletes a file."""
    writer = f"{os.getpid()}-{threading.get_ident()}"
    aside = {path: path.with_name(f"{path.name}.{writer}.new") for path in files}
    try:
        for path, content in files.items():
            if content is not None:
                path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                aside[path].touch(mode=0o600)
                with aside[path].open("wb") as file:
                    file.write(content)
                    file.flush()
                    if durable:
                        os.fsync(file)
        yield
        for path, content in files.items():
            if content is None:
                path.unlink(missing_ok=True)
            else:
                aside[path].replace(path)
    finally:
        for partial in aside.values():
            partial.unlink(missing_ok=True)
    for parent in {path.parent for path in files} if durable else ():
        with opened(parent) as folder:
            os.fsync(folder)


@contextmanager
def using(folder: Path) -> Iterator[None]:
    """Mark a folder as in use, once whoever has it `alone` is done. Several may use it at once."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield


@contextmanager
def alone(folder: Path) -> Iterator[bool]:
    """Keep all others out of a folder and yield True, or yield False if it is in use."""
    with opened(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            free = True
        except BlockingIOError:
            free = False
        yield free


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    """Yield a folder's descriptor. A lock on it ends with the block."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
