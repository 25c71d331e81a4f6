"""Crops and vectors in SQLite, kept so that deleting one leaves no copy in the file.

`secure_delete` alone is not enough: a deletion rebalances the tree, and a page that gives rows
to its neighbour can keep stale copies of them in its unused space. So these tables are only
appended to. A dead value is overwritten where it lies, and its row is deleted once it is too far
from any live row for a rebalancing to touch one.

Sightings are numbered from 1 in order of arrival (`seq`). A row of `vectors` holds a run of
float32 embeddings and is numbered by the last of them, which makes bulk writes and reads cheap.
"""

import sqlite3

import numpy as np
from numpy.typing import NDArray

RUN = 64
#: A rebalancing involves three pages of 4 KiB. A long value keeps at least 480 bytes in its page.
_MARGIN_BYTES = 4 * 4096
_SURELY_IN_PAGE = 480


def create(table: str) -> str:
    """Return the statement that makes a table of this kind."""
    return f"CREATE TABLE IF NOT EXISTS {table} (seq INTEGER PRIMARY KEY, data BLOB NOT NULL)"


def last_seq(db: sqlite3.Connection, table: str = "vectors") -> int:
    """Return the highest number given out so far, live or dead; 0 if none."""
    return db.execute(f"SELECT coalesce(max(seq), 0) FROM {table}").fetchone()[0]


def append_vectors(
    db: sqlite3.Connection, first: int, vectors: NDArray[np.float32], table: str = "vectors"
) -> None:
    """Store (n, d) `vectors` as the numbers from `first`."""
    vectors = np.ascontiguousarray(vectors, "<f4")
    runs = ((start, vectors[start : start + RUN]) for start in range(0, len(vectors), RUN))
    db.executemany(
        f"INSERT INTO {table} VALUES (?, ?)",
        ((first + start + len(run) - 1, run.data) for start, run in runs),
    )


def read_vectors(
    db: sqlite3.Connection, seqs: NDArray[np.int64], dimension: int
) -> NDArray[np.float32]:
    """Return the (n, d) vectors of `seqs`, which ascend."""
    vectors = np.empty((len(seqs), dimension), np.float32)
    done = 0
    while done < len(seqs):
        last, data = db.execute(
            "SELECT seq, data FROM vectors WHERE seq >= ? ORDER BY seq LIMIT 1", (int(seqs[done]),)
        ).fetchone()
        end = int(seqs.searchsorted(last, "right"))
        run = np.frombuffer(data, "<f4").reshape(-1, dimension)
        vectors[done:end] = run[seqs[done:end] - last - 1]
        done = end
    return vectors


def blank_vector(db: sqlite3.Connection, seq: int, dimension: int) -> None:
    (last,) = db.execute("SELECT min(seq) FROM vectors WHERE seq >= ?", (seq,)).fetchone()
    with db.blobopen("vectors", "data", last) as blob:
        blob.seek(len(blob) - (last - seq + 1) * 4 * dimension)
        blob.write(bytes(4 * dimension))


def blank_crop(db: sqlite3.Connection, seq: int) -> None:
    with db.blobopen("crops", "data", seq) as blob:
        blob.write(bytes(len(blob)))


def trim(db: sqlite3.Connection, table: str, oldest_live: int) -> None:
    """Delete the blank rows that lie well before `oldest_live`, so that their space is reused."""
    rows = db.execute(
        f"SELECT seq, length(data) FROM {table} WHERE seq < ? ORDER BY seq DESC", (oldest_live,)
    )
    margin = 0
    for seq, length in rows:
        margin += min(length, _SURELY_IN_PAGE)
        if margin >= _MARGIN_BYTES:
            rows.close()
            db.execute(f"DELETE FROM {table} WHERE seq < ?", (seq,))
            return
