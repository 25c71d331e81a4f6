"""Embedding a gallery's crops again with another backbone.

New vectors gather in a side table, which takes the old one's place in a single transaction. So a
gallery never holds a mix, and an interrupted run goes on from where it was.
"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crosscam.backbones import Backbone, BackboneConfig, load_backbone
from crosscam.database import Database
from crosscam.errors import InputError
from crosscam.files import using
from crosscam.gallery import blobs, index_files
from crosscam.gallery.store import GalleryStore, open_database
from crosscam.images import decode_image

_BATCH = 256


class Workload(NamedTuple):
    """What re-embedding a gallery involves. Both are 0 if it has the backbone already."""

    sightings: int = 0
    without_crop: int = 0


def workload(path: Path, fingerprint: str) -> Workload:
    if not path.exists():
        return Workload()
    with closing(open_database(path)) as database, database.transaction() as db:
        query = """
            SELECT count(*), count(*) FILTER (WHERE image_bytes = 0) FROM sightings
            WHERE (SELECT fingerprint FROM backbone) != ?
        """
        return Workload(*db.execute(query, (fingerprint,)).fetchone())


def reindex(path: Path, config: BackboneConfig) -> Iterator[int]:
    """Move a gallery to a backbone, deleting sightings with no crop. Yield counts of those done."""
    if path.exists():
        with using(path.parent):
            yield from _reindex(path, load_backbone(config))


def _reindex(path: Path, backbone: Backbone) -> Iterator[int]:
    with closing(GalleryStore(path, backbone.fingerprint, backbone.dimension)) as store:
        if store.fingerprint == backbone.fingerprint:
            return
        index_files.delete(path)
        while rows := store.rows_without_crop(_BATCH):
            store.delete(rows)
            yield len(rows)
    with closing(open_database(path)) as database:
        first, last, done = _resume(database, backbone.fingerprint)
        yield done
        for start in range(first, last + 1, _BATCH):
            yield _stage(database, backbone, start, min(start + _BATCH, last + 1))
        with database.transaction() as db:
            identity = backbone.fingerprint, backbone.dimension
            db.execute("UPDATE backbone SET fingerprint = ?, dimension = ?", identity)
            db.execute("DROP TABLE vectors")
            db.execute("DROP TABLE staged_for")
            db.execute("ALTER TABLE staged RENAME TO vectors")
        database.scrub()


def _resume(database: Database, fingerprint: str) -> tuple[int, int, int]:
    """Return the first and last numbers still to be embedded, and how many sightings are done."""
    with database.transaction() as db:
        db.execute("BEGIN")
        db.execute("CREATE TABLE IF NOT EXISTS staged_for (fingerprint TEXT)")
        if db.execute("SELECT fingerprint FROM staged_for").fetchall() != [(fingerprint,)]:
            db.execute("DROP TABLE IF EXISTS staged")
            db.execute("DELETE FROM staged_for")
            db.execute("INSERT INTO staged_for VALUES (?)", (fingerprint,))
        db.execute(blobs.create("staged"))
        staged, last = blobs.last_seq(db, "staged"), blobs.last_seq(db)
        (oldest,) = db.execute("SELECT min(seq) FROM sightings").fetchone()
        (done,) = db.execute("SELECT count(*) FROM sightings WHERE seq <= ?", (staged,)).fetchone()
    return max(staged + 1, oldest or last), last, done


def _stage(database: Database, backbone: Backbone, start: int, stop: int) -> int:
    with database.transaction() as db:
        query = (
            "SELECT seq, id, data FROM sightings JOIN crops USING (seq) WHERE seq BETWEEN ? AND ?"
        )
        rows = db.execute(query, (start, stop - 1)).fetchall()
        vectors = np.zeros((stop - start, backbone.dimension), np.float32)
        made = backbone.embed(decode_image(image) for _, _, image in rows)
        for (seq, name, _), vector in zip(rows, made, strict=True):
            if not np.isfinite(vector).all():
                raise InputError(f"{backbone.fingerprint} gives NaN or all zeros for {name}")
            vectors[seq - start] = vector
        blobs.append_vectors(db, start, vectors, "staged")
    return len(rows)
