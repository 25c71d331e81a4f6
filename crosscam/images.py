"""Decode, crop and encode images. Pixels are always RGB, as displayed."""

import io
import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from crosscam.errors import InputError, TooLargeError

#: (height, width, 3), RGB.
Pixels = NDArray[np.uint8]

MAX_PIXELS = 50_000_000
#: Resizing takes memory in proportion to a side, however thin the image is.
MAX_SIDE = 65_535
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif"),
    *(".heic", ".heif", ".avif", ".tif", ".tiff"),
)
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "AVIF", "HEIF", "TIFF")
_TOO_LARGE = f"the image has over {MAX_PIXELS:,} pixels, or {MAX_SIDE:,} on a side"

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def decode_image(data: bytes, box: Sequence[float] | None = None) -> Pixels:
    """Return an image as it is displayed: upright, and with any transparency over white.

    Args:
        box: The part to keep: left, top, right, bottom, in the displayed image's pixels.
    """
    image = _open(data)
    try:
        ImageOps.exif_transpose(image, in_place=True)
        pixels = np.asarray(_as_rgb(image))
    except Exception as error:  # Pillow's decoders raise many types on damaged files.
        raise InputError(f"the image is damaged: {error}") from None
    return pixels if box is None else crop(pixels, box)


def media_type(data: bytes) -> str:
    """Return an image's media type, such as `image/jpeg`, from its header."""
    return Image.MIME.get(_open(data).format or "", "").replace("mpo", "jpeg")


def for_browsers(data: bytes) -> bytes:
    """Return an image that every browser shows as `decode_image` reads it, if need be as a JPEG."""
    image = _open(data)
    if image.format in ("JPEG", "MPO", "BMP", "GIF"):
        return data
    if image.format in ("PNG", "WEBP"):
        with suppress(Exception):  # `decode_image` names the damage.
            if image.getexif().get(ExifTags.Base.Orientation, 1) == 1:
                return data
    return encode_jpeg(decode_image(data), 95)


def encode_jpeg(pixels: Pixels, quality: int = 90) -> bytes:
    """Return pixels as a JPEG file."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return file.getvalue()


def clip_box(box: Sequence[float], width: int, height: int) -> tuple[int, int, int, int] | None:
    """Return the whole pixels of a box that lie in the frame, or None if there are none."""
    if len(box) != 4 or not all(map(math.isfinite, box)):
        return None
    left, top = max(round(box[0]), 0), max(round(box[1]), 0)
    right, bottom = min(round(box[2]), width), min(round(box[3]), height)
    return (left, top, right, bottom) if right > left and bottom > top else None


def crop(pixels: Pixels, box: Sequence[float]) -> Pixels:
    """Return the part of the image inside left, top, right, bottom."""
    height, width = pixels.shape[:2]
    inside = clip_box(box, width, height)
    if inside is None:
        raise InputError(
            f"the box {list(box)} has no area inside the {width}x{height} image: "
            "give left, top, right, bottom in pixels"
        )
    left, top, right, bottom = inside
    return pixels[top:bottom, left:right]


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Stretch an image to this size, bilinearly and with antialiasing."""
    if pixels.shape[:2] == (height, width):
        return pixels
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR))


def shrink(pixels: Pixels, side: int) -> Pixels:
    """Scale an image down, if need be, to at most this many pixels a side."""
    height, width = pixels.shape[:2]
    scale = min(1.0, side / max(height, width))
    return resize(pixels, max(1, round(width * scale)), max(1, round(height * scale)))


def _open(data: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise TooLargeError(_TOO_LARGE) from None
    except Exception:
        raise InputError(
            "it is not a JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF image"
        ) from None
    if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
        raise TooLargeError(_TOO_LARGE)
    return image


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
