"""Ingest the recordings, crops and tables that appear in a folder, each one once."""

import json
import logging
import time
from contextlib import suppress
from pathlib import Path

from crosscam.errors import (
    ConflictError,
    InputError,
    StorageFullError,
    TooLargeError,
    UnavailableError,
)
from crosscam.ingest.channels import channel_key, keys_of
from crosscam.ingest.crop_files import NO_TIME, read_crop_files
from crosscam.ingest.enrolling import enrol
from crosscam.ingest.folders import is_image, is_recording, is_table, stamped_files
from crosscam.ingest.path_patterns import PathPattern
from crosscam.ingest.recordings import recording_steps
from crosscam.ingest.sources import SourceContext, StoppedError
from crosscam.ingest.starts import Channel, PathReader
from crosscam.ingest.video import Video
from crosscam.records.columns import printable
from crosscam.records.recordings import RecordingBook
from crosscam.records.tables import TableReader
from crosscam.records.validation import Checked

BATCH_ROWS = 64
#: How long a file that failed in an unforeseen way is left alone.
RETRY_S = 600.0
_POLL_S = 1.0
_PREFIX = "file:"

logger = logging.getLogger(__name__)


class FolderWatcher:
    """Keeps each file's progress under its relative path, with its size and time of change.

    A file that changes is read again. A file's own time of change is never taken for the time of
    its sightings, because copying alters it.
    """

    def __init__(self, context: SourceContext, folder: Path, book: RecordingBook) -> None:
        self._context, self._folder, self._book = context, folder, book
        self._progress = {
            key: json.loads(context.progress[key])
            for key in list(context.progress)
            if key.startswith(_PREFIX)
        }
        for saved in self._progress.values():
            if "problem" in saved:  # The settings or the release may have changed since.
                saved["done"] = False
        pattern = context.source.pattern
        self._reader = PathReader(PathPattern(pattern) if pattern else None)
        self._channels: dict[Path, Channel | None] = {}
        self._mixed: list[str] = []
        self._first_seen: dict[tuple[Path, str], float] = {}
        self._told_of_masks = False
        self._retry_at: dict[tuple[Path, str], float] = {}

    def watch(self) -> None:
        """Poll until told to stop, taking at most a tenth of the time for listing files."""
        while True:
            listing_s = self.poll()
            if self._context.stopping.wait(max(_POLL_S, 10 * listing_s)):
                return

    def poll(self) -> float:
        """Ingest every file that has settled, and return the seconds that listing them took."""
        began = time.monotonic()
        stamps = self._of_this_camera(dict(stamped_files(self._folder)))
        listed = time.monotonic()
        status = self._context.status
        if status.state != "watching":
            status.state, status.error = "watching", None
        self._forget_all_but(stamps)
        self._first_seen = {
            (path, stamp): self._first_seen.get((path, stamp), listed)
            for path, stamp in stamps.items()
            if not self._saved(path, stamp).get("done")
        }
        settle_s = self._context.source.settle_s
        ready = sorted(
            file
            for file, seen in self._first_seen.items()
            if listed - seen >= settle_s and listed >= self._retry_at.get(file, listed)
        )
        images = [file for file in ready if is_image(file[0])]
        self._show_set_aside(stamps)
        for start in range(0, len(images), BATCH_ROWS):
            self._attempt(images[start : start + BATCH_ROWS])
        for file in ready:
            if not is_image(file[0]):
                self._attempt([file])
        self._show_set_aside(stamps)
        return listed - began

    def _attempt(self, files: list[tuple[Path, str]]) -> None:
        """Ingest one file, or a batch of images. One that fails holds up no other."""
        path, stamp = files[0]
        try:
            if is_image(path):
                self._ingest_images(files)
            elif is_table(path):
                self._ingest_table(path, stamp)
            elif is_recording(path):
                self._ingest_recording(path, stamp)
            else:
                self._save(path, stamp, done=True)
        except (StoppedError, UnavailableError, StorageFullError):
            raise
        except Exception as error:
            if len(files) == 1:
                self._set_aside(path, stamp, error)
                return
            for file in files:
                self._attempt([file])

    def _set_aside(self, path: Path, stamp: str, error: Exception) -> None:
        """A refusal stands until the file changes or the source restarts. Other failures pass."""
        final = isinstance(error, InputError | TooLargeError)
        reason = str(error).removeprefix(f"{path}: ")
        if not (final or isinstance(error, ConflictError)):
            reason = f"reading it failed with {type(error).__name__}"
            logger.error("camera %r could not read %r", self._context.camera, path, exc_info=error)
        if not final:
            self._retry_at[path, stamp] = time.monotonic() + RETRY_S
        self._context.refuse(self._name(path), reason)
        self._save(path, stamp, **self._saved(path, stamp) | {"done": final, "problem": reason})

    def _show_set_aside(self, present: dict[Path, str]) -> None:
        status = self._context.status
        failed = any("problem" in saved for saved in self._progress.values())
        problems = {
            f"{self._name(path)}: {problem}"
            for path, stamp in (present.items() if failed else ())
            if (problem := self._saved(path, stamp).get("problem"))
        }
        if status.last_refusal in set(status.set_aside) - problems:
            status.last_refusal = None
        status.set_aside = tuple(sorted(problems))

    def _of_this_camera(self, stamps: dict[Path, str]) -> dict[Path, str]:
        """Leave out the files of a recorder's other channels."""
        known, source = self._channels, self._context.source
        self._channels = {p: known[p] if p in known else self._channel(p) for p in stamps}
        present = set(filter(None, self._channels.values()))
        wanted = channel_key(source.channel or self._context.camera)
        own = {channel for channel in present if wanted in keys_of(channel)}
        if not (own or source.channel):
            own = present
        self._mixed = sorted({channel_key(str(channel)) for channel in own})
        return {p: stamp for p, stamp in stamps.items() if self._channels[p] in {None, *own}}

    def _channel(self, path: Path) -> Channel | None:
        with suppress(InputError):
            return None if is_image(path) or is_table(path) else self._reader.channel(path)
        return None

    def _ingest_recording(self, path: Path, stamp: str) -> None:
        context = self._context
        context.detector.check_against(context.backbone)  # A folder of crops needs no detector.
        finder = context.load_finder()
        if len(self._mixed) > 1 and self._channels[path]:
            raise InputError(
                f"the folder has the channels {' and '.join(self._mixed[:2])}: "
                "name this camera's, with channel in its source"
            )
        with Video.open_file(path, context.source.frame_rate) as video:
            start = self._reader.start(video, context.zone)
            if start is None:
                raise InputError(NO_TIME)
            enrolled = enrol(self._book, video, start, context.source.frame_rate)
            if enrolled.recording.finished:
                self._save(path, stamp, done=True)
                return
            for step in recording_steps(
                video,
                finder,
                context.detector,
                camera=context.camera,
                start_s=start.time_s,
                masks=context.masks,
                resume_after_s=enrolled.resume_after_s(self._saved(path, stamp).get("offset_s")),
                filming=context.segment_sink is not None,
            ):
                context.status.frames += 1
                context.store_video(enrolled.label_video(step.segments))
                for refusal in context.store(enrolled.label(step.table)) if step.table else ():
                    context.refuse(self._name(path), refusal.reason)
                if step.checkpoint:
                    self._save(path, stamp, offset_s=step.offset_s)
                if context.stopping.is_set():
                    raise StoppedError
        enrolled.finish(step.offset_s)
        self._save(path, stamp, done=True)

    def _ingest_table(self, path: Path, stamp: str) -> None:
        context = self._context
        reader = TableReader(path, camera=context.camera, zone=context.zone, confined=True)
        for batch in reader.batches(BATCH_ROWS, splits=["gallery"]):
            self._store(batch, f"{self._name(path)}, ")
        self._save(path, stamp, done=True)

    def _ingest_images(self, files: list[tuple[Path, str]]) -> None:
        context = self._context
        self._store(read_crop_files([path for path, _ in files], context.camera, context.zone), "")
        for path, stamp in files:
            self._save(path, stamp, done=True)

    def _store(self, batch: Checked, prefix: str) -> None:
        if self._context.stopping.is_set():
            raise StoppedError
        if self._context.masks and not self._told_of_masks:
            self._told_of_masks = True
            logger.warning("camera %r: ready-cut crops cannot be masked", self._context.camera)
        refused = self._context.store(batch.table) if len(batch.table) else ()
        for refusal in batch.without({row.row: row.reason for row in refused}).refused:
            self._context.refuse(prefix + refusal.name, refusal.reason)

    def _name(self, path: Path) -> str:
        return printable(str(path.relative_to(self._folder)))

    def _saved(self, path: Path, stamp: str) -> dict:
        saved = self._progress.get(_PREFIX + self._name(path), {})
        return saved if saved.get("stamp") == stamp else {}

    def _save(self, path: Path, stamp: str, /, **state: object) -> None:
        key, value = _PREFIX + self._name(path), {"stamp": stamp, **state}
        self._context.progress[key] = json.dumps(value)
        self._progress[key] = value

    def _forget_all_but(self, present: dict[Path, str]) -> None:
        """Forget files that were deleted, unless the folder is empty, as an unmounted one is."""
        if present:
            for key in self._progress.keys() - {_PREFIX + self._name(path) for path in present}:
                del self._context.progress[key], self._progress[key]
