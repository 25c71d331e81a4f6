"""Footage for ingest's benchmarks and tests: the sample video, copies, and an RTSP server."""

import json
import socket
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any

import av
import numpy as np

from crosscam.images import Pixels
from crosscam.ingest.video import Video

SAMPLE = Path("video") / "one-by-one-person-detection.mp4"
#: When each of its six people is in view, in seconds: model-labelled from a frame every 2.5 s.
PASSES = [(8, 18), (25, 42), (52, 68), (75, 85), (92, 118), (125, 135)]
_LABEL_STEP_S = 2.5


def pass_at(offset_s: float) -> int | None:
    """Return which person is in the sample at this offset, or None for the empty room."""
    for number, (start, end) in enumerate(PASSES):
        if start - _LABEL_STEP_S <= offset_s <= end + _LABEL_STEP_S:
            return number
    return None


def write_video(
    path: Path, frames: Iterable[tuple[float, Pixels]], *, lossless: bool = False, rotation: int = 0
) -> Path:
    """Encode (seconds, RGB picture) pairs as H.264, with a key frame in every ten."""
    with av.open(path, "w") as container:
        stream = None
        for time_s, pixels in frames:
            if stream is None:
                options = {"preset": "ultrafast", "g": "10", "crf": "0" if lossless else "26"}
                stream = container.add_stream("libx264rgb" if lossless else "libx264", 10, options)
                stream.height, stream.width = pixels.shape[:2]
                stream.pix_fmt = "rgb24" if lossless else "yuv420p"
                stream.codec_context.time_base = Fraction(1, 1000)
                if rotation:
                    stream.set_display_rotation(rotation)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = round(time_s * 1000), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        assert stream is not None
        container.mux(stream.encode())
    return path


def second_camera(source: Path, path: Path) -> Path:
    """Write a mirrored, darkened and re-encoded copy of a video."""
    darker = (np.arange(256) * 0.7).astype(np.uint8)
    with Video.open_file(source) as video:
        return write_video(
            path,
            ((frame.offset_s, darker.take(frame.pixels()[:, ::-1])) for frame in video.frames()),
        )


def repeated(source: Path, path: Path, duration_s: float) -> Path:
    """Write a video over and over, without encoding it again."""
    with av.open(path, "w") as output:
        for time_s, stream, packet in _packets(source, loop=True):
            if time_s >= duration_s:
                break
            if not output.streams:
                output.add_stream_from_template(stream)
            packet.stream = output.streams[0]
            output.mux(packet)
    return path


class RtspServer:
    """mediamtx on a free port, with one user. Given a certificate and key, it serves TLS too."""

    def __init__(
        self,
        folder: Path,
        password: str,
        host: str = "127.0.0.1",
        tls: tuple[Path, Path] | None = None,
    ) -> None:
        with socket.socket() as plain, socket.socket() as secure:
            for probe in (plain, secure):
                probe.bind((host, 0))
            self.port, self._tls_port = plain.getsockname()[1], secure.getsockname()[1]
        self._password, self._host = password, host
        self._config = folder / "mediamtx.yml"
        permissions = [{"action": "publish"}, {"action": "read"}]
        settings = {
            "logLevel": "error",
            "rtspAddress": f"{host}:{self.port}",
            "rtspTransports": ["tcp"],
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False),
            "authInternalUsers": [{"user": "viewer", "pass": password, "permissions": permissions}],
            "paths": {"all_others": None},
        }
        if tls:
            settings |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"{host}:{self._tls_port}",
                "rtspServerCert": str(tls[0]),
                "rtspServerKey": str(tls[1]),
            }
        self._config.write_text(json.dumps(settings))
        self._process: subprocess.Popen[bytes] | None = None

    def url(self, name: str, tls: bool = False) -> str:
        """Return a stream's address, with the password."""
        scheme, port = ("rtsps", self._tls_port) if tls else ("rtsp", self.port)
        return f"{scheme}://viewer:{self._password}@{self._host}:{port}/{name}"

    def start(self) -> None:
        """Start the server."""
        self._process = subprocess.Popen(["mediamtx", self._config], stdout=subprocess.DEVNULL)

    def kill(self) -> None:
        """End it as a power cut would."""
        if self._process:
            self._process.kill()
            self._process.wait()


class Publisher(threading.Thread):
    """Plays a file to a server in real time. Like a camera, it goes on while the server is away."""

    def __init__(self, path: Path, url: str, *, loop: bool = False) -> None:
        super().__init__(daemon=True)
        self._path, self._url, self._loop = path, url, loop
        self.stopping = threading.Event()
        self.began = time.time()

    def run(self) -> None:
        output: Any = None
        for time_s, stream, packet in _packets(self._path, self._loop):
            if self.stopping.wait(self.began + time_s - time.time()):
                break
            try:
                if output is None and packet.is_keyframe:
                    output = av.open(self._url, "w", "rtsp", {"rtsp_transport": "tcp"})
                    output.add_stream_from_template(stream)
                if output is not None:
                    packet.stream = output.streams[0]
                    output.mux(packet)
            except (av.FFmpegError, OSError):
                _close(output)
                output = None
        _close(output)


def _packets(path: Path, loop: bool) -> Iterator[tuple[float, Any, Any]]:
    """Yield each packet with its time and stream. Times go on rising when the file repeats."""
    shift = end = 0
    for _ in count() if loop else [0]:
        with av.open(path) as source:
            stream: Any = source.streams.video[0]
            for packet in source.demux(stream):
                if packet.dts is not None and packet.pts is not None:
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    end = max(end, packet.pts + (packet.duration or 1))
                    yield float(packet.dts * stream.time_base), stream, packet
        shift = end


def _close(output: Any) -> None:
    if output is not None:
        with suppress(av.FFmpegError, OSError):
            output.close()
