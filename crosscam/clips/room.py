"""Clips give way: to a camera's size cap, and to all else on a short disk."""

import math
import shutil
from contextlib import suppress
from heapq import merge
from pathlib import Path

from crosscam.clips import index
from crosscam.clips.segments import Segment
from crosscam.clips.store import ClipStore
from crosscam.errors import StorageFullError

#: Clips leave this many times the room that is kept free, so that sightings seldom wait for it.
_CLIPS_LEAVE = 1.5
#: Once they must go, so much more goes, which spares the next writes a deletion each.
_SLACK = 1.05
#: Enough for an index to open, on a disk that has no block left.
_SHED_FILES = 4


def keep(store: ClipStore, segment: Segment, min_free_bytes: int, max_bytes: float) -> bool:
    """Store a segment in place of older ones if need be, or raise `StorageFullError`.

    Return False if it is there already, or shows what is erased.
    """
    try:
        if not make_room(store.folder.parent, _CLIPS_LEAVE * min_free_bytes + len(segment.video)):
            raise StorageFullError("its disk has no room for clips")
        stored = store.put(segment)
    except StorageFullError:
        store.note_dropped()
        raise
    store.trim(max_bytes)
    return stored


def make_room(camera_dir: Path, free_bytes: float) -> bool:
    """Drop the oldest clips of all cameras on this disk until so much is free; say if it is."""
    if (free := shutil.disk_usage(camera_dir).free) >= free_bytes:
        return True
    lacking, disk = _SLACK * free_bytes - free, camera_dir.stat().st_dev
    stores = [ClipStore(each) for each in camera_dir.parent.glob("*/")]
    stores = [store for store in stores if store.has_video and store.folder.stat().st_dev == disk]
    oldest = {store: _oldest(store, lacking) for store in stores}
    cutoff = -math.inf
    for written, size in merge(*oldest.values()):
        cutoff, lacking = math.nextafter(written, math.inf), lacking - size
        if lacking <= 0:
            break
    for store, segments in oldest.items():
        if segments and segments[0][0] < cutoff:
            with suppress(StorageFullError):
                store.expire(cutoff)
            store.note_dropped()
    return shutil.disk_usage(camera_dir).free >= free_bytes


def _oldest(store: ClipStore, size_bytes: float) -> list[tuple[float, int]]:
    with suppress(StorageFullError):
        return store.oldest(size_bytes)
    for path in index.video_files(store.folder)[:_SHED_FILES]:
        path.unlink(missing_ok=True)
        store.note_dropped()
    with suppress(StorageFullError):
        return store.oldest(size_bytes)
    return []
