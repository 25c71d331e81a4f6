"""Retention and erasure in galleries that no camera has open: those of removed cameras."""

import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from crosscam.camera.messages import Erasure
from crosscam.gallery.durable import DurableGallery
from crosscam.gallery.store import DELETE_BATCH, GalleryStore
from crosscam.site_folder import SiteFolder


def unused_galleries(folder: SiteFolder, cameras: Iterable[str]) -> set[Path]:
    """Return the galleries on this node that belong to none of `cameras`."""
    return set(folder.cameras_dir.glob("*/gallery.sqlite")) - set(map(folder.gallery_file, cameras))


def expire_unused(folder: SiteFolder, cameras: Iterable[str], retention_s: float) -> None:
    for path in unused_galleries(folder, cameras):
        with closing(GalleryStore(path, fingerprint="", dimension=0)) as store:
            while rows := store.oldest_rows(time.time() - retention_s, DELETE_BATCH):
                store.delete(rows)
            store.scrub()


def erase_unused(path: Path, clock_offset_s: float, erasure: Erasure, dry_run: bool) -> list[str]:
    """Erase from the gallery at `path`, if it is still there, whichever backbone made it."""
    if not path.exists():
        return []
    with closing(GalleryStore(path, fingerprint="", dimension=0)) as store:
        backbone = store.fingerprint, store.dimension
    with closing(DurableGallery(path.parent.name, path, *backbone, clock_offset_s)) as gallery:
        return erasure.on(gallery, dry_run)
