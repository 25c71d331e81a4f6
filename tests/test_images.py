import io
import struct

import av
import numpy as np
import pytest
from PIL import Image

from crosscam.backbones import BackboneConfig, load_backbone
from crosscam.errors import InputError, TooLargeError
from crosscam.images import decode_image, encode_jpeg, for_browsers, media_type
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


def heic(pixels):
    """Return one HEVC picture as a HEIF item that is to be shown a quarter turn to the left."""
    movie = io.BytesIO()
    with av.open(movie, "w", "mp4") as file:
        stream = file.add_stream("libx265", 1, {"x265-params": "log-level=none:pools=1:qp=4"})
        stream.height, stream.width = pixels.shape[:2]
        file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")) + stream.encode())
    movie.seek(0)
    with av.open(movie) as file:
        decoder_settings = file.streams[0].codec_context.extradata
        coded = bytes(next(file.demux()))

    def atom(kind, body, version=None):
        body = body if version is None else bytes([version, 0, 0, 0]) + body
        return (len(body) + 8).to_bytes(4) + kind.encode() + body

    brands = atom("ftyp", b"heic\0\0\0\0heicmif1")
    traits = atom("hvcC", decoder_settings) + atom(
        "ispe", struct.pack(">2I", *pixels.shape[1::-1]), 0
    )
    traits += atom("irot", b"\1")
    place = struct.pack(">2B4H2I", 0x44, 0, 1, 1, 0, 1, len(brands) + 8, len(coded))
    contents = [
        atom("hdlr", b"pict".rjust(8, b"\0").ljust(21, b"\0"), 0),
        atom("pitm", b"\0\1", 0),
        atom("iinf", b"\0\1" + atom("infe", b"\0\1\0\0hvc1\0", 2), 0),
        atom("iloc", place, 0),
        atom("iprp", atom("ipco", traits) + atom("ipma", b"\0\0\0\1\0\1\3\x81\2\x83", 0)),
    ]
    return brands + atom("mdat", coded) + atom("meta", b"".join(contents), 0)


@pytest.mark.parametrize("form", ["HEIC", "AVIF", "TIFF", "WEBP", "PNG"])
def test_a_turned_photo_is_read_as_displayed_and_has_a_form_for_browsers(form):
    upright, exif = PICTURE.repeat(2, 0).repeat(2, 1), Image.Exif()
    exif[0x0112] = 8
    sideways = np.ascontiguousarray(np.rot90(upright, -1))
    options = {} if form == "TIFF" else {"quality": 95}
    data = (
        heic(sideways)
        if form == "HEIC"
        else saved(Image.fromarray(sideways), form, exif=exif, **options)
    )
    assert near(decode_image(data), upright)
    assert near(decode_image(data, (0, 0, 64, 60)), upright[:60])
    shown = Image.open(io.BytesIO(for_browsers(data)))
    assert shown.format == "JPEG" and near(np.asarray(shown), upright)
    stored = embed_table(checked({"image": data}), COLOUR).table["image"][0].as_py()
    assert stored == for_browsers(data)


def test_an_image_that_browsers_show_rightly_is_kept_as_it_is():
    for form in ("JPEG", "PNG", "WEBP"):
        data = saved(Image.fromarray(PICTURE), form)
        assert for_browsers(data) is data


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
