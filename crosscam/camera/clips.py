"""A camera's clips, in step with its gallery: no video outlasts the sightings that it is for."""

import math
import time
from contextlib import suppress

import pyarrow as pa

from crosscam.clips import checking, room
from crosscam.clips.segments import Segment, Span
from crosscam.config import MB, CameraConfig, SiteConfig
from crosscam.errors import NotFoundError, StorageFullError
from crosscam.gallery.durable import DurableGallery
from crosscam.recording.spool import Spool
from crosscam.records import schema
from crosscam.records.tracks import whole_track

#: How long video may wait for its first sighting to be stored.
UNCLAIMED_S = 600.0
#: How long after a short disk has cost video that is reported.
DROPS_SHOWN_S = 3600.0


class CameraClips:
    """Thread-safe."""

    def __init__(
        self, gallery: DurableGallery, spool: Spool, site: SiteConfig, settings: CameraConfig
    ) -> None:
        self._gallery, self._spool, self._store = gallery, spool, gallery.store.clips
        self._period_s = site.clips_s
        self._min_free_bytes = site.limits.min_free_disk_mb * MB
        self._cap_bytes = (settings.max_size_mb or math.inf) * MB
        if self._period_s:
            with suppress(OSError):  # On a full disk, `add` tries again.
                self._store.begin()
        if not len(gallery.index):  # It may have taken the place of one that was lost.
            with suppress(StorageFullError):
                checking.doubt(self._store)

    def add(self, segment: Segment) -> bool:
        """Store a segment of a recording. Return False if it is there already, or is erased."""
        if not self._period_s:
            raise NotFoundError("this site keeps no clips")
        self._store.begin()
        store, span = self._gallery.store, segment.contents.span
        if store.tombstones.touch(*span) or store.recordings.video_erased(*span):
            return False
        return room.keep(self._store, segment, self._min_free_bytes, self._max_bytes)

    def refuse(self, table: pa.Table, erased: list[int]) -> None:
        """Erase the video of the tracks that the gallery keeps out, as these rows are erased."""
        if erased and self._store.begun and "track" in table.column_names:
            rows = table.take(erased)
            seen = zip(rows["track"].to_pylist(), schema.seconds(rows).tolist(), strict=True)
            tracks = {whole_track(name): Span(at_s, at_s) for name, at_s in seen if name}
            kept_out = tracks.keys() - self._gallery.store.tracks.first_sightings(tracks)
            self._store.erase(kept_out, [], dry_run=False)

    def make_room(self, size_bytes: int = 0) -> None:
        """Drop the node's oldest clips, if sightings of this size would not fit otherwise."""
        if self._period_s:
            room.make_room(self._store.folder.parent, self._min_free_bytes + size_bytes)

    def trim(self) -> None:
        """Leave the gallery all of the size cap that it needs."""
        self._store.trim(self._max_bytes)

    def expire(self) -> None:
        if self._store.begun:
            checking.expire(self._store, self._period_s, self._gallery.clock)
            self.trim()
            waiting_s = min((batch.first_s for batch in self._spool.batches()), default=math.inf)
            checking.drop_unclaimed(
                self._store,
                self._gallery.store.tracks.first_sightings,
                written_before=time.time() - UNCLAIMED_S,
                ending_before_s=waiting_s - UNCLAIMED_S,
            )

    def status(self) -> tuple[int, bool]:
        """Return the bytes that they take, and whether a short disk has lately cost any."""
        size, dropped_at = self._store.usage()
        return size, abs(time.time() - dropped_at) < DROPS_SHOWN_S

    @property
    def _max_bytes(self) -> float:
        return self._cap_bytes - self._gallery.stored_bytes
