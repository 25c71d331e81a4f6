"""The crops of a run, which are only ever in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.backbones import Backbone, Preprocessing
from crosscam.backbones.tuned import marks
from crosscam.errors import CrosscamError, InputError
from crosscam.images import Pixels, decode_image, resize
from crosscam.records.provenance import backbone_of
from crosscam.records.schema import embeddings

Advance = Callable[[float], None]


@dataclass(frozen=True)
class Crops:
    """Parallel rows."""

    #: Ids, cameras, times and tracks.
    table: pa.Table
    #: (n, height, width, 3), at the size that is trained on.
    pixels: NDArray[np.uint8]
    #: The original backbone's embeddings.
    vectors: NDArray[np.float32]
    #: Which are kept out of training.
    held: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def cameras(self) -> np.ndarray:
        return self.table["camera"].combine_chunks().dictionary_encode().indices.to_numpy()

    @cached_property
    def marks(self) -> NDArray[np.int64]:
        return marks(self.table)

    def where(self, kept: NDArray[np.bool_]) -> "Crops":
        arrays = (getattr(self, field.name)[kept] for field in fields(self)[1:])
        return Crops(self.table.filter(kept), *arrays)


def places(table: pa.Table) -> pa.Table:
    """Return the columns that say where and when, and so no identity."""
    wanted = ("id", "camera", "time", "track")
    return table.select([name for name in wanted if name in table.column_names])


def pixels_of(table: pa.Table, size: Preprocessing) -> NDArray[np.uint8]:
    pixels = np.empty((len(table), size.height, size.width, 3), np.uint8)
    for row, image in enumerate(_decoded(table)):
        pixels[row] = resize(image, size.width, size.height)
    return pixels


def vectors_of(table: pa.Table, backbone: Backbone, advance: Advance) -> NDArray[np.float32]:
    """Embed the images, unless the table states that it holds this backbone's embeddings."""
    given = "embedding" in table.column_names and not table["embedding"].null_count
    if given and backbone_of(table) == backbone.fingerprint:
        return embeddings(table)
    vectors = backbone.embed(_decoded(table, advance))
    if len(bad := np.flatnonzero(~np.isfinite(vectors).all(axis=1))):
        raise InputError(f"the backbone gives NaN or all zeros for {table['id'][bad[0]]}")
    return vectors


def _decoded(table: pa.Table, advance: Advance = lambda _: None) -> Iterator[Pixels]:
    for name, image in zip(table["id"], table["image"], strict=True):
        try:
            yield decode_image(image.as_py())
        except CrosscamError as error:
            raise InputError(f"sighting {name}: {error}") from None
        advance(1)
