"""Retention for galleries that no camera has open, such as those of removed cameras."""

import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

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
