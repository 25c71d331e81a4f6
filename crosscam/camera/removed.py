"""Retention and erasure in galleries that no camera has open, as those of removed cameras."""

import logging
import math
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from crosscam.camera.clip_erasing import spooled_visits
from crosscam.camera.messages import Erased, Erasure
from crosscam.clips import checking
from crosscam.clips.store import ClipStore
from crosscam.files import alone, using
from crosscam.gallery import index_files
from crosscam.gallery.durable import DurableGallery
from crosscam.gallery.store import DELETE_BATCH, GalleryStore
from crosscam.notes import LAST_ERASURE
from crosscam.recording.spool import Spool
from crosscam.retention import RetentionClock, Uptime
from crosscam.site_folder import GALLERY_FILE, SiteFolder

log = logging.getLogger(__name__)


def expire_unused(
    folder: SiteFolder,
    cameras: Iterable[str],
    retention_s: float,
    uptime: Uptime | None = None,
    clips_s: float = math.inf,
) -> None:
    """Apply the retention to the folders on this node that belong to none of `cameras`."""
    for each in set(folder.cameras_dir.glob("*/")) - set(map(folder.camera_dir, cameras)):
        with alone(each) as unused:
            if unused:
                expire_closed(each, retention_s, uptime, clips_s)


def expire_closed(
    camera_dir: Path, retention_s: float, uptime: Uptime | None, clips_s: float = math.inf
) -> None:
    """Apply the retention in a folder that the caller has `alone`.

    `uptime` tells how long the caller has run since the last call. `clips_s` is how long clips
    are kept.
    """
    clock = None
    try:
        Spool(camera_dir).expire_unattended(retention_s, uptime)
        if (path := camera_dir / GALLERY_FILE).exists():
            with _opened(path) as store:
                clock = RetentionClock(store.notes, store.last_stamp(), uptime)
                clock.save()
                while rows := store.oldest_rows(clock.cutoff(retention_s), DELETE_BATCH):
                    store.delete(rows)
                store.scrub()
        else:
            index_files.delete(path)
    except Exception as error:  # A damaged page that SQLite accepts can raise anything.
        log.error("the sightings in %s cannot expire: %s", camera_dir, error)
        index_files.delete(camera_dir / GALLERY_FILE)
    try:
        checking.expire(ClipStore(camera_dir), clips_s, clock, uptime)
    except Exception as error:
        log.error("the clips in %s cannot expire: %s", camera_dir, error)


def last_erasure_of_unused(path: Path) -> str | None:
    if not path.exists():
        return None
    with _opened(path) as store:
        return store.notes.get(LAST_ERASURE)


def erase_unused(path: Path, clock_offset_s: float, erasure: Erasure, dry_run: bool) -> Erased:
    """Erase from the gallery at `path`, if it is still there, whichever backbone made it."""
    spool = Spool(path.parent)
    if not path.exists():
        if not dry_run:
            index_files.delete(path)
        found = erasure.on_spool(spool, clock_offset_s, dry_run=True)
        tracks, spans = spooled_visits(spool, found)
        ClipStore(path.parent).erase(tracks, spans + erasure.period(clock_offset_s), dry_run)
        return Erased(erasure.on_spool(spool, clock_offset_s, dry_run), erasure.clock_offset_s)
    with using(path.parent):
        with _opened(path) as store:
            backbone = store.fingerprint, store.dimension
        with closing(DurableGallery(path.parent.name, path, *backbone, clock_offset_s)) as gallery:
            return erasure.on(gallery, spool, dry_run)


def _opened(path: Path) -> closing[GalleryStore]:
    return closing(GalleryStore(path, fingerprint="", dimension=0))
