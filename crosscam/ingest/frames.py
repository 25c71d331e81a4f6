"""A decoded frame, as a player shows it."""

import importlib
import math
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np

from crosscam.errors import InputError
from crosscam.images import Pixels
from crosscam.masks import MARGIN, Masks, blank_planes, blanked


def require(name: str) -> ModuleType:
    """Import a module of the `video` extra, or say how to get it."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise InputError("video needs an extra: pip install 'crosscam[video]'") from None


@dataclass
class Frame:
    """A decoded picture, which is converted to RGB only on request.

    Attributes:
        number: Counted from 1 among the frames that were decoded.
        offset_s: Its time after the first frame of its recording or connection.
        start_s: The time of that first frame, in UTC seconds.
        masks: What `pixels` and `still` fill grey, so that nothing can detect or store it.
    """

    number: int
    offset_s: float
    start_s: float
    _picture: Any
    _converters: dict[tuple, Any] = field(default_factory=dict)
    _pixel_aspect: float = 1.0
    masks: Masks = ()
    _converted: dict[tuple[int, int], Pixels] = field(default_factory=dict, init=False)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as displayed: upright, and in square pixels."""
        return self._turned(round(self._picture.width * self._pixel_aspect), self._picture.height)

    @property
    def stored_size(self) -> tuple[int, int]:
        """Width and height once upright, in the file's own pixels, which may be oblong."""
        return self._turned(self._picture.width, self._picture.height)

    def pixels(self, width: int | None = None, height: int | None = None) -> Pixels:
        """Return the picture as displayed, stretched to this size if one is given."""
        size = (width, height) if width and height else self.size
        if size not in self._converted:
            upright = np.rot90(self._scaled(size, "rgb24").to_ndarray(), self._quarter_turns)
            pixels = np.ascontiguousarray(upright)
            self._converted[size] = blanked(pixels, self.masks, self._margin(size[0]))
        return self._converted[size]

    def still(self, width: int, height: int) -> Any:
        """Return the same as a new `yuv420p` picture, for an encoder. The sides must be even."""
        scaled = self._scaled((width, height), "yuv420p", dst_color_range="MPEG")
        still = require("av").VideoFrame(width, height, "yuv420p")
        still.colorspace, planes = scaled.colorspace, _planes(still)
        for plane, source in zip(planes, _planes(scaled), strict=True):
            plane[:] = np.rot90(source, self._quarter_turns)
        blank_planes(planes, self.masks, self._margin(width))
        return still

    def _margin(self, width: int) -> int:
        return math.ceil(MARGIN * width / self.size[0])

    def _scaled(self, shown: tuple[int, int], layout: str, **options: str) -> Any:
        size = self._turned(*shown)
        if (size, layout) not in self._converters:
            self._converters[size, layout] = require("av.video.reformatter").VideoReformatter()
        picture = self._top_field() if self._picture.interlaced_frame else self._picture
        return self._converters[size, layout].reformat(
            picture, *size, layout, interpolation="AREA", threads=1, **options
        )

    @property
    def _quarter_turns(self) -> int:
        return round(self._picture.rotation / 90)

    def _turned(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self._quarter_turns % 2 else (width, height)

    def _top_field(self) -> Any:
        """Return every other line. The rest were taken later, and would comb whatever moves."""
        picture = self._picture
        key = picture.width, picture.height, picture.format.name
        if key not in self._converters:
            graph = self._converters[key] = require("av.filter").Graph()
            source = graph.add(
                "buffer", "video_size={}x{}:pix_fmt={}:time_base=1/1000".format(*key)
            )
            graph.link_nodes(source, graph.add("field"), graph.add("buffersink")).configure()
        self._converters[key].vpush(picture)
        return self._converters[key].vpull()


def _planes(picture: Any) -> list[np.ndarray]:
    """Return views of a picture's planes of one byte a pixel."""
    return [
        np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
        for plane in picture.planes
    ]
