"""Encode pictures as segments, each of which can be played, joined or deleted by itself."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from crosscam.clips.segments import (
    FRAMES_PER_S,
    LONGEST_SEGMENT_S,
    MOST_BOXES,
    MOST_FRAMES,
    NOBODY,
    Contents,
    Segment,
)
from crosscam.ingest.frames import require

#: An erasure takes whole segments, and each costs a key frame.
SEGMENT_S = 4.0
#: For 960x540, and in proportion for other sizes.
_MOST_KBIT_S = 1200
_FRAME_MS = 1000 // FRAMES_PER_S
#: No look-ahead, so that a stream holds few frames. `stitchable` lets segments be joined.
_X264 = "stitchable=1:keyint=infinite:scenecut=0:vbv-maxrate={0}:vbv-bufsize={0}"
#: x264's names for FFmpeg's numbers. Players would guess from the size of untagged video.
_MATRICES = {1: "bt709", 9: "bt2020nc"}
_OPTIONS = {"preset": "veryfast", "tune": "zerolatency", "crf": "27"}

#: Whose box it is, if a track's, and its left, top, right and bottom in the picture's pixels.
NamedBox = tuple[str | None, Sequence[float]]


class SegmentEncoder:
    """Takes one video's pictures in order of time."""

    def __init__(self) -> None:
        self._codec: Any = None
        self._start_s = 0.0
        self._frames: list[tuple[int, Sequence[NamedBox]]] = []
        self._packets: list[bytes] = []
        self._tracks: dict[str, list[int]] = {}

    def add(
        self, time_s: float, picture: Any, tracks: Iterable[str], boxes: Sequence[NamedBox]
    ) -> list[Segment]:
        """Take a `yuv420p` picture that is kept for `tracks`. Return any segment that it ends."""
        done, at_ms = [], round(1000 * (time_s - self._start_s))
        if self._frames and at_ms <= self._frames[-1][0]:
            return []
        if self._frames and (
            at_ms >= 1000 * SEGMENT_S
            or len(self._frames) == MOST_FRAMES
            or (picture.width, picture.height) != (self._codec.width, self._codec.height)
        ):
            done = self.finish(at_ms if at_ms <= 1000 * LONGEST_SEGMENT_S else None)
        if not self._frames:
            self._codec, self._start_s, at_ms = _open(picture), time_s, 0
        picture.pts, picture.time_base = len(self._frames), self._codec.time_base
        self._packets += map(bytes, self._codec.encode(picture))
        self._frames.append((at_ms, boxes[:MOST_BOXES]))
        for track in tracks:
            self._tracks.setdefault(track, [at_ms, at_ms])[1] = at_ms
        return done

    def finish(self, length_ms: int | None = None) -> list[Segment]:
        """End the open segment, if there is one, and return it."""
        if not self._frames:
            return []
        codec, frames, tracks = self._codec, self._frames, [*self._tracks.items()][:MOST_BOXES]
        packets = self._packets + [bytes(packet) for packet in codec.encode(None)]
        self._codec, self._frames, self._packets, self._tracks = None, [], [], {}
        places: dict[str | None, int] = {name: place for place, (name, _) in enumerate(tracks)}
        sides = (codec.width, codec.height) * 2

        def stored(name: str | None, box: Sequence[float]) -> tuple[int, ...]:
            inside = (min(max(round(at), 0), side) for at, side in zip(box, sides, strict=True))
            return places.get(name, NOBODY), *inside

        contents = {
            "start_s": self._start_s,
            "length_ms": length_ms or frames[-1][0] + _FRAME_MS,
            "width": codec.width,
            "height": codec.height,
            "frames": [
                {"at_ms": at_ms, "size": len(packet), "boxes": [stored(*box) for box in boxes]}
                for (at_ms, boxes), packet in zip(frames, packets, strict=True)
            ],
            "tracks": [{"name": n, "first_ms": at[0], "last_ms": at[1]} for n, at in tracks],
        }
        return [Segment(contents=Contents.model_validate(contents), video=b"".join(packets))]


def _open(picture: Any) -> Any:
    width, height = picture.width, picture.height
    codec = require("av").CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt, codec.thread_count = width, height, "yuv420p", 1
    codec.time_base, codec.framerate = Fraction(1, FRAMES_PER_S), Fraction(FRAMES_PER_S)
    kbit_s = round(_MOST_KBIT_S * max(width * height / (960 * 540), 0.5))
    matrix = _MATRICES.get(picture.colorspace, "smpte170m")
    colours = f":colormatrix={matrix}:colorprim=bt709:transfer=bt709"
    codec.options = _OPTIONS | {"x264-params": _X264.format(kbit_s) + colours}
    return codec
