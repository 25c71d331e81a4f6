"""Decode recordings and streams into frames that carry their own timestamps."""

import math
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, Self

from crosscam.errors import InputError, TooLargeError
from crosscam.images import MAX_PIXELS
from crosscam.ingest.certificates import trusted
from crosscam.ingest.config import SourceConfig
from crosscam.ingest.dozing import Dozer
from crosscam.ingest.frames import Frame, require
from crosscam.ingest.motion import thumbnail
from crosscam.ingest.stamps import Timeline, at_rate, packet_time_s, without_damaged_stamps
from crosscam.masks import Masks

#: A file with another suffix is a video if its content says so.
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts"),
    *(".mpg", ".mpeg", ".ps", ".vob", ".flv", ".wmv", ".asf", ".dav", ".ogv", ".mxf"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg"),
)
#: Containers that hold their own frames. Playlists, which name other files, are left out.
_FILE_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,dhav,ogg,mxf,"
    "h264,hevc,m4v,mpegvideo,mjpeg,mpjpeg,jpeg_pipe"
)
_STREAM_PROTOCOLS = "rtsp,rtsps,rtp,tcp,tls,http,https,crypto"
#: These carry no timestamps, and FFmpeg would make some up at 25 frames a second.
_UNTIMED_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
#: These stamp frames in the order of decoding, which B-frames are not shown in.
_DECODING_ORDER_FORMATS = ("avi", "asf", *_UNTIMED_FORMATS)
#: These state their length. That of others is measured, so it shows no loss.
_FORMATS_WITH_LENGTH = ("mov", "matroska", "avi", "asf", "flv")
_FALLBACK_RATE = 25
#: Pixels that are said to be more oblong than this are taken as square.
_MOST_OBLONG = 4


class CutShortError(InputError):
    """A video broke off. The frames before that are sound."""


class Video:
    """An open recording or stream. No error of it ever holds a stream's URL.

    Attributes:
        created: The container's time of creation, which may be the recording's start or its end.
        frame_clock: What the recorder's clock read at the first frame, if frames carry that.
        deadline: By the monotonic clock, when to stop reading.
    """

    def __init__(
        self, container: Any, name: str, live: bool = False, frame_rate: float | None = None
    ) -> None:
        self._container, self.name, self._live = container, name, live
        self._format = container.format.name.partition(",")[0]
        if not container.streams.video or not container.streams.video[0].codec_context:
            container.close()
            raise InputError(f"{name}: it holds no video")
        stream = self._stream = container.streams.video[0]
        if live:  # Each of a node's many streams has a thread already.
            stream.codec_context.thread_count = 1
        self._raw = self._format in _UNTIMED_FORMATS and not live
        self._rate = frame_rate or stream.codec_context.framerate if self._raw else None
        self.frames_per_s = float(self._rate or stream.average_rate or _FALLBACK_RATE)
        self.duration_s = container.duration / 1e6 if container.duration and not self._raw else None
        self.created: str | None = container.metadata.get("creation_time")
        self.frame_clock: datetime | None = None
        if self._format == "dhav" and stream.start_time is not None:
            self.frame_clock = datetime(1970, 1, 1) + timedelta(milliseconds=stream.start_time)
        self.damaged_packets = 0
        self.deadline = math.inf
        self._reached_s = 0.0
        self._failure: str | None = None

    @classmethod
    def open_file(cls, path: Path, frame_rate: float | None = None) -> Self:
        """Open a recording. `frame_rate` times a raw stream, in place of any that it states."""
        try:
            container = _open(f"file:{path.absolute()}", {"format_whitelist": _FILE_FORMATS})
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except require("av").FFmpegError:
            raise InputError(f"{path}: it is not a video, or it is cut short") from None
        return cls(container, str(path), frame_rate=frame_rate)

    @classmethod
    def open_stream(cls, source: SourceConfig) -> Self:
        """Connect to a stream."""
        av, name = require("av"), source.label
        options = {
            "rtsp_transport": "tcp",
            "allowed_media_types": "video",
            "protocol_whitelist": _STREAM_PROTOCOLS,
            "analyzeduration": "500000",
            "fpsprobesize": "0",
        }
        try:
            with trusted(source) as tls:
                container = _open(source.stream_url(), options | tls, source.timeout_s)
        except av.FFmpegError as error:
            raise InputError(f"{name}: {_reason(error)}") from None
        return cls(container, name, live=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def require_timing(self) -> None:
        """Refuse a recording whose frames cannot be timed."""
        if self._raw and not self._rate:
            raise InputError(
                f"{self.name}: it is a raw stream that states no frame rate: give it with "
                "--frame-rate, or with frame_rate in a watched folder's source"
            )

    def frames(
        self, start_s: float = 0.0, masks: Masks = (), doze: bool = False
    ) -> Iterator[Frame]:
        """Yield frames in rising order of time, passing over packets that cannot be decoded.

        Args:
            doze: Whether key frames are enough while nothing moves outside the masks.

        Raises:
            CutShortError: After the last frame that could be read, if more should have come.
        """
        self.require_timing()
        converters: dict[tuple, Any] = {}
        # A gap lowers the average rate, but not the one guessed from the frames' spacing.
        guessed = 0 if self._raw or self._live else float(self._stream.guessed_rate or 0)
        timeline = Timeline(1 / max(self.frames_per_s, guessed))

        def framed(picture: Any, number: int = 0, offset_s: float = 0) -> Frame:
            if picture.width * picture.height > MAX_PIXELS:
                raise TooLargeError(f"{self.name}: a frame has over {MAX_PIXELS:,} pixels")
            aspect = self._pixel_aspect()
            return Frame(number, offset_s, start_s, picture, converters, aspect, masks)

        for number, picture in enumerate(self._pictures(framed, doze), start=1):
            if (offset_s := timeline.place(self._stamp_s(picture))) is not None:
                yield framed(picture, number, offset_s)
        if failure := self._failure or self._shortfall():
            raise CutShortError(f"{self.name}: {failure}")

    def _pictures(self, framed: Callable[[Any], Frame], doze: bool) -> Iterator[Any]:
        packets = self._packets()
        if self._raw:
            packets = at_rate(packets, self.frames_per_s)
        elif not self._live:
            packets = without_damaged_stamps(packets, self._stream.codec_context.has_b_frames)
        codec = self._stream.codec_context
        if doze and codec.name == "h264" and self._format not in _DECODING_ORDER_FORMATS:
            dozer = Dozer(self._decode, codec.flush_buffers, lambda each: thumbnail(framed(each)))
            return dozer.pictures(packets)
        return chain.from_iterable(map(self._decode, chain(packets, [None])))

    def _decode(self, packet: Any) -> list[Any]:
        try:
            return self._stream.codec_context.decode(packet)
        except require("av").FFmpegError:
            self.damaged_packets += 1
            return []

    def _packets(self) -> Iterator[Any]:
        try:
            for packet in self._container.demux(self._stream):
                if time.monotonic() > self.deadline:
                    return
                if packet.size:
                    length_s = (packet.duration or 0) * float(packet.time_base)
                    self._reached_s = max(self._reached_s, (packet_time_s(packet) or 0) + length_s)
                    yield packet
        except require("av").FFmpegError as error:
            self._failure = _reason(error)
        except IndexError:  # PyAV 18 ends so when another stream began after the first packets.
            pass

    def _stamp_s(self, picture: Any) -> float | None:
        if self._live and self._format in _UNTIMED_FORMATS:
            return time.monotonic()
        stamp = picture.dts if self._format in _DECODING_ORDER_FORMATS else picture.pts
        return None if stamp is None else stamp * float(self._stream.time_base)

    def _pixel_aspect(self) -> float:
        stream = self._stream
        aspect = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
        return aspect if 1 / _MOST_OBLONG <= aspect <= _MOST_OBLONG else 1.0

    def _shortfall(self) -> str | None:
        stream = self._stream
        if self._live or self._format not in _FORMATS_WITH_LENGTH:
            return None
        length_s = float((stream.duration or 0) * stream.time_base) or self.duration_s or 0
        if self._reached_s >= 0.98 * length_s - 2:
            return None
        return f"it is cut short: its frames end at {self._reached_s:.0f} s of {length_s:.0f} s"


def is_video(path: Path) -> bool:
    """Return whether a file is a recording, by its suffix or else by its content."""
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return True
    try:
        with Video.open_file(path):
            return True
    except InputError:
        return False


class Slots:
    """Picks the first frame of each 1/`per_s` seconds."""

    def __init__(self, per_s: float) -> None:
        self._per_s, self._latest = per_s, -1

    def opens(self, offset_s: float) -> bool:
        """Return whether the next frame, which has this offset, is picked."""
        before, self._latest = self._latest, int(offset_s * self._per_s + 1e-3)
        return self._latest > before


def _open(address: str, options: dict[str, str], timeout_s: float | None = None) -> Any:
    av = require("av")
    # Recorders write tags in any encoding, which PyAV refused by default until version 19.
    lenient = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
    return av.open(address, container_options=options, timeout=timeout_s, **lenient)


def _reason(error: Any) -> str:
    """Return FFmpeg's fixed text for an error; the exception's own text holds the URL."""
    return "no answer in time" if isinstance(error, require("av").ExitError) else error.strerror
