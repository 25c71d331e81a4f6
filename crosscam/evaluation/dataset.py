"""Labelled sightings, divided into what to fit on, what to ask, and what to search."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from crosscam.errors import InputError
from crosscam.records.schema import seconds

CROPS_PER_CAMERA = 3
CROSS_CAMERA_RULE = (
    "a true match is a gallery sighting with the query's identity on another camera, "
    "so matches on the query's own camera do not count"
)


@dataclass(frozen=True)
class Labels:
    """Identity (-1 for none) and camera as numbers, and UTC seconds, for each row of a table."""

    identity: NDArray[np.int32]
    camera: NDArray[np.int32]
    time: NDArray[np.float64]


@dataclass(frozen=True)
class Dataset:
    """Three sightings tables. `train` may be empty."""

    train: pa.Table
    queries: pa.Table
    gallery: pa.Table

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        """Divide a table by its `split` column."""
        for column in ("identity", "split"):
            if column not in table.column_names:
                raise InputError(f"evaluation needs the column '{column}', which the table lacks")
        parts = {name: split_of(table, name) for name in ("train", "query", "gallery")}
        for name in ("query", "gallery"):
            if not len(parts[name]):
                raise InputError(f"no row of the table has the split '{name}'")
        return cls(*parts.values())

    @cached_property
    def cameras(self) -> list[str]:
        names = (part["camera"].unique().to_pylist() for part in (self.queries, self.gallery))
        return sorted(set().union(*names))

    @property
    def budget(self) -> int:
        """The crops in a round, unless a trial states another budget."""
        return CROPS_PER_CAMERA * len(self.cameras)

    @cached_property
    def query_labels(self) -> Labels:
        return self._labels(self.queries)

    @cached_property
    def gallery_labels(self) -> Labels:
        return self._labels(self.gallery)

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """The count of gallery rows at each of `cameras`."""
        return np.bincount(self.gallery_labels.camera, minlength=len(self.cameras))

    def sightings_of(self, query: int) -> NDArray[np.int64]:
        """Return the gallery's rows that show a query's identity, on any camera."""
        identity = self.query_labels.identity[query]
        order, identities = self._by_identity
        first, last = np.searchsorted(identities, [identity, identity + 1])
        return order[first : last if identity >= 0 else first]

    def true_matches(self, query: int) -> NDArray[np.int64]:
        """Return the gallery's rows that show a query's identity on another camera."""
        rows = self.sightings_of(query)
        return rows[self.gallery_labels.camera[rows] != self.query_labels.camera[query]]

    def answerable(self) -> list[int]:
        """Return the queries that have a true match, of which there must be one."""
        queries = [query for query in range(len(self.queries)) if len(self.true_matches(query))]
        if not queries:
            raise InputError(f"no query has a true match: {CROSS_CAMERA_RULE}")
        return queries

    def with_queries(self, most: int, seed: int = 0) -> Self:
        """Keep a random choice of the queries."""
        rows = np.random.default_rng(seed).permutation(len(self.queries))[:most]
        return replace(self, queries=self.queries.take(np.sort(rows)))

    def without_images(self) -> Self:
        parts = (self.train, self.queries, self.gallery)
        return type(self)(*(p.select([n for n in p.column_names if n != "image"]) for p in parts))

    def held_out(self, queries: int, seed: int = 0) -> Self:
        """Return a data set of the train split alone, on which settings may be chosen.

        Half of its identities are for fitting. The others' sightings are queries and gallery.
        """
        rng = np.random.default_rng(seed)
        identities = self.train["identity"].unique().drop_null()
        fitted = identities.take(rng.permutation(len(identities))[: len(identities) // 2])
        in_train = pc.is_in(self.train["identity"], fitted)
        rest = self.train.filter(pc.invert(in_train))
        asked, searched = np.split(rng.permutation(len(rest)), [min(queries, len(rest) // 10)])
        return type(self)(self.train.filter(in_train), rest.take(asked), rest.take(searched))

    @cached_property
    def _by_identity(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        order = np.argsort(self.gallery_labels.identity, kind="stable")
        return order, self.gallery_labels.identity[order]

    def _labels(self, table: pa.Table) -> Labels:
        def numbers(column: str, known: pa.Array) -> NDArray[np.int32]:
            return pc.index_in(table[column], known).fill_null(-1).to_numpy()

        identities = self.queries["identity"].unique().drop_null()
        cameras = pa.array(self.cameras)
        return Labels(numbers("identity", identities), numbers("camera", cameras), seconds(table))


def split_of(table: pa.Table, name: str) -> pa.Table:
    """Return the rows whose `split` is `name`."""
    return table.filter(pc.equal(table["split"], name))
