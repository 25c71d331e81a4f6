"""Drawn walkers in known colours."""

import io
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pyarrow as pa
from PIL import Image

from crosscam.backbones.colour import ColourBackbone
from crosscam.images import decode_image
from crosscam.records.schema import embedding_column, time_column
from crosscam.simulation.crops import Scene, dress

MIDNIGHT = 1_750_032_000.0
PAINTS = {
    "black": (28, 28, 32),
    "white": (235, 235, 230),
    "grey": (128, 130, 134),
    "red": (190, 35, 40),
    "orange": (235, 125, 30),
    "yellow": (232, 205, 50),
    "green": (44, 130, 70),
    "blue": (45, 85, 175),
    "purple": (115, 60, 155),
    "pink": (235, 145, 180),
    "brown": (105, 70, 42),
}
BOTTOMS = ("black", "blue", "grey", "brown")


@cache
def picture(top, bottom, seed=0, infrared=False):
    rng = np.random.default_rng([seed, *PAINTS[top], *PAINTS[bottom]])
    plain = {"pattern": "plain", "legwear": "trousers", "extra": "none"}
    look = replace(dress(rng), top=PAINTS[top], bottom=PAINTS[bottom], **plain)
    image = _scene(seed % 2).photograph(look, from_behind=False)
    if not infrared:
        return image
    file = io.BytesIO()
    Image.open(io.BytesIO(image)).convert("L").save(file, "JPEG")
    return file.getvalue()


@cache
def _scene(number):
    return Scene(np.random.default_rng(number))


def walkers(seed=0, *, tops=PAINTS, bottoms=BOTTOMS, hour=12, infrared=False, crops=1):
    """Return one visit of each outfit, a minute apart. An id is `top-bottom-...`."""
    rows = [
        {
            "id": f"{top}-{bottom}-{seed}-{hour}-{crop}",
            "time": MIDNIGHT + 3600 * hour + 60 * place + crop,
            "track": f"{seed}-{hour}-{place}",
            "image": picture(top, bottom, seed, infrared),
        }
        for place, (top, bottom) in enumerate(product(tops, bottoms))
        for crop in range(crops)
    ]
    table = pa.Table.from_pylist(rows)
    return table.set_column(1, "time", time_column(table["time"].to_numpy()))


def embedded(table):
    vectors = ColourBackbone().embed(map(decode_image, table["image"].to_pylist()))
    return table.append_column("embedding", embedding_column(vectors))


def worn(results):
    return [tuple(result.id.split("-")[:2]) for result in results]
