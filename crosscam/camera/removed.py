"""Retention and erasure in galleries that no camera has open: those of removed cameras."""

import logging
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from crosscam.camera.messages import Erased, Erasure
from crosscam.errors import CrosscamError
from crosscam.gallery.durable import DurableGallery
from crosscam.gallery.store import DELETE_BATCH, GalleryStore
from crosscam.notes import LAST_ERASURE
from crosscam.retention import RetentionClock, Uptime
from crosscam.site_folder import SiteFolder

log = logging.getLogger(__name__)


def unused_galleries(folder: SiteFolder, cameras: Iterable[str]) -> set[Path]:
    """Return the galleries on this node that belong to none of `cameras`."""
    return set(folder.cameras_dir.glob("*/gallery.sqlite")) - set(map(folder.gallery_file, cameras))


def expire_unused(
    folder: SiteFolder, cameras: Iterable[str], retention_s: float, uptime: Uptime | None = None
) -> None:
    """Apply the retention. `uptime` tells how long the site has run since the last call."""
    for path in unused_galleries(folder, cameras):
        try:
            with _opened(path) as store:
                clock = RetentionClock(store.notes, store.last_stamp(), uptime)
                clock.save()
                while rows := store.oldest_rows(clock.cutoff(retention_s), DELETE_BATCH):
                    store.delete(rows)
                store.scrub()
        except CrosscamError as error:
            log.error("a removed camera's sightings cannot expire: %s", error)


def last_erasure_of_unused(path: Path) -> str | None:
    if not path.exists():
        return None
    with _opened(path) as store:
        return store.notes.get(LAST_ERASURE)


def erase_unused(path: Path, clock_offset_s: float, erasure: Erasure, dry_run: bool) -> Erased:
    """Erase from the gallery at `path`, if it is still there, whichever backbone made it."""
    if not path.exists():
        return Erased([], erasure.clock_offset_s)
    with _opened(path) as store:
        backbone = store.fingerprint, store.dimension
    with closing(DurableGallery(path.parent.name, path, *backbone, clock_offset_s)) as gallery:
        return erasure.on(gallery, dry_run)


def _opened(path: Path) -> closing[GalleryStore]:
    return closing(GalleryStore(path, fingerprint="", dimension=0))
