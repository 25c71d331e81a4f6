"""Decode recordings and streams into frames that carry their own timestamps."""

import importlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from crosscam.errors import InputError, TooLargeError
from crosscam.images import MAX_PIXELS, Pixels

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts"),
    *(".mpg", ".mpeg", ".flv", ".wmv", ".asf", ".dav", ".h264", ".h265", ".mjpeg"),
)
#: Containers that hold their own frames. Playlists, which name other files, are left out.
_FILE_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,dhav,h264,hevc,mjpeg"
_STREAM_PROTOCOLS = "rtsp,rtsps,rtp,tcp,tls,http,https,crypto"
#: These carry no timestamps, and FFmpeg would make some up at 25 frames a second.
_UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
_FALLBACK_RATE = 25
#: A timestamp that goes back by more than this has been reset, and not merely repeated.
_RESET_S = 1.0


def require(name: str) -> ModuleType:
    """Import a module of the `video` extra, or say how to get it."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise InputError("video needs an extra: pip install 'crosscam[video]'") from None
    except ImportError as error:
        raise InputError(
            f"video support cannot load ({error}): install the system's libgl1 and libglib2.0-0"
        ) from None


@dataclass
class Frame:
    """A decoded picture, which is converted to RGB only on request.

    Attributes:
        number: Counted from 1 among the frames that were decoded.
        offset_s: Its time after the first frame of its recording or connection.
        start_s: The time of that first frame, in UTC seconds.
    """

    number: int
    offset_s: float
    start_s: float
    _picture: Any
    _scalers: dict[tuple[int, int], Any] = field(default_factory=dict)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, once upright."""
        size = self._picture.width, self._picture.height
        return size[::-1] if self._quarter_turns % 2 else size

    @property
    def _quarter_turns(self) -> int:
        return round(self._picture.rotation / 90)

    def pixels(self, width: int | None = None, height: int | None = None) -> Pixels:
        """Return the upright picture, stretched to this size if one is given."""
        size = (width, height) if width and height else self.size
        turns = self._quarter_turns
        if turns % 2:
            size = size[::-1]
        if size not in self._scalers:
            self._scalers[size] = require("av.video.reformatter").VideoReformatter()
        scaled = self._scalers[size].reformat(
            self._picture, *size, "rgb24", interpolation="AREA", threads=1
        )
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), turns))


class Video:
    """An open recording or stream. No error of it ever holds a stream's URL."""

    def __init__(self, container: Any, name: str, live: bool = False) -> None:
        self._container, self.name = container, name
        if not container.streams.video:
            container.close()
            raise InputError(f"{name}: it holds no video")
        self._stream = container.streams.video[0]
        self.frames_per_s = float(self._stream.average_rate or _FALLBACK_RATE)
        self.duration_s = container.duration / 1e6 if container.duration else None
        self.created: str | None = container.metadata.get("creation_time")
        self.damaged_packets = 0
        self._timed_on_arrival = live and container.format.name in _UNTIMED_FORMATS

    @classmethod
    def open_file(cls, path: Path) -> Self:
        """Open a recording."""
        av = require("av")
        try:
            container = av.open(
                f"file:{path.absolute()}",
                container_options={"format_whitelist": _FILE_FORMATS},
                metadata_errors="replace",
            )
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except av.FFmpegError:
            raise InputError(f"{path}: it is not a video, or it is cut short") from None
        return cls(container, str(path))

    @classmethod
    def open_stream(cls, url: str, name: str, timeout_s: float) -> Self:
        """Connect to a stream, which errors will call `name`."""
        av = require("av")
        options = {
            "rtsp_transport": "tcp",
            "allowed_media_types": "video",
            "protocol_whitelist": _STREAM_PROTOCOLS,
            "tls_verify": "1",
            "analyzeduration": "500000",
            "fpsprobesize": "0",
        }
        try:
            container = av.open(
                url, container_options=options, timeout=timeout_s, metadata_errors="replace"
            )
        except av.FFmpegError as error:
            raise InputError(f"{name}: {_reason(error)}") from None
        return cls(container, name, live=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def frames(self, start_s: float = 0.0) -> Iterator[Frame]:
        """Yield frames in rising order of time, passing over packets that cannot be decoded."""
        scalers: dict[tuple[int, int], Any] = {}
        step_s = 1 / self.frames_per_s
        origin_s: float | None = None
        latest_s = -step_s
        for number, picture in enumerate(self._pictures(), start=1):
            if picture.width * picture.height > MAX_PIXELS:
                raise TooLargeError(f"{self.name}: a frame has over {MAX_PIXELS:,} pixels")
            offset_s = latest_s + step_s
            stamp_s = time.monotonic() if self._timed_on_arrival else picture.time
            if stamp_s is not None:
                if origin_s is None or stamp_s - origin_s < latest_s - _RESET_S:
                    origin_s = stamp_s - offset_s
                offset_s = stamp_s - origin_s
            offset_s = round(offset_s, 6)
            if offset_s > latest_s:
                latest_s = offset_s
                yield Frame(number, offset_s, start_s, picture, scalers)

    def _pictures(self) -> Iterator[Any]:
        av = require("av")
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from packet.decode()
                except av.InvalidDataError:
                    self.damaged_packets += 1
        except av.FFmpegError as error:
            raise InputError(f"{self.name}: {_reason(error)}") from None


def sampled(frames: Iterable[Frame], per_s: float) -> Iterator[Frame]:
    """Yield the first frame of each 1/`per_s` seconds."""
    latest = -1
    for frame in frames:
        if (slot := int(frame.offset_s * per_s + 1e-3)) > latest:
            latest = slot
            yield frame


def _reason(error: Any) -> str:
    """Return FFmpeg's fixed text for an error; the exception's own text holds the URL."""
    return "no answer in time" if isinstance(error, require("av").ExitError) else error.strerror
