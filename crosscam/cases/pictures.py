"""Video frames as their three planes, in which an export blurs, frames and captions them."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from crosscam.images import clip_box

Box = Sequence[float]
Plane = NDArray[np.uint8]

#: A box may miss a limb, or lag behind its person. It is widened by this share of its height.
_MARGIN = 0.12
#: Nothing finer than this share of a box's height is left, which is about a head.
_GRAIN = 1 / 6
#: The top of a box, where the face is.
_HEAD = 0.25
_BLACK, _GREEN = (16, 128, 128), (170, 100, 50)
_WHITE = 235


class Picture:
    """A frame in `yuv420p`, laid out as PyAV's arrays are. Its sides are even."""

    def __init__(self, packed: Plane) -> None:
        self.packed, self.width, self.height = packed, packed.shape[1], len(packed) * 2 // 3
        colours = packed[self.height :].reshape(2, self.height // 2, self.width // 2)
        self._planes = [(packed[: self.height], 1), (colours[0], 2), (colours[1], 2)]

    @classmethod
    def black(cls, width: int, height: int) -> Self:
        picture = cls(np.full((height * 3 // 2, width), _BLACK[1], np.uint8))
        picture.packed[:height] = _BLACK[0]
        return picture

    def paste(self, other: "Picture", left: int, top: int) -> None:
        box = left, top, left + other.width, top + other.height
        for part, (plane, _) in zip(self._parts(box), other._planes, strict=True):
            part[:] = plane

    def outline(self, box: Box) -> None:
        left, top, right, bottom = (2 * round(side / 2) for side in box)
        sides = [(left - 2, top - 2, right + 2, top), (left - 2, bottom, right + 2, bottom + 2)]
        sides += [(left - 2, top, left, bottom), (right, top, right + 2, bottom)]
        for side in sides:
            for part, value in zip(self._parts(side), _GREEN, strict=False):
                part[:] = value

    def blur(self, others: Sequence[Box], subject: Box | None) -> None:
        """The subject's own box stays sharp, but for any other head that is within it."""
        sharp = self._saved([subject] if subject else [])
        for left, top, right, bottom in others:
            margin = _MARGIN * (bottom - top)
            parts = self._parts((left - margin, top - margin, right + margin, bottom + margin))
            for part, (_, scale) in zip(parts, self._planes, strict=False):
                _blur(part, max(_GRAIN * (bottom - top), 4) / scale)
        heads = self._saved([(x, y, right, y + _HEAD * (low - y)) for x, y, right, low in others])
        for part, values in (*sharp, *heads):
            part[:] = values

    def write(self, lines: Sequence[str], size: int) -> None:
        """Fill a black picture with lines of text, each made as small as it must be to fit."""
        image = Image.new("L", (self.width, self.height), _BLACK[0])
        draw, pitch = ImageDraw.Draw(image), self.height / len(lines)
        for number, line in enumerate(lines):
            text = "".join(each if each.isprintable() else " " for each in line)
            room = (self.width - size) / max(_font(size).getlength(text), 1)
            font = _font(max(min(size, int(size * room)), size // 2))
            draw.text((size / 2, (number + 0.5) * pitch), text, _WHITE, font, anchor="lm")
        self.packed[: self.height] = np.asarray(image)

    def _saved(self, boxes: Sequence[Box]) -> list[tuple[Plane, Plane]]:
        return [(part, part.copy()) for box in boxes for part in self._parts(box)]

    def _parts(self, box: Box) -> Iterator[Plane]:
        """Yield what lies in a box of each plane, or nothing if it is outside the picture."""
        if inside := clip_box(box, self.width, self.height):
            left, top, right, bottom = inside
            for plane, scale in self._planes:
                yield plane[top // scale : -(-bottom // scale), left // scale : -(-right // scale)]


def _blur(part: Plane, grain: float) -> None:
    """Only the means of coarse cells are kept, so no filter can bring back what was in them."""
    height, width = part.shape
    cells = max(1, round(width / grain)), max(1, round(height / grain))
    coarse = Image.fromarray(part).resize(cells, Image.Resampling.BOX)
    part[:] = np.asarray(coarse.resize((width, height), Image.Resampling.BILINEAR))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib ships a font with many alphabets. It is found without being imported."""
    spec = find_spec("matplotlib")
    folder = Path(spec.origin if spec and spec.origin else "").parent
    return ImageFont.truetype(folder / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
