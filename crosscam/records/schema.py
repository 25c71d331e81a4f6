"""The sightings table: the one form in which sightings travel in bulk."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.errors import TooLargeError
from crosscam.images import MAX_PIXELS

#: Every column that a table may have. `camera`, `time` and `id` are always present and never
#: null once a table has been read; the others may be absent.
SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("camera", pa.string()),
        ("time", pa.timestamp("us", tz="UTC")),
        ("embedding", pa.list_(pa.float32())),
        ("image", pa.binary()),
        ("track", pa.string()),
        ("source", pa.string()),
        ("offset_s", pa.float64()),
        ("box", pa.list_(pa.float32())),  # left, top, right, bottom, in the frame's pixels
        ("frame_size", pa.string()),  # as in 1920x1080
        ("identity", pa.string()),
        ("split", pa.string()),
    ]
)


FRAME_SIZE_PATTERN = r"^[1-9][0-9]{0,4}x[1-9][0-9]{0,4}$"


def frame_size(text: str) -> tuple[int, int]:
    """Return the width and height in a cell of `frame_size`."""
    width, height = map(int, text.split("x"))
    if width * height > MAX_PIXELS:
        raise TooLargeError(f"a frame of {text} has over {MAX_PIXELS:,} pixels")
    return width, height


def seconds(table: pa.Table) -> NDArray[np.float64]:
    """Return the `time` column as seconds since 1970 UTC."""
    microseconds = table["time"].cast(SCHEMA.field("time").type).cast(pa.int64())
    return microseconds.to_numpy() / 1e6


def time_column(times: NDArray[np.float64]) -> pa.Array:
    """Return seconds since 1970 UTC as a `time` column."""
    return pa.array(np.round(times * 1e6).astype(np.int64), SCHEMA.field("time").type)


def embeddings(table: pa.Table) -> NDArray[np.float32]:
    """Return the `embedding` column, whose lists must be of one length, as an (n, d) array."""
    values = table["embedding"].combine_chunks().flatten().to_numpy(zero_copy_only=False)
    return values.astype(np.float32, copy=False).reshape(len(table), -1 if len(table) else 0)


def embedding_column(vectors: NDArray[np.floating]) -> pa.Array:
    """Return an (n, d) array as an `embedding` column."""
    offsets = np.arange(len(vectors) + 1, dtype=np.int32) * vectors.shape[1]
    return pa.ListArray.from_arrays(offsets, vectors.astype(np.float32, copy=False).ravel())


def rows_by_camera(table: pa.Table) -> dict[str, NDArray[np.intp]]:
    """Return the row numbers of each camera, in order of name."""
    cameras = table["camera"].combine_chunks().dictionary_encode()
    codes = cameras.indices.to_numpy()
    groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum())
    return dict(sorted(zip(cameras.dictionary.to_pylist(), groups, strict=False)))
