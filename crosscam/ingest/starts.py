"""Learn from a recording's path or content when it began, and which channel it is from."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from crosscam.errors import InputError
from crosscam.ingest.path_patterns import PathPattern
from crosscam.ingest.video import Video
from crosscam.name_times import time_in_name, time_in_text
from crosscam.records.recordings import Origin
from crosscam.times import parse_time

#: Devices with no clock write 1904 or 1970 as the time of creation.
_EARLIEST_CREATION_S = datetime(1990, 1, 1, tzinfo=UTC).timestamp()
_DAY = r"/(?P<day>(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d)"
_CLOCK = r"/(?P<clock>\d\d[-_.:]\d\d[-_.:]\d\d(?!\d)[^/]*)$"
_STAMP = r"_(?:19|20)\d{12}[^/]*$"
#: Frigate: 2026-06-01/08/gate/02.15.mp4, in UTC.
_FRIGATE = re.compile(_DAY + r"/(?P<hour>\d\d)/(?P<channel>[^/]+)/(?P<clock>\d\d\.\d\d)\.mp4$")
#: Folders that give the day, where the name gives the local time of day.
_DAY_FOLDERS = (
    # Dahua's card or FTP: DEVICE/2026-06-01/003/dav/10/10.02.00-10.02.15[M][0@0][0].dav
    re.compile(
        r"(?:/(?P<device>[^/]+))?" + _DAY + r"/(?P<channel>\d{3})/(?:dav|mp4)/\d\d" + _CLOCK
    ),
    re.compile(_DAY + r"(?:/[^/]+){0,2}?" + _CLOCK),
)
#: Names that give the channel, before a local time that `time_in_name` reads.
_CHANNEL_NAMES = (
    # A Dahua recorder's export: NVR_ch3_main_20260601100000_20260601110000.dav
    re.compile(r"/(?P<device>[^/]+)_ch(?P<channel>\d+)_(?:main|extra\d?|sub\d?)" + _STAMP),
    # A Hikvision recorder's export: ch03_20260601100000.mp4, or D03_ or A03_
    re.compile(r"/(?P<channel>(?:ch|[AD])\d\d+)" + _STAMP),
    # A Hikvision device's web page: 192.168.1.64_01_20260601100000123.mp4
    re.compile(r"/(?P<device>\d+(?:\.\d+){3})_(?P<channel>\d\d+)" + _STAMP),
)


class Start(NamedTuple):
    """When a recording began, by its recorder's clock, and where that was read."""

    time_s: float
    origin: Origin


class Channel(NamedTuple):
    """A recorder's name for a camera, and the recorder's own name if the path gives it."""

    name: str
    device: str | None = None

    def __str__(self) -> str:
        return f"{self.device}/{self.name}" if self.device else self.name


@dataclass(frozen=True)
class PathReader:
    """Reads the layouts that it knows, or else only the user's `pattern`."""

    pattern: PathPattern | None = None
    day_first: bool | None = None

    def channel(self, path: Path) -> Channel | None:
        """Return the channel that a path names, if any."""
        if self.pattern and (name := self.pattern.read(path.absolute())[0]):
            return Channel(name)
        for layout in (_FRIGATE, _DAY_FOLDERS[0], *_CHANNEL_NAMES):
            if found := layout.search(path.absolute().as_posix()):
                return Channel(found["channel"], found.groupdict().get("device"))
        return None

    def start(self, video: Video, zone: str) -> Start | None:
        """Return a file's start from the best place that states it. `zone` is its camera's."""
        if start := self._start_in_path(Path(video.name).absolute(), zone):
            return start
        if video.frame_clock:
            return Start(parse_time(video.frame_clock, zone), "frames")
        try:
            created_s = parse_time(video.created or "", zone)
        except InputError:
            return None
        return Start(created_s, "container") if created_s >= _EARLIEST_CREATION_S else None

    def _start_in_path(self, path: Path, zone: str) -> Start | None:
        if self.pattern and (written := self.pattern.read(path)[1]):
            return Start(parse_time(written, zone), "pattern")
        if found := _FRIGATE.search(path.as_posix()):
            time_s = time_in_text("{day} {hour}.{clock}".format_map(found.groupdict()), "UTC")
            return None if time_s is None else Start(time_s, "path")
        if (time_s := time_in_name(path, zone, self.day_first)) is not None:
            return Start(time_s, "name")
        for layout in _DAY_FOLDERS:
            if found := layout.search(path.with_suffix("").as_posix()):
                time_s = time_in_text("{day} {clock}".format_map(found.groupdict()), zone)
                return None if time_s is None else Start(time_s, "path")
        return None
