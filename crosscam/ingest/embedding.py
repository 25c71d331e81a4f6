"""Give every checked row an embedding from the site's backbone, or refuse it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosscam.backbones import Backbone
from crosscam.errors import CrosscamError, InputError
from crosscam.images import Pixels, decode_image, for_browsers
from crosscam.records.columns import wrong_length
from crosscam.records.provenance import backbone_of, with_backbone
from crosscam.records.schema import embedding_column, embeddings
from crosscam.records.validation import Checked


def embed_table(checked: Checked, backbone: Backbone) -> Checked:
    """Embed the rows that have only an image, and check the others' embeddings and images.

    Raises:
        InputError: The table says that its embeddings come from another backbone.
    """
    table = checked.table
    given = np.zeros(len(table), bool)
    if "embedding" in table.column_names:
        given = table["embedding"].is_valid().to_numpy()
    if given.any():
        check_backbone(backbone_of(table), backbone)
        length = pc.max(pc.list_value_length(table["embedding"])).as_py()
        if length != backbone.dimension:
            reason = f"{wrong_length(length, backbone.dimension)} with {backbone.fingerprint}"
            rest = checked.without(dict.fromkeys(np.flatnonzero(given).tolist(), reason))
            return embed_table(rest, backbone)

    images = table["image"].to_pylist() if "image" in table.column_names else []
    faults: dict[int, str] = {}
    embedded: list[int] = []

    def decoded(positions: list[int]) -> Iterator[Pixels]:
        for position in positions:
            if not images or images[position] is None:
                faults[position] = "it has neither an image nor an embedding"
                continue
            try:
                images[position] = for_browsers(images[position])
                pixels = decode_image(images[position])
            except CrosscamError as error:
                faults[position] = str(error)
                continue
            if not given[position]:
                embedded.append(position)
                yield pixels

    list(decoded([row for row, image in enumerate(images) if image is not None and given[row]]))
    if not len(table) or not given.all():
        vectors = np.ones((len(table), backbone.dimension), np.float32)
        if given.any():
            vectors[given] = embeddings(table.select(["embedding"]).filter(given))
        if len(table):
            made = backbone.embed(decoded(np.flatnonzero(~given).tolist()))
            vectors[embedded] = made
        for position in np.flatnonzero(~np.isfinite(vectors).all(axis=1)).tolist():
            faults[position] = "the backbone gave NaN or all zeros for this image"
        table = _with_embeddings(table, embedding_column(vectors))
    if images:
        place = table.column_names.index("image")
        table = table.set_column(place, "image", pa.array(images, pa.binary()))
    return replace(checked, table=with_backbone(table, backbone.fingerprint)).without(faults)


def check_backbone(stated: str | None, backbone: Backbone) -> None:
    """Refuse embeddings that are stated to come from another backbone."""
    if stated is not None and stated != backbone.fingerprint:
        raise InputError(
            f"the embeddings come from {stated[:200]!r}, but the site uses "
            f"{backbone.fingerprint!r}: send the images without embeddings, or move the site to "
            "that backbone with `crosscam reindex`"
        )


def _with_embeddings(table: pa.Table, column: pa.Array) -> pa.Table:
    if "embedding" in table.column_names:
        table = table.drop_columns("embedding")
    return table.add_column(3, "embedding", column)
