"""Small videos in the forms that recorders write. Each frame's brightness tells its number."""

import struct
from datetime import timedelta
from fractions import Fraction

import av
import numpy as np

from tests.ingest.scenes import picture

RATE = 10
B_FRAMES = {"bf": "2", "x264-params": "b-adapt=0:scenecut=0"}
QUIET_X265 = {"x265-params": "log-level=none:pools=1"}


def numbered(count):
    return [np.full((48, 64, 3), 4 * number, np.uint8) for number in range(count)]


def passing(colour):
    return [picture(number / RATE, [(0, colour)]) for number in range(2 * RATE)]


def number_of(frame):
    return round(frame.pixels().mean() / 4)


def encode(path, pictures, codec="libx264", options=None, *, times=None, aspect=None, **file):
    """`file` holds `format`, `container_options` and `metadata`."""
    metadata = file.pop("metadata", {})
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", **file) as container:
        container.metadata.update(metadata)
        stream = container.add_stream(codec, RATE, dict(options or {}))
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for number, pixels in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts = round(times[number] * RATE) if times else number
            frame.time_base = Fraction(1, RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def restamped(source, path, shifts_s):
    """Copy a video, moving the time at which some packets are shown, by their numbers."""
    with av.open(source) as old, av.open(path, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for number, packet in enumerate(packet for packet in old.demux(video=0) if packet.size):
            packet.dts = round(number / RATE / packet.time_base)
            packet.pts += round((shifts_s.get(number, 0) + 1000) / packet.time_base)
            packet.stream = stream
            new.mux(packet)
    return path


def dav(path, pictures, began):
    """Write Dahua's container, in which each frame carries the recorder's date and time."""
    raw = encode(path.with_suffix(".raw"), pictures, options={"bf": "0"}, format="h264")
    with av.open(raw, format="h264") as source, path.open("wb") as file:
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            now = began + timedelta(seconds=number / RATE)
            date = (now.year - 2000) << 26 | now.month << 22 | now.day << 17
            date |= now.hour << 12 | now.minute << 6 | now.second
            height, width = pictures[0].shape[:2]
            settings = bytes([0x80, 0, width // 8, height // 8, 0x81, 0, 8, RATE])
            length = 24 + len(settings) + packet.size + 8
            kind, milliseconds = 0xFD if packet.is_keyframe else 0xFC, number * 1000 // RATE
            head = struct.pack("<B3xIIIHBx", kind, number, length, date, milliseconds, 8)
            file.write(b"DHAV" + head + settings + bytes(packet))
            file.write(b"dhav" + struct.pack("<I", length))
    raw.unlink()
    return path
