"""The sightings that a site model is fitted on, as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.arrays import unit
from crosscam.fitting.familiar import FAMILIAR
from crosscam.gallery.appearance import Appearance
from crosscam.gallery.visits import link, resolve, track_codes
from crosscam.movement.routes import Routes
from crosscam.records.schema import embeddings, rows_by_camera, seconds
from crosscam.sightings import sighting_keys

#: A camera with fewer sightings than this is left out, and is searched as a new one would be.
_FEWEST_SIGHTINGS = 5


@dataclass(frozen=True)
class Sample:
    """Parallel arrays, sorted by camera and then time."""

    names: tuple[str, ...]
    cameras: NDArray[np.intp]
    times: NDArray[np.float64]
    #: (n, d) unit embeddings; d is 0 where the table has none.
    vectors: NDArray[np.float32]
    tracks: list[str | None] | None
    #: Indices into `identities`, and -1 where there is none.
    objects: NDArray[np.intp]
    identities: list[str]
    #: Each row's place in the table.
    rows: NDArray[np.intp]
    #: Whether the backbone was tuned on the row.
    familiar: NDArray[np.bool_]

    @classmethod
    def of(cls, table: pa.Table) -> "Sample":
        times, keys = seconds(table), sighting_keys(table["id"].to_pylist())
        groups = {
            name: rows[np.lexsort((keys[rows], times[rows]))]
            for name, rows in rows_by_camera(table).items()
            if len(rows) >= _FEWEST_SIGHTINGS
        }
        order = np.concatenate([np.empty(0, np.intp), *groups.values()])
        present = {name for name in table.column_names if table[name].null_count < len(table)}
        objects, vectors = np.full(len(order), -1), np.empty((len(order), 0), np.float32)
        identities = []
        if "identity" in present:
            coded = table["identity"].take(order).combine_chunks().dictionary_encode()
            objects = coded.indices.fill_null(-1).to_numpy().astype(np.intp)
            identities = coded.dictionary.to_pylist()
        if "embedding" in present:
            vectors = embeddings(table)[order]
            vectors = unit(vectors / np.abs(vectors).max(axis=1, keepdims=True))
        tuned_on = table[FAMILIAR].to_numpy() if FAMILIAR in present else np.zeros(len(table), bool)
        return cls(
            names=tuple(groups),
            cameras=np.repeat(np.arange(len(groups)), [len(rows) for rows in groups.values()]),
            times=times[order],
            vectors=vectors,
            tracks=table["track"].take(order).to_pylist() if "track" in present else None,
            objects=objects,
            identities=identities,
            rows=order,
            familiar=tuned_on[order],
        )

    def __len__(self) -> int:
        return len(self.times)

    def where(self, kept: NDArray[np.bool_]) -> "Sample":
        """Return some of the rows. The cameras keep their numbers."""
        return replace(
            self,
            cameras=self.cameras[kept],
            times=self.times[kept],
            vectors=self.vectors[kept],
            tracks=self.tracks and list(compress(self.tracks, kept)),
            objects=self.objects[kept],
            rows=self.rows[kept],
            familiar=self.familiar[kept],
        )

    @cached_property
    def slices(self) -> list[slice]:
        """Each camera's rows."""
        starts = self.cameras.searchsorted(np.arange(len(self.names) + 1)).tolist()
        return list(map(slice, starts, starts[1:]))

    def visits(self, looks: np.ndarray, threshold: float) -> NDArray[np.intp]:
        """Return a visit number for each row, as the cameras would group them."""
        tracks = track_codes(self.tracks, len(self))
        links = [link(self.times[r], tracks[r], looks[r], threshold) for r in self.slices]
        firsts = np.empty(len(self), np.int32)
        resolve(firsts, np.concatenate(links))
        return np.unique(firsts, return_inverse=True)[1]

    def looks(self, appearance: Appearance) -> NDArray[np.float32]:
        parts = [appearance.at(c).looks(self.vectors[rows]) for c, rows in enumerate(self.slices)]
        return np.concatenate(parts)

    def routes(self, visits: np.ndarray, objects: np.ndarray, rng: np.random.Generator) -> Routes:
        """Return each object's visits, each stood for by one of its sightings at random."""
        shuffled = rng.permutation(len(self))
        rows = shuffled[np.unique(visits[shuffled], return_index=True)[1]]
        return Routes.of(objects[rows], self.cameras[rows], self.times[rows])
