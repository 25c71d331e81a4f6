"""Naming and scoring colours, with no site."""

import io

import numpy as np
import pyarrow as pa
from PIL import Image

import crosscam
from crosscam.colours import naming
from crosscam.colours.description import Description
from crosscam.images import decode_image, encode_jpeg
from crosscam.records.schema import embedding_column, embeddings, time_column
from tests.colours.outfits import MIDNIGHT, embedded, picture, walkers, worn


def test_a_large_gallery_scored_in_part_gives_the_first_round_of_all(monkeypatch):
    rng, drawn = np.random.default_rng(0), embedded(pa.concat_tables([walkers(0), walkers(1)]))
    many = drawn.take(rng.integers(len(drawn), size=1500).repeat(2))
    vectors = embeddings(many) + rng.normal(0, 0.01, (len(many), 256))
    columns = {
        "id": [f"{name}-{n}" for n, name in enumerate(many["id"].to_pylist())],
        "camera": ["gate"] * 2800 + ["pier"] * 200,
        "time": time_column(MIDNIGHT + np.arange(len(many))),
        "track": [str(n // 2) for n in range(len(many))],
        "embedding": embedding_column(vectors),
    }
    cameras = crosscam.LocalCameras.from_table(pa.table(columns))
    teacher = crosscam.LocalCameras.from_table(drawn.append_column("camera", [["a"] * len(drawn)]))

    def order(**parts):
        asked = Description(**parts)
        query = crosscam.Query(description=asked, colours=teacher.colour_map("people").query(asked))
        return cameras.search(query).advance().keys.tolist()

    asked = [{"top": "red", "bottom": "blue"}, {"top": "white"}, {"bottom": "black"}]
    in_part = [order(**parts) for parts in asked]
    monkeypatch.setattr("crosscam.search.scoring.colours._FEW", len(many))
    for parts, keys in zip(asked, in_part, strict=True):
        in_full = order(**parts)
        assert keys != in_full and sorted(keys) == sorted(in_full)
        assert len(set(keys[:12]) & set(in_full[:12])) >= 11


def test_a_table_is_searched_from_python():
    table = embedded(walkers(0))
    cameras = crosscam.LocalCameras.from_table(table.append_column("camera", [["gate"] * 44]))
    query = crosscam.Query(description=crosscam.Description(top="green", bottom="black"), budget=1)
    assert worn(match.crop for match in cameras.search(query).next_round().matches) == [
        ("green", "black")
    ]


def test_tinted_infrared_has_no_colour_and_dull_clothes_in_daylight_have():
    def colourless(*images):
        return naming.colourless(np.array([naming.thumbnail(each) for each in images])).tolist()

    grey = np.asarray(Image.open(io.BytesIO(picture("red", "blue", infrared=True))).convert("RGB"))
    tinted = decode_image(encode_jpeg((grey * [1, 0.88, 0.98]).astype(np.uint8)))
    dull = decode_image(picture("grey", "black"))
    assert colourless(grey, tinted, dull) == [True, True, False]
