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
    names = ("camera", "track", "identity", "image")
    rows = zip(times, _vectors(table), *(_cells(table, name) for name in names), strict=True)
    digests = []
    for time, vector, camera, track, identity, image in rows:
        label = "" if image or vector else identity
        head = f"{camera}\0{time}\0{track}\0{label}\0{len(vector)}\0".encode()
        digests.append(hashlib.sha256(head + vector + (image or b"")).digest()[:DIGEST_BYTES])
    return digests


def _cells(table: pa.Table, name: str) -> list:
    if name not in table.column_names:
        return [None] * len(table)
    return table[name].to_numpy(zero_copy_only=False).tolist()


def _vectors(table: pa.Table) -> list[bytes]:
    """Return each row's embedding as bytes, which are empty where it has none."""
    cells = np.full(len(table), b"", object)
    if "embedding" in table.column_names and table["embedding"].null_count < len(table):
        present = table["embedding"].is_valid().to_numpy()
        vectors = embeddings(
            table if present.all() else table.select(["embedding"]).filter(present)
        )
        cells[present] = vectors.view(f"V{vectors[0].nbytes}").ravel().astype(object)
    return cells.tolist()
