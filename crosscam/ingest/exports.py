"""Give each recording of a recorder's export its camera and its start."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crosscam.errors import InputError
from crosscam.ingest.channels import CameraChooser, read_channel_map
from crosscam.ingest.starts import PathReader, Start
from crosscam.ingest.video import Video
from crosscam.times import parse_time


@dataclass(frozen=True)
class Found:
    """A recording, and its path from the folder that the user named, that folder included."""

    path: Path
    short_path: Path


class Export:
    """Some recordings, and what the user said of them.

    Args:
        zones: The zone of each of the site's cameras.
        pairs: `CHANNEL=CAMERA` for some channels.
        camera: For all other files.
        start: As the user wrote it, in place of any that a file states.
    """

    def __init__(
        self,
        files: Sequence[Found],
        reader: PathReader,
        zones: Mapping[str, str],
        pairs: Sequence[str] = (),
        camera: str | None = None,
        start: str | None = None,
    ) -> None:
        self.files, self.zones, self._reader, self._start = files, zones, reader, start
        channels = []
        for file in files:
            with suppress(InputError):
                channels.append((file.short_path, reader.channel(file.path)))
        mapped = read_channel_map(pairs, zones)
        self._chooser = CameraChooser(zones, mapped, camera, channels)

    def camera_of(self, file: Found) -> str | None:
        """Return a file's camera, or None if the user left its channel out."""
        return self._chooser.camera_of(file.short_path, self._reader.channel(file.path))

    def start_of(self, video: Video, camera: str) -> Start:
        """Return when a file began, or raise `InputError` if its frames cannot be given times."""
        video.require_timing()
        zone = self.zones[camera]
        if self._start:
            return Start(parse_time(self._start, zone, day_first=self._reader.day_first), "option")
        if start := self._reader.start(video, zone):
            return start
        raise InputError("say when it begins, as in --start 2026-06-01T08:00:00, or with --pattern")
