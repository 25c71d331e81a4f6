"""One running camera: its gallery, what feeds it and what empties it."""

import logging
import math
import secrets
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.backbones import Backbone
from crosscam.camera.clips import CameraClips
from crosscam.camera.messages import CameraStatus, Erased, Erasure, Sighting
from crosscam.camera.recordings import CameraRecordings
from crosscam.config import MB, CameraConfig, SiteConfig
from crosscam.errors import DamagedError, InputError, StorageFullError
from crosscam.files import using
from crosscam.gallery.durable import DurableGallery, Screened
from crosscam.images import decode_image
from crosscam.ingest.embedding import embed_table
from crosscam.recording.duties import duties_folder
from crosscam.recording.intake import NO_RECORDER, Intake
from crosscam.recording.spool import Spool
from crosscam.recording.streams import Stream
from crosscam.records.added import Added
from crosscam.records.digests import row_digests
from crosscam.records.schema import seconds
from crosscam.records.validation import Checked, validate
from crosscam.retention import Uptime
from crosscam.sightings import sighting_keys
from crosscam.site_folder import SiteFolder

if TYPE_CHECKING:
    from crosscam.ingest.runner import SourceRunner

_MOST_NAMED = 10
_RUN = secrets.token_hex(8)
_CONFLICT = "a sighting with this id is stored already, with other content"

log = logging.getLogger(__name__)


class Camera:
    """Thread-safe. It keeps the settings that it was opened with."""

    def __init__(
        self,
        name: str,
        folder: SiteFolder,
        site: SiteConfig,
        backbone: Backbone,
        expiry_due: threading.Event | None = None,
        stored: Callable[[str, float, float, float], None] | None = None,
    ) -> None:
        """It sets `expiry_due` when its owner should call `expire` ahead of time.

        After each new batch, it calls `stored` as `Watcher.added` is called.
        """
        self._stored = stored
        self._expiry_due = expiry_due or threading.Event()
        self.name = name
        self.settings = site.cameras[name]
        self.answers = 0
        self.answer_seconds = 0.0
        self._folder = folder.camera_dir(name)
        self._zone = site.zone_of(name)
        self._retention_s = site.retention_s
        self._min_free_bytes = site.limits.min_free_disk_mb * MB
        self._backbone = backbone
        self._ingested = self._ingested_crop_bytes = 0
        self.spool = Spool(self._folder)
        self._source: SourceRunner | Intake | None = None
        self._intake: Intake | None = None
        with ExitStack() as stack:
            stack.enter_context(using(self._folder))
            self.gallery = DurableGallery(
                name,
                folder.gallery_file(name),
                backbone.fingerprint,
                backbone.dimension,
                self.settings.clock_offset_s,
            )
            stack.callback(self.gallery.close)
            stack.callback(self.gallery.clock.save)
            self.recordings = CameraRecordings(self.gallery, self._zone)
            self.clips = CameraClips(self.gallery, self.spool, site, self.settings)
            self.expire()
            self._start_source(folder, site, stack)
            self._open = stack.pop_all()

    def add(self, table: pa.Table, age_s: float = 0) -> Added:
        """Check, embed and store rows. Those already stored are not embedded again."""
        self.clips.make_room(table.nbytes)
        if problem := self._disk_problem(shutil.disk_usage(self._folder).free - table.nbytes):
            raise StorageFullError(f"camera {self.name} takes no sightings: {problem}")
        checked = validate(
            table, camera=self.name, zone=self._zone, dimension=self._backbone.dimension
        )
        digest_of = dict(zip(checked.rows.tolist(), row_digests(checked.table), strict=True))
        before = Screened()
        if "image" in checked.table.column_names:
            before = self.gallery.screen(checked.table, list(digest_of.values()))
            self.clips.refuse(checked.table, before.erased)
            checked = _settle(checked, before)
        checked = embed_table(checked, self._backbone)
        digests = [digest_of[row] for row in checked.rows.tolist()]
        began = time.monotonic()
        after, crop_bytes = self.gallery.add(checked.table, digests, age_s)
        if after.fresh and self._stored:
            times = seconds(checked.table)[after.fresh] - self.settings.clock_offset_s
            self._stored(self.name, times.min(), times.max(), began)
        self._ingested += len(after.fresh)
        self._ingested_crop_bytes += crop_bytes
        self.clips.trim()
        if self.gallery.stored_bytes > self._max_bytes:
            # Going a little under the cap spares the next writes a deletion each.
            self.gallery.expire(max_bytes=0.98 * self._max_bytes)
        return Added(
            stored=len(after.fresh),
            duplicates=before.duplicates + after.duplicates,
            erased=len(before.erased) + len(after.erased),
            refused=checked.without(dict.fromkeys(after.conflicts, _CONFLICT)).refused,
            conflicts=len(before.conflicts) + len(after.conflicts),
        )

    def embed(self, image: bytes) -> NDArray[np.float32]:
        (vector,) = self._backbone.embed([decode_image(image)])
        if not np.isfinite(vector).all():
            raise InputError("the backbone gave NaN or all zeros for this image")
        return vector

    def fetch(self, ids: list[str]) -> list[Sighting]:
        keys = sighting_keys(ids)
        vectors = self.gallery.store.vectors_of(keys)
        embedding_of = dict(zip(vectors.ids, vectors.embeddings, strict=True))
        crops = self.gallery.fetch(keys)
        return [Sighting(crop, embedding_of[crop.id]) for crop in crops if crop.id in embedding_of]

    def erase(self, erasure: Erasure, dry_run: bool) -> Erased:
        if not dry_run:
            self.clips.make_room()
        return erasure.on(self.gallery, self.spool, dry_run)

    def expire(self) -> None:
        """Apply the retention and the size cap."""
        clock, retention_s = self.gallery.clock, self._retention_s or math.inf
        self.spool.expire_unattended(retention_s, Uptime(_RUN, time.monotonic()))
        try:
            self.clips.make_room()
            clock.save_when_due()
            self.gallery.expire(clock.cutoff(retention_s), self._max_bytes)
            self.clips.expire()
        except (StorageFullError, DamagedError) as error:
            log.error("camera %s cannot delete expired sightings: %s", self.name, error)

    def trust_clock(self) -> None:
        """End the hold on expiry."""
        self.gallery.clock.trust()
        self._expiry_due.set()

    def gaps(self) -> list[tuple[float, float]]:
        """Return the periods in which its source was not recording."""
        source = self._intake if self.settings.paused else self._source
        return list(source.gaps()) if source else []

    def status(self) -> CameraStatus:
        disk = shutil.disk_usage(self._folder)
        source = self._source.status() if self._source else None
        last_time, last_arrival = self.gallery.latest()
        damage = self.gallery.store.damage
        clip_bytes, clips_dropped = self.clips.status()
        return CameraStatus(
            self.name,
            up=True,
            problem=damage or self._disk_problem(disk.free) or (source.error if source else None),
            node=self.settings.node,
            sightings=len(self.gallery.index),
            stored_bytes=self.gallery.stored_bytes + clip_bytes,
            clip_bytes=clip_bytes,
            clips_dropped=clips_dropped,
            memory_bytes=self.gallery.index.nbytes,
            last_time=last_time,
            last_arrival=last_arrival,
            ingested=self._ingested,
            ingested_crop_bytes=self._ingested_crop_bytes,
            answers=self.answers,
            answer_seconds=self.answer_seconds,
            recording=source.recording if source else None,
            source_state=source.state if source else "paused" if self.settings.paused else None,
            frames=source.frames if source else 0,
            skipped_frames=source.skipped_frames if source else 0,
            disk_free_bytes=disk.free,
            disk_total_bytes=disk.total,
            damaged=damage is not None,
            stream_fault=source.fault if source else None,
            last_refusal=source.last_refusal if source else None,
            set_aside=source.set_aside[:_MOST_NAMED] if source else (),
            set_aside_count=len(source.set_aside) if source else 0,
            spool_overflowed=isinstance(self._source, Intake) and self._source.overflowed,
            recorder_down=source is not None and source.error == NO_RECORDER,
            clock=self.gallery.clock.status(),
        )

    def runs_as(self, settings: CameraConfig | None) -> bool:
        """Whether it can stay open under these settings. Some concern only the cloud."""
        unused = self.settings.model_dump(include={"position", "playback_url"})
        return (settings and settings.model_copy(update=unused)) == self.settings

    def close(self) -> None:
        self._open.close()

    @property
    def _max_bytes(self) -> float:
        return (self.settings.max_size_mb or math.inf) * MB

    def _disk_problem(self, free_bytes: int) -> str | None:
        if free_bytes >= self._min_free_bytes:
            return None
        return f"its disk is full, but for the {self._min_free_bytes // MB} MB that are kept free"

    def _start_source(self, folder: SiteFolder, site: SiteConfig, stack: ExitStack) -> None:
        progress = self.gallery.store.progress
        stream = Stream.of(self.name, folder, site)
        if stream or self.spool.folder.exists():  # A stream that it once had may have left some.
            intake = self._intake = Intake(self.spool, self.add, progress)
            stack.callback(intake.stop)
        if stream:
            self._source = intake
            if duties_folder() is None:
                from crosscam.recording.recorder import Recorder

                stack.callback(Recorder(stream).stop)
        elif (source := self.settings.source) and not self.settings.paused:
            from crosscam.ingest.runner import SourceRunner

            detector = self.settings.detector or site.detector
            self._source = SourceRunner(
                self.name,
                source,
                detector,
                sink=self.add,
                progress=progress,
                zone=self._zone,
                book=self.recordings,
                masks=self.settings.masks,
                backbone=self._backbone.fingerprint,
                segment_sink=self.clips.add if site.clips else None,
            )
            self._source.start()
            stack.callback(self._source.stop)


def _settle(checked: Checked, screened: Screened) -> Checked:
    """Refuse the conflicts, and keep only the fresh rows."""
    refused = checked.without(dict.fromkeys(screened.conflicts, _CONFLICT)).refused
    return replace(checked.take(screened.fresh), refused=refused)
