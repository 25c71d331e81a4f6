"""An export's videos: each clip with other people blurred, and the whole route in one."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import IO, Any, NamedTuple, Self

from crosscam.cases.pictures import Box, Picture
from crosscam.client.clip_models import Clip, ClipFrame
from crosscam.errors import CrosscamError, InputError
from crosscam.images import decode_image
from crosscam.ingest.frames import require

SCENE_SIZE, CAPTION_HEIGHT = (960, 540), 64
_TEXT_SIZE = 22
_MILLISECOND = Fraction(1, 1000)
#: As the clips are tagged. A player would otherwise guess by the size.
_COLOURS = "colormatrix=smpte170m:colorprim=bt709:transfer=bt709"
#: With no look ahead, each frame gives its packet at once, and the encoder holds few frames.
_OPTIONS = {"preset": "superfast", "tune": "zerolatency", "crf": "22", "x264-params": _COLOURS}
#: The route's video stands still no longer than this, and shows a crop for as long.
_STILL_S = 2.0


class Shot(NamedTuple):
    """A frame of a clip, and how long it shows."""

    picture: Picture
    boxes: ClipFrame
    seconds: float


def shots(clip: Clip, blur: bool) -> Iterator[Shot]:
    """Yield a clip's frames. It raises `InputError` sooner than pair one with another's boxes."""
    av = require("av")
    ends = [*(frame.at_s for frame in clip.frames[1:]), clip.duration_s]
    try:
        with av.open(io.BytesIO(clip.video), format="mp4") as container:
            container.streams.video[0].codec_context.thread_count = 1
            for frame, boxes, end_s in zip(
                container.decode(video=0), clip.frames, ends, strict=True
            ):
                sized = frame.reformat(clip.width, clip.height, "yuv420p")
                picture = Picture(sized.to_ndarray().copy())  # The decoder still refers to its own.
                if blur:
                    picture.blur(boxes.others, boxes.subject)
                yield Shot(picture, boxes, end_s - boxes.at_s)
    except (av.FFmpegError, ValueError, IndexError):
        raise InputError("its video cannot be decoded") from None


class VideoWriter:
    """Writes H.264 in MP4, at any rate of frames. The file is whole once this is left."""

    def __init__(self, file: IO[bytes], width: int, height: int) -> None:
        self._av = require("av")
        self._container = self._av.open(file, "w", format="mp4")
        stream = self._stream = self._container.add_stream("libx264", rate=10, options=_OPTIONS)
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        stream.time_base = stream.codec_context.time_base = _MILLISECOND
        stream.codec_context.thread_count = 1
        #: How much has been written.
        self.seconds = 0.0
        self._end_ms = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def add(self, picture: Picture, seconds: float) -> None:
        frame = self._av.VideoFrame.from_ndarray(picture.packed, format="yuv420p")
        frame.pts, frame.time_base = self._end_ms, _MILLISECOND
        self.seconds += seconds
        self._end_ms = max(round(self.seconds * 1000), self._end_ms + 1)
        for packet in self._stream.encode(frame):
            packet.duration = self._end_ms - frame.pts
            self._container.mux(packet)


class RouteVideo(VideoWriter):
    """Scenes of any shape, one after another, each above a caption."""

    def __init__(self, file: IO[bytes]) -> None:
        self._size = SCENE_SIZE[0], SCENE_SIZE[1] + CAPTION_HEIGHT
        super().__init__(file, *self._size)
        self._scaler = self._av.video.reformatter.VideoReformatter()
        self._lines: Sequence[str] = ()
        self._caption = Picture.black(SCENE_SIZE[0], CAPTION_HEIGHT)

    def show(self, shot: Shot, caption: Sequence[str]) -> None:
        """Add a frame, with its subject outlined."""
        frame = self._av.VideoFrame.from_ndarray(shot.picture.packed, format="yuv420p")
        self._compose(frame, shot.boxes.subject, caption, min(shot.seconds, _STILL_S))

    def show_crop(self, image: bytes | None, caption: Sequence[str]) -> None:
        """Add a still, for a visit that has no video."""
        frame = None
        with suppress(CrosscamError):  # A crop that came with its embedding may be no picture.
            frame = image and self._av.VideoFrame.from_ndarray(decode_image(image), format="rgb24")
        self._compose(frame, None, caption, _STILL_S)

    def _compose(self, frame: Any, box: Box | None, lines: Sequence[str], seconds: float) -> None:
        canvas, (width, height) = Picture.black(*self._size), SCENE_SIZE
        if frame:
            scale = min(width / frame.width, height / frame.height)
            size = [2 * max(round(side * scale / 2), 1) for side in (frame.width, frame.height)]
            scene = Picture(self._scaler.reformat(frame, *size, "yuv420p").to_ndarray().copy())
            if box:
                scene.outline([side * scale for side in box])
            canvas.paste(scene, (width - scene.width) // 4 * 2, (height - scene.height) // 4 * 2)
        if lines != self._lines:
            self._lines = lines
            self._caption.write(lines, _TEXT_SIZE)
        canvas.paste(self._caption, 0, height)
        self.add(canvas, seconds)
