"""The work of `crosscam ingest`, kept apart so that `--help` imports none of it."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
from pydantic import ValidationError

from cluster.commands._output import note, progress
from cluster.commands.ingest import IngestOptions, Split
from crosscam.client.client import Client
from crosscam.errors import InputError, NotFoundError
from crosscam.images import IMAGE_SUFFIXES
from crosscam.ingest.bookmarks import Bookmark
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.crop_files import read_crop_files
from crosscam.ingest.detectors import load_detector
from crosscam.ingest.mot import MotFinder
from crosscam.ingest.recordings import recording_steps, start_of
from crosscam.ingest.sending import Sender, Totals
from crosscam.ingest.tracking import TrackingFinder
from crosscam.ingest.video import VIDEO_SUFFIXES, Video
from crosscam.records.tables import TableReader
from crosscam.records.validation import SPLITS, validate
from crosscam.times import parse_time, zone_of

IMAGE_BATCH_ROWS = 256
EMBEDDING_BATCH_ROWS = 4096


class Ingest:
    """One run of the command."""

    def __init__(self, client: Client, options: IngestOptions) -> None:
        self._client, self._options = client, options
        if options.zone:
            zone_of(options.zone)
        self._zones = {camera.name: options.zone or camera.zone for camera in client.cameras()}
        if options.camera is not None and options.camera not in self._zones:
            raise NotFoundError(
                f"the site has no camera {options.camera!r}: add it with `crosscam camera add`"
            )
        self._totals = Totals()

    def run(self, inputs: list[Path]) -> Totals:
        """Send each input in turn."""
        for path in inputs:
            if not path.exists():
                raise InputError(f"{path}: no such file or folder")
        images = [path for path in inputs if path.suffix.lower() in IMAGE_SUFFIXES]
        videos = [path for path in inputs if path.suffix.lower() in VIDEO_SUFFIXES]
        options = self._options
        if options.start and (len(inputs) > 1 or not (images or videos)):
            raise InputError("--start is for one video or image; others have their own times")
        if options.tracks and (len(inputs) > 1 or not videos):
            raise InputError("--tracks is for one video: the one that was tracked")
        for path in inputs:
            if path in videos:
                self._send_video(path)
            elif path.suffix.lower() not in IMAGE_SUFFIXES:
                self._send_table(path)
        if images:
            self._send_images(images)
        return self._totals

    def _sender(self, on_done: Callable[[int], None] = lambda rows: None) -> Sender:
        return Sender(self._client, set(self._zones), self._totals, on_done)

    def _camera(self, path: Path) -> tuple[str, str]:
        """Return the camera of a video or an image, and its zone."""
        if self._options.camera is None:
            raise InputError(f"{path}: say which camera it is from, with --camera")
        return self._options.camera, self._zones[self._options.camera]

    def _given_start(self, zone: str) -> float | None:
        start = self._options.start
        return parse_time(start, zone, day_first=self._options.day_first) if start else None

    def _send_table(self, path: Path) -> None:
        options = self._options
        reader = TableReader(
            path, camera=options.camera, zone=self._zones, day_first=options.day_first
        )
        if not len(reader):
            raise InputError(f"{path}: it holds no sightings")
        if not {"image", "embedding"} & set(reader.columns):
            raise InputError(f"{path}: it needs an 'image' or an 'embedding' column")
        size = IMAGE_BATCH_ROWS if "image" in reader.columns else EMBEDDING_BATCH_ROWS
        splits = SPLITS if options.split is Split.ALL else [options.split.value]
        read = taken = 0
        with progress(path.name, len(reader)) as advance, self._sender(advance) as sender:
            for batch in reader.batches(size, splits):
                rows, wanted = min(size, len(reader) - read), len(batch.rows) + len(batch.refused)
                read, taken = read + rows, taken + wanted
                advance(rows - wanted)
                sender.send(batch)
        if taken < read:
            note(f"left out {read - taken:,} rows of other splits; --split chooses")

    def _send_images(self, paths: list[Path]) -> None:
        camera, zone = self._camera(paths[0])
        start_s = self._given_start(zone)
        with progress("images", len(paths)) as advance, self._sender(advance) as sender:
            for first in range(0, len(paths), IMAGE_BATCH_ROWS):
                batch = paths[first : first + IMAGE_BATCH_ROWS]
                sender.send(read_crop_files(batch, camera, zone, start_s))

    def _send_video(self, path: Path) -> None:
        options = self._options
        camera, zone = self._camera(path)
        config = self._detector(camera)
        with Video.open_file(path) as video:
            start_s = self._given_start(zone)
            start_s = start_of(video, zone) if start_s is None else start_s
            if start_s is None:
                raise InputError(f"{path}: say when it begins, as in --start 2026-06-01T08:00:00")
            bookmark = Bookmark(
                [path, options.tracks] if options.tracks and options.tracks.exists() else [path],
                [self._client.url, options.site, camera, start_s, config],
            )
            resume_after_s = None if options.restart else bookmark.load()
            if resume_after_s is not None:
                note(f"resuming {path.name} at {resume_after_s:.0f} s; --restart begins again")
            mot = MotFinder(options.tracks) if options.tracks else None
            finder = mot or TrackingFinder(load_detector(config), config)
            steps = recording_steps(
                video, finder, config, camera=camera, start_s=start_s, resume_after_s=resume_after_s
            )
            shown_s = 0.0
            total_s = video.duration_s and round(video.duration_s)
            with progress(f"{path.name} (seconds)", total_s) as advance, self._sender() as sender:
                for step in steps:
                    if step.table:
                        names = [
                            f"{path.name} at {s} s" for s in step.table["offset_s"].to_pylist()
                        ]
                        sender.send(validate(step.table, names=pa.array(names)))
                    if step.checkpoint:
                        sender.wait()
                        bookmark.save(step.offset_s)
                    advance(step.offset_s - shown_s)
                    shown_s = step.offset_s
        bookmark.clear()
        _note_losses(video, mot, shown_s)

    def _detector(self, camera: str) -> DetectorConfig:
        """Return the site file's detector for this camera, if it is at hand, under the options."""
        options, settings = self._options, {}
        folder = options.site
        if folder.config_file.exists():
            site = folder.load()
            own = site.cameras[camera].detector if camera in site.cameras else None
            settings = (own or site.detector).relative_to(folder.path).model_dump()
        if options.models:
            settings |= {"kind": "intel", "folder": options.models, "path": None}
            settings.pop("classes", None)
        if options.detector:
            settings |= {"kind": "yolox", "path": options.detector, "folder": None}
        if options.classes:
            settings["classes"] = [name.strip() for name in options.classes.split(",")]
        try:
            return DetectorConfig.model_validate(settings)
        except ValidationError as error:
            raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _note_losses(video: Video, mot: MotFinder | None, reached_s: float) -> None:
    if video.damaged_packets:
        note(f"{video.name}: passed over {video.damaged_packets:,} damaged packets")
    if video.duration_s and reached_s < 0.95 * video.duration_s - 5:
        note(f"{video.name}: its frames end at {reached_s:.0f} s of {video.duration_s:.0f} s")
    if mot and mot.skipped_boxes:
        note(f"skipped {mot.skipped_boxes:,} boxes with no area inside the frame")
    if mot and mot.last_frame > mot.reached_frame:
        note(
            f"the tracks go on to frame {mot.last_frame:,}, but the video has {mot.reached_frame:,}"
        )
