"""The part of `crosscam ingest` that analyses recordings."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from pydantic import ValidationError

from cluster.commands._ingest_options import IngestOptions
from cluster.commands._output import note, progress
from crosscam.client.client import Client
from crosscam.clips.segments import Segment
from crosscam.errors import InputError, StorageFullError, UnavailableError
from crosscam.ingest.bookmarks import Bookmark
from crosscam.ingest.config import DetectorConfig
from crosscam.ingest.detectors import load_detector
from crosscam.ingest.enrolling import enrol
from crosscam.ingest.exports import Export, Found
from crosscam.ingest.mot import MotFinder
from crosscam.ingest.recordings import recording_steps
from crosscam.ingest.sending import Sender, Totals
from crosscam.ingest.starts import Start
from crosscam.ingest.tracking import TrackingFinder
from crosscam.ingest.video import CutShortError, Video
from crosscam.masks import Masks
from crosscam.records.columns import printable
from crosscam.records.recordings import Origin
from crosscam.records.validation import validate
from crosscam.times import zone_of

Value = TypeVar("Value")
_ASK_EVERY_S = 10.0
_READ_FROM: dict[Origin, str] = {
    "option": "--start",
    "pattern": "--pattern",
    "path": "its path",
    "name": "its name",
    "frames": "the clock in its frames",
    "container": "its time of creation, which some devices set to the end",
}


@dataclass(frozen=True)
class Placed:
    """A file's camera and start, as the command reports them."""

    file: str
    camera: str
    start: datetime
    origin: Origin


class Importer:
    """Analyses recordings one after another, on this machine."""

    def __init__(
        self, client: Client, options: IngestOptions, export: Export, totals: Totals
    ) -> None:
        self._client, self._options, self._export, self._totals = client, options, export, totals
        self._configs: dict[str, DetectorConfig] = {}
        self._finders: dict[DetectorConfig, TrackingFinder] = {}
        self._masks: dict[str, Masks] = {}
        self._asked_at = -math.inf
        self._told_of_disks: set[str] = set()
        self.placed: list[Placed] = []

    def take(self, file: Found, count: str) -> None:
        """Store one file's sightings, or in a dry run only place it. `count` is as in `3/120 `."""
        camera = self._export.camera_of(file)
        if camera is None:
            return
        with Video.open_file(file.path, self._options.frame_rate) as video:
            start = self._export.start_of(video, camera)
            began = datetime.fromtimestamp(start.time_s, zone_of(self._export.zones[camera]))
            name = printable(str(file.path))
            if not self._options.dry_run:
                outcome = self._analyse(video, camera, start, count)
                read_from = _READ_FROM[start.origin]
                note(f"{count}{name}: {camera}, {began} from {read_from}: {outcome}")
            self.placed.append(Placed(name, camera, began, start.origin))

    def _analyse(self, video: Video, camera: str, start: Start, count: str) -> str:
        options, path, config = self._options, Path(video.name), self._config(camera)
        mot = MotFinder(options.tracks) if options.tracks else None
        again = options.restart or mot is not None
        book = self._client.recordings(camera)
        enrolled = enrol(
            book, video, start, options.frame_rate, replace=options.replace, again=again
        )
        if enrolled.recording.finished and not again:
            self._totals.duplicates += enrolled.sightings
            return "already there"
        masks = self._masks_of(camera)
        bookmark = Bookmark(
            [path, options.tracks] if options.tracks else [path],
            [
                self._client.url,
                options.site,
                camera,
                enrolled.recording,
                config,
                options.frame_rate,
            ],
        )
        resume_after_s = None if options.restart else bookmark.load()
        if not again:
            resume_after_s = enrolled.resume_after_s(resume_after_s)
        if resume_after_s is not None:
            note(f"resuming {path.name} at {resume_after_s:.0f} s; --restart begins again")
        steps = recording_steps(
            video,
            mot or self._finder(config),
            config,
            camera=camera,
            start_s=start.time_s,
            masks=masks,
            resume_after_s=resume_after_s,
            filming=self._filming,
        )
        totals, reached_s = self._totals, 0.0
        stored, refused, cut_short = totals.stored, len(totals.refused), None
        total_s = video.duration_s and round(video.duration_s)
        with (
            progress(f"{count}{printable(path.name)} (seconds)", total_s) as advance,
            Sender(self._client, {camera}, totals, lambda rows: None) as sender,
        ):
            try:
                for step in steps:
                    self._send_video(camera, enrolled.label_video(step.segments))
                    if step.table:
                        offsets = step.table["offset_s"].to_pylist()
                        names = pa.array([f"{printable(path.name)} at {s} s" for s in offsets])
                        sender.send(validate(enrolled.label(step.table), names=names))
                    if step.checkpoint:
                        sender.wait()
                        bookmark.save(step.offset_s)
                    advance(step.offset_s - reached_s)
                    reached_s = step.offset_s
            except CutShortError as error:
                cut_short = error
        replacing = enrolled.replaces_start_s is not None
        # One that is not stored whole stays unfinished, so that each later run names it too.
        if len(totals.refused) == refused and (replacing or not cut_short):
            enrolled.finish(reached_s)
        if cut_short:
            totals.refuse_file(path, cut_short)
        bookmark.clear()
        _note_losses(video, mot)
        return f"{totals.stored - stored:,} stored" + (" as its replacement" if replacing else "")

    @cached_property
    def _filming(self) -> bool:
        return self._client.site().clips is not None

    def _send_video(self, camera: str, segments: list[Segment]) -> None:
        """A disk that has no room for clips may still have some for sightings."""
        for segment in segments:
            try:
                self._client.add_segment(camera, segment)
            except StorageFullError as error:
                if camera not in self._told_of_disks:
                    self._told_of_disks.add(camera)
                    note(f"camera {camera} is losing clips: {error}")

    def _finder(self, config: DetectorConfig) -> TrackingFinder:
        if config not in self._finders:
            self._finders[config] = _for_every_file(
                lambda: TrackingFinder(load_detector(config), config)
            )
        return self._finders[config]

    def _config(self, camera: str) -> DetectorConfig:
        if camera not in self._configs:
            self._configs[camera] = _for_every_file(lambda: self._checked(camera))
        return self._configs[camera]

    def _checked(self, camera: str) -> DetectorConfig:
        config = _detector(self._options, camera)
        if not self._options.tracks:
            config.check_against(self._client.site().fingerprint or "")
        return config

    def _masks_of(self, camera: str) -> Masks:
        """Ask the site, and again now and then: an import can go on for days."""
        if time.monotonic() - self._asked_at > _ASK_EVERY_S:
            cameras, self._asked_at = self._client.cameras(), time.monotonic()
            self._masks = {each.name: each.masks for each in cameras}
        return self._masks.get(camera, ())


def _for_every_file(make: Callable[[], Value]) -> Value:
    """Make what all files need. If that fails, it is no fault of this one, and the run ends."""
    try:
        return make()
    except InputError as error:
        raise UnavailableError(str(error)) from None


def _detector(options: IngestOptions, camera: str) -> DetectorConfig:
    """Return the site file's detector for this camera, if it is at hand, under the options."""
    folder, settings = options.site, {}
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


def _note_losses(video: Video, mot: MotFinder | None) -> None:
    if video.damaged_packets:
        note(f"{video.name}: passed over {video.damaged_packets:,} damaged packets")
    if mot and mot.skipped_boxes:
        note(f"skipped {mot.skipped_boxes:,} boxes with no area inside the frame")
    if mot and mot.last_frame > mot.reached_frame:
        note(
            f"the tracks go on to frame {mot.last_frame:,}, but the video has {mot.reached_frame:,}"
        )
