"""Hash each row's content, to derive ids and to tell a retry from a conflict."""

import hashlib

import numpy as np
import pyarrow as pa

from crosscam.records.schema import embeddings

DIGEST_BYTES = 16


def row_digests(table: pa.Table) -> list[bytes]:
    """Return a hash of each row of a validated table.

    It covers the camera, time, track, embedding and image. A row with neither of the last two
    is told from its neighbours by its identity. An absent column equals a column of nulls.
    """
    times = table["time"].cast(pa.int64()).to_numpy().tolist()
    digests = []
    for camera, time, track, identity, image, vector in zip(
        _cells(table, "camera"),
        times,
        _cells(table, "track"),
        _cells(table, "identity"),
        _cells(table, "image"),
        _vectors(table),
        strict=True,
    ):
        label = "" if image or vector else identity
        digest = hashlib.sha256(f"{camera}\0{time}\0{track}\0{label}\0{len(vector)}\0".encode())
        digest.update(vector)
        if image:
            digest.update(image)
        digests.append(digest.digest()[:DIGEST_BYTES])
    return digests


def _cells(table: pa.Table, name: str) -> list:
    if name not in table.column_names:
        return [None] * len(table)
    return table[name].to_numpy(zero_copy_only=False).tolist()


def _vectors(table: pa.Table) -> list[memoryview]:
    """Return each row's embedding as bytes, which are empty where it has none."""
    cells = [memoryview(b"")] * len(table)
    if "embedding" in table.column_names:
        present = table["embedding"].is_valid().to_numpy()
        held = table if present.all() else table.select(["embedding"]).filter(present)
        vectors = embeddings(held)
        whole = vectors.reshape(-1).view(np.uint8).data
        width = vectors.shape[1] * vectors.itemsize
        for number, row in enumerate(np.flatnonzero(present).tolist()):
            cells[row] = whole[number * width : (number + 1) * width]
    return cells
