"""A table of sightings as in-process cameras, for the round loop to search."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.records.schema import embeddings, seconds
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.query import Query
from crosscam.sightings import Crop, Ref, sighting_keys
from crosscam.site_model import SiteModel


class Uploads(NamedTuple):
    """A search's uploads in order, as parallel arrays. `rows` are those of the gallery's table."""

    rows: NDArray[np.int64]
    rounds: NDArray[np.int64]
    scores: NDArray[np.float32]
    probabilities: NDArray[np.float32]

    @classmethod
    def join(cls, parts: Sequence["Uploads"]) -> "Uploads":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


class Testbed:
    """A gallery's cameras, and the queries to put to them. Both tables need embeddings.

    With `networked`, each camera is a host of its own, and the bytes of its messages are counted.
    Crops are left out. Where ids repeat across cameras, row numbers stand in for them.
    """

    __test__ = False

    def __init__(
        self, gallery: pa.Table, queries: pa.Table, model: SiteModel | None, networked: bool = False
    ):
        self.model = model
        columns = [
            name
            for name in ("camera", "time", "embedding", "track")
            if name in gallery.column_names
        ]
        ids = gallery["id"]
        if len(ids.unique()) < len(ids):
            ids = pa.array(np.arange(len(gallery))).cast(pa.string())
        table = gallery.select(columns).append_column("id", ids).combine_chunks()
        self.cameras = LocalCameras.from_table(table, model, 1 if networked else None, networked)
        self.keys = sighting_keys(ids.to_pylist())
        self._row_of = _KeyTable(self.keys)
        self._camera = gallery["camera"].combine_chunks().dictionary_encode()
        self._vectors, self._times = embeddings(queries), seconds(queries).tolist()
        self._places = queries["camera"].to_pylist()

    def use(self, model: SiteModel | None) -> None:
        """Change to another site model."""
        if (model and model.version) != (self.model and self.model.version):
            self.model = model
            self.cameras.set_model(model)

    def start(self, query: int, **settings: Any) -> Search:
        """Begin the search for a row of the queries, with any other settings of a `Query`."""
        place = {"camera": self._places[query], "time": self._times[query]}
        asked = Query(embedding=self._vectors[query], **place | settings)
        return Search.start(asked, self.cameras, self.model)

    def advance(
        self, search: Search, rounds: int | None = None, stop_at: NDArray[np.int64] | None = None
    ) -> Uploads:
        """Call `Search.advance`, with rows in place of keys."""
        grants = search.advance(rounds, None if stop_at is None else self.keys[stop_at])
        return Uploads(
            self._row_of(grants.keys), grants.rounds, grants.scores, grants.probabilities
        )

    def rows(self, crops: Sequence[Crop]) -> NDArray[np.int64]:
        return self._row_of(sighting_keys([crop.id for crop in crops]))

    def refs(self, rows: NDArray[np.int64]) -> list[Ref]:
        return list(map(Ref, self._camera.take(rows).to_pylist(), self.keys[rows].tolist()))


class _KeyTable:
    """Finds keys' rows by their leading bits, as they are hashes. Bisection is far slower."""

    def __init__(self, keys: NDArray[np.int64]):
        self._order = np.argsort(keys)
        self._sorted = keys[self._order]
        bits = len(keys).bit_length() + 1
        self._shift, self._half = 64 - bits, 1 << (bits - 1)
        self._starts = self._sorted.searchsorted(np.arange(-self._half, self._half) << self._shift)

    def __call__(self, keys: NDArray[np.int64]) -> NDArray[np.int64]:
        places = self._starts[(keys >> self._shift) + self._half]
        behind = np.arange(len(keys))
        while len(behind := behind[self._sorted[places[behind]] != keys[behind]]):
            places[behind] += 1
        return self._order[places]
