"""Small sightings whose bytes are easy to look for in files."""

import io
from contextlib import closing
from functools import cache

import numpy as np
import pyarrow as pa
from PIL import Image

from crosscam.backbones import load_backbone
from crosscam.camera.camera import Camera
from crosscam.records.schema import embedding_column, embeddings, time_column

DIMENSION = 16
START = 1_750_000_000.0


@cache
def picture(number, side=12):
    pixels = np.random.default_rng(number).integers(0, 256, (2 * side, side, 3), np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def rows(numbers, *, camera="gate", images=True, vectors=True, dimension=DIMENSION):
    """Sighting `n` has the id `sn`, is `n` seconds after START, and always has the same content."""
    numbers = list(numbers)
    columns = {
        "id": [f"s{number}" for number in numbers],
        "camera": [camera] * len(numbers),
        "time": time_column(START + np.array(numbers, float)),
    }
    if vectors:
        values = [np.random.default_rng(number).normal(size=dimension) for number in numbers]
        columns["embedding"] = embedding_column(np.array(values))
    if images:
        columns["image"] = [picture(number, 3 + number * 7 % 29) for number in numbers]
    return pa.table(columns)


def traces(table):
    """Return pieces of each row's crop and vector: a value can be split between pages."""
    values = [vector.tobytes() for vector in embeddings(table)]
    values += [image[45:-16] for image in table["image"].to_pylist()]
    return [piece for value in values for piece in (value[:24], value[-24:])]


def on_disk(folder, pieces):
    """Return those of `pieces` that are in any file under `folder`."""
    content = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return [piece for piece in pieces if piece in content]


def opened(folder, name="gate"):
    config = folder.load()
    return closing(Camera(name, folder, config, load_backbone(config.backbone)))
