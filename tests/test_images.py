import io

import numpy as np
import pytest
from PIL import Image

from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.errors import InputError, TooLargeError
from crosscam.images import decode_image, encode_jpeg, media_type
from crosscam.ingest.embedding import embed_table
from crosscam.records.provenance import backbone_of, with_backbone
from crosscam.records.schema import embeddings
from crosscam.records.validation import table_from_rows, validate

PICTURE = np.zeros((64, 32, 3), np.uint8)
PICTURE[:32], PICTURE[32:] = (200, 40, 40), (20, 60, 180)
COLOUR = load_backbone(BackboneConfig(kind="colour"))


def saved(image, form="PNG", **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def near(pixels, expected):
    return pixels.shape == expected.shape and np.abs(pixels - expected.astype(int)).mean() < 3


def checked(*rows):
    return validate(table_from_rows([{"camera": "a", "time": 1} | row for row in rows]))


def test_cmyk_palette_and_exif_rotation_are_read_as_displayed():
    image, exif = Image.fromarray(PICTURE), Image.Exif()
    exif[0x0112] = 6
    sideways = saved(image.rotate(90, expand=True), "JPEG", exif=exif, quality=98, subsampling=0)
    assert near(decode_image(sideways), PICTURE)
    assert near(decode_image(sideways, (0, 0, 32, 30)), PICTURE[:30])
    assert near(decode_image(saved(image.convert("CMYK"), "JPEG", quality=98)), PICTURE)
    assert near(decode_image(saved(image.quantize(4), "GIF")), PICTURE)


def test_grey_of_8_and_16_bits_and_alpha_are_read_as_displayed():
    grey = np.full((4, 4, 3), 128, np.uint8)
    assert near(decode_image(saved(Image.new("L", (4, 4), 128))), grey)
    assert near(decode_image(saved(Image.new("I;16", (4, 4), 32_896))), grey)
    assert near(decode_image(saved(Image.new("RGBA", (4, 4), (0, 0, 0, 127)))), grey)


def test_a_box_is_clipped_to_the_frame():
    data = saved(Image.fromarray(PICTURE))
    assert media_type(data) == "image/png"
    assert np.array_equal(decode_image(data, (-5, 32, 100, 100)), PICTURE[32:])
    for box in [(40, 0, 50, 10), (5, 5, 5, 20), (20, 20, 10, 10), (0, 0, float("nan"), 9)]:
        with pytest.raises(InputError, match="no area inside the 32x64 image"):
            decode_image(data, box)


@pytest.mark.parametrize("size", [(8000, 8000), (1, 70_000), (70_000, 1)])
def test_a_decompression_bomb_is_refused_unread(size):
    with pytest.raises(TooLargeError, match="pixels"):
        decode_image(saved(Image.new("1", size)))


def test_broken_images_in_a_batch_are_refused_by_name_and_the_rest_keep_their_embeddings():
    first, second = encode_jpeg(PICTURE), encode_jpeg(PICTURE[::-1])
    given = np.ones(COLOUR.dimension).tolist()
    result = embed_table(
        checked(
            {"id": "cut", "image": first[:-40]},
            {"id": "first", "image": first},
            {"id": "text", "image": b"hello", "embedding": given},
            {"id": "given", "embedding": given},
            {"id": "nothing"},
            {"id": "second", "image": second},
        ),
        COLOUR,
    )
    assert [(row.row, row.name) for row in result.refused] == [
        (0, "cut"),
        (2, "text"),
        (4, "nothing"),
    ]
    assert "truncated" in result.refused[0].reason
    assert result.table["id"].to_pylist() == ["first", "given", "second"]
    alone = [COLOUR.embed([decode_image(image)])[0] for image in (first, second)]
    assert np.array_equal(embeddings(result.table), [alone[0], given, alone[1]])
    assert backbone_of(result.table) == COLOUR.fingerprint


def test_embeddings_of_another_length_or_backbone_are_refused_naming_both():
    short = embed_table(checked({"embedding": [1, 2]}), COLOUR)
    assert len(short.table) == 0
    assert "2 numbers, not 256: send the image" in short.refused[0].reason
    table = with_backbone(checked({"embedding": [1] * 256}).table, "other@7")
    with pytest.raises(InputError, match=r"'other@7'.*'colour@1'.*crosscam reindex"):
        embed_table(validate(table), COLOUR)


def test_a_backbone_that_gives_zeros_stores_nothing():
    class Blind(type(COLOUR)):
        def _run(self, images):
            return [np.zeros(self.dimension) for _ in images]

    result = embed_table(checked({"image": encode_jpeg(PICTURE)}), Blind())
    assert len(result.table) == 0
    assert "NaN or all zeros" in result.refused[0].reason
