"""Drawn crops of walkers, as JPEG files of about 3 KB."""

import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 64, 128
OVERSAMPLING = 2

Colour = tuple[int, ...]

# Earlier colours are worn more often, so that strangers look alike.
TOPS = [
    (34, 35, 40), (232, 232, 228), (36, 58, 112), (190, 40, 44), (128, 130, 136), (62, 134, 200),
    (44, 124, 74), (232, 192, 52), (226, 122, 40), (224, 130, 164), (110, 62, 146), (38, 158, 156),
    (112, 34, 50), (114, 116, 62), (160, 200, 228), (150, 200, 90),
]  # fmt: skip
BOTTOMS = [
    (30, 31, 36), (46, 66, 110), (96, 126, 168), (104, 106, 112), (182, 160, 116), (92, 64, 44),
    (222, 220, 212), (70, 88, 58), (140, 40, 48),
]  # fmt: skip
SKINS = [(238, 200, 172), (216, 170, 132), (176, 124, 88), (124, 84, 58), (86, 58, 42)]
HAIRS = [(26, 22, 22), (72, 48, 32), (128, 88, 48), (206, 174, 108), (172, 172, 172)]


@dataclass(frozen=True)
class Look:
    """What stays the same about a walker from camera to camera."""

    top: Colour
    bottom: Colour
    accent: Colour
    shoes: Colour
    skin: Colour
    hair: Colour
    pattern: str
    legwear: str
    extra: str
    long_sleeves: bool
    long_hair: bool
    shoulders: float


def dress(rng: np.random.Generator) -> Look:
    """Return a walker's look."""

    def pick(colours: list[tuple[int, int, int]]) -> Colour:
        popularity = 1 / (4 + np.arange(len(colours)))
        colour = colours[rng.choice(len(colours), p=popularity / popularity.sum())]
        return tuple(int(value) for value in np.clip(rng.normal(colour, 7), 0, 255))

    return Look(
        top=pick(TOPS),
        bottom=pick(BOTTOMS),
        accent=pick(TOPS),
        shoes=pick(TOPS[:5]),
        skin=pick(SKINS),
        hair=pick(HAIRS),
        pattern=str(rng.choice(["plain", "plain", "stripes", "jacket", "print"])),
        legwear=str(rng.choice(["trousers", "trousers", "trousers", "shorts", "skirt"])),
        extra=str(rng.choice(["none", "none", "backpack", "bag", "cap"])),
        long_sleeves=bool(rng.random() < 0.6),
        long_hair=bool(rng.random() < 0.35),
        shoulders=float(rng.uniform(10.5, 13.5)),
    )


class Scene:
    """One camera's view: its background and its lighting."""

    def __init__(self, rng: np.random.Generator):
        self._rng = rng
        self._light = rng.uniform(0.82, 1.12) * rng.uniform(0.94, 1.06, 3)
        self._wall = rng.uniform(120, 175) + rng.normal(0, 9, 3)
        self._ground = rng.uniform(115, 160) + rng.normal(0, 4, 3)

    @cached_property
    def _backdrop(self) -> Image.Image:
        rng, size = self._rng, 3 * WIDTH * OVERSAMPLING
        backdrop = Image.new("RGB", (size, size), _shade(self._ground, 1))
        pen = ImageDraw.Draw(backdrop)
        horizon = int(size * rng.uniform(0.25, 0.45))
        for y in range(horizon, size, 34):
            pen.line([0, y, size, y + 12], _shade(self._ground, 0.9), 2)
        for x in range(-size, 2 * size, 60):
            pen.line([x * 0.7 + size * 0.15, horizon, x, size], _shade(self._ground, 0.9), 2)
        pen.rectangle([0, 0, size, horizon], _shade(self._wall, 1))
        for x in range(10, size, 84):
            window = [x, horizon - 110, x + rng.uniform(30, 56), horizon - rng.choice([4, 36])]
            pen.rectangle(window, _shade(self._wall, rng.uniform(0.6, 0.85)))
        pen.line([0, horizon, size, horizon], _shade(self._wall, 0.7), 5)
        return backdrop

    def photograph(self, look: Look, from_behind: bool) -> bytes:
        """Return a JPEG of a walker in mid-stride, in a loosely fitting box."""
        rng = self._rng
        width, height = WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING
        left = int(rng.integers(self._backdrop.width - width))
        top = int(rng.integers(self._backdrop.height - height))
        canvas = self._backdrop.crop((left, top, left + width, top + height))
        origin = np.array([WIDTH / 2, HEIGHT / 2]) + rng.normal(0, 1.6, 2)
        pen = _Pen(canvas, origin, rng.uniform(0.93, 1.04), mirrored=rng.random() < 0.5)
        _draw_legs(pen, look, stride=rng.uniform(-1, 1))
        _draw_body(pen, look, from_behind, swing=rng.uniform(-1, 1))
        _draw_head(pen, look, from_behind)

        pixels = np.asarray(canvas.reduce(OVERSAMPLING))
        sunlight = np.linspace(1.06, 0.92, WIDTH)[:, None] * self._light * rng.normal(1, 0.03)
        pixels = pixels * sunlight + rng.normal(0, 3, (HEIGHT, WIDTH, 1))
        file = io.BytesIO()
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=89)
        return file.getvalue()


class _Pen:
    """Draws in a figure's own units: x from its spine, y from 0 (crown) to 120 (soles)."""

    def __init__(self, canvas: Image.Image, origin: NDArray, scale: float, mirrored: bool):
        self._draw = ImageDraw.Draw(canvas)
        self._x, self._y = (origin * OVERSAMPLING).tolist()
        self._scale = scale * OVERSAMPLING
        self._side = -1 if mirrored else 1

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return self._x + x * self._side * self._scale, self._y + (y - 60) * self._scale

    def shape(self, colour: Colour, *corners: tuple[float, float]) -> None:
        self._draw.polygon([self._at(*corner) for corner in corners], colour)

    def oval(
        self, colour: Colour, x: float, y: float, half_width: float, half_height: float
    ) -> None:
        (x, y), dx, dy = self._at(x, y), half_width * self._scale, half_height * self._scale
        self._draw.ellipse([x - dx, y - dy, x + dx, y + dy], colour)

    def limb(self, colour: Colour, width: float, *joints: tuple[float, float]) -> None:
        self._draw.line([self._at(*joint) for joint in joints], colour, round(width * self._scale))
        for joint in joints:
            self.oval(colour, *joint, width / 2 - 0.3, width / 2 - 0.3)


def _shade(colour: Colour | NDArray, factor: float) -> Colour:
    return tuple(int(value * factor) for value in colour)


def _draw_legs(pen: _Pen, look: Look, stride: float) -> None:
    pen.oval((84, 84, 88), 2, 117, 15, 3)
    for side, light in ((-1, 0.86), (1, 1.0)):
        lift = max(0.0, side * stride) * 7
        hip, knee = (side * 5.0, 64.0), (side * 5.5 + stride * 2, 88 - lift / 2)
        ankle = (side * (5 + 3 * abs(stride)), 112 - lift)
        cloth, skin = _shade(look.bottom, light), _shade(look.skin, light)
        pen.limb(cloth if look.legwear == "trousers" else skin, 7.5, knee, ankle)
        pen.limb(skin if look.legwear == "skirt" else cloth, 10, hip, knee)
        pen.oval(look.shoes, ankle[0] + side, ankle[1] + 3.5, 4.8, 3)
    if look.legwear == "skirt":
        pen.shape(look.bottom, (-10, 58), (10, 58), (14.5, 88), (-14.5, 88))


def _draw_body(pen: _Pen, look: Look, from_behind: bool, swing: float) -> None:
    wide = look.shoulders
    pen.limb(_shade(look.skin, 0.88), 5.5, (0, 14), (0, 21))
    pen.shape(
        look.top, (-4, 20), (0, 23), (4, 20), (wide, 24), (wide - 2, 48), (wide - 1, 64),
        (1 - wide, 64), (2 - wide, 48), (-wide, 24),
    )  # fmt: skip
    if look.pattern == "stripes":
        for y in range(29, 62, 8):
            pen.limb(look.accent, 2.6, (3 - wide, y), (wide - 3, y))
    elif look.pattern == "jacket" and not from_behind:
        pen.shape(look.accent, (-3.5, 22), (3.5, 22), (3, 64), (-3, 64))
    elif look.pattern == "print" and not from_behind:
        pen.oval(look.accent, 0, 37, 5, 5.5)
    for side in (-1, 1):
        shoulder, elbow = (side * wide, 26.5), (side * (wide + 3), 44.0)
        wrist = (side * (wide + 3) + swing * 2.5, 60 + side * swing * 3)
        sleeve = _shade(look.top, 0.9 + side * 0.05)
        pen.oval(look.skin, wrist[0], wrist[1] + 3.5, 2.4, 3.2)
        pen.limb(sleeve if look.long_sleeves else look.skin, 5, elbow, wrist)
        pen.limb(sleeve, 6.5, shoulder, elbow)
    if look.extra == "backpack":
        for side in (-1, 1):
            pen.limb(look.accent, 2.2, (side * 7, 23), (side * 8, 44))
        if from_behind:
            pen.limb(look.accent, 16, (0, 35), (0, 48))
    elif look.extra == "bag":
        pen.limb(_shade(look.accent, 0.7), 1.6, (-7, 23), (wide, 58))
        pen.shape(look.accent, (wide - 4, 57), (wide + 7, 57), (wide + 8, 70), (wide - 5, 70))


def _draw_head(pen: _Pen, look: Look, from_behind: bool) -> None:
    if look.long_hair:
        for x in (-5, 0, 5) if from_behind else (-5.5, 5.5):
            pen.limb(look.hair, 5.5 if from_behind else 4, (x, 9), (x * 1.1, 26))
    pen.oval(look.hair, 0, 8.5, 7.2, 8.5)
    if not from_behind:
        pen.oval(look.skin, 0.5, 11.5, 5.7, 6.8)
        for x in (-1.8, 3):
            pen.oval((48, 36, 32), x, 10.5, 0.6, 0.6)
    if look.extra == "cap":
        pen.oval(look.accent, 0, 3.8, 7.4, 4.2)
        pen.limb(look.accent, 1.8, (-6, 6.5), (9, 6.5))
