"""Room on the head's disk that is held in a file, and given up when the disk is otherwise full."""

import os
import shutil
from pathlib import Path

from crosscam.errors import StorageFullError

FILE_NAME = "reserve"
#: Enough for a store's write-ahead log to grow until SQLite starts it again.
_HEADROOM_BYTES = 4 * 2**20
#: The part that is kept for the audit log and for deletions.
_LAST_SHARE = 0.25


class Reserve:
    """It is empty until `refill`."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME

    def refill(self, full_bytes: int, leave_free_bytes: int) -> None:
        """Bring it to `full_bytes`, as far as the disk has room beyond `leave_free_bytes`."""
        size = self._size()
        spare = self._free() - max(leave_free_bytes, 2 * _HEADROOM_BYTES)
        file = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            if size > full_bytes:
                os.ftruncate(file, full_bytes)
            elif (more := min(full_bytes - size, spare)) > 0:
                os.posix_fallocate(file, size, more)
        finally:
            os.close(file)

    def make_room(self) -> None:
        """Free what an audit entry or a deletion needs, from all that is left."""
        if size := self._size():
            self._release(min(_HEADROOM_BYTES - self._free(), size))

    def require_room(self, size_bytes: int, full_bytes: int) -> None:
        """Free what it takes to store this much, or refuse: in the log and then in its file."""
        lacking = _HEADROOM_BYTES + 2 * size_bytes - self._free()
        if lacking > max(self._size() - _LAST_SHARE * full_bytes, 0):
            raise StorageFullError("the head's disk is full, and its reserve is used up")
        self._release(lacking)

    def _release(self, size_bytes: int) -> None:
        if size_bytes > 0:
            os.truncate(self._path, max(self._size() - size_bytes, 0))

    def _size(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0

    def _free(self) -> int:
        return shutil.disk_usage(self._path.parent).free
