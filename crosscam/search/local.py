"""Cameras in this process, for evaluation, replay and tests."""

import pickle
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.colours import sampling
from crosscam.colours.colour_map import ColourMap
from crosscam.colours.description import Subject
from crosscam.gallery.index import GalleryIndex
from crosscam.records.schema import embeddings, rows_by_camera, seconds
from crosscam.search.loop import Search
from crosscam.search.protocol import Exchange, Gallery, Reply, Request
from crosscam.search.query import Query
from crosscam.search.scoring.bidder import Bidder
from crosscam.sightings import Crop, sighting_keys
from crosscam.site_model import SiteModel

_CROP_COLUMNS = ("camera", "id", "image", "track", "source", "offset_s", "box")


class TableGallery:
    """One camera's rows of a sightings table, as a gallery."""

    def __init__(self, table: pa.Table) -> None:
        self._keys, self._times = sighting_keys(table["id"].to_pylist()), seconds(table)
        self._crops = table.select([name for name in _CROP_COLUMNS if name in table.column_names])
        tracks = table["track"].to_pylist() if "track" in table.column_names else None
        self.index = GalleryIndex()
        self.index.add(self._keys, self._times, embeddings(table), tracks)

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        return np.argsort(self._keys)

    def fetch(self, keys: NDArray[np.int64]) -> list[Crop]:
        places = self._keys.searchsorted(keys, sorter=self._order)
        rows = self._order[places[places < len(self._keys)]]
        rows = rows[np.isin(self._keys[rows], keys)]
        return [
            Crop(**{**row, "box": row.get("box") and tuple(row["box"])}, time=time)
            for row, time in zip(
                self._crops.take(rows).to_pylist(), self._times[rows].tolist(), strict=True
            )
        ]


class LocalCameras:
    """The `Cameras` protocol without a network. All share one host unless told otherwise."""

    def __init__(
        self,
        galleries: Mapping[str, Gallery],
        model: SiteModel | None = None,
        cameras_per_host: int | None = None,
        count_bytes: bool = False,
    ) -> None:
        self.galleries, self._names, self._count_bytes = galleries, list(galleries), count_bytes
        size = cameras_per_host or max(len(galleries), 1)
        groups = [self._names[start : start + size] for start in range(0, len(galleries), size)]
        self._bidders = [Bidder({name: galleries[name] for name in group}) for group in groups]
        self._host = {name: place // size for place, name in enumerate(self._names)}
        self._colour_maps: dict[Subject, ColourMap] = {}
        self.set_model(model)

    @classmethod
    def from_table(
        cls,
        table: pa.Table,
        model: SiteModel | None = None,
        cameras_per_host: int | None = None,
        count_bytes: bool = False,
    ) -> "LocalCameras":
        """Give each camera in a table with embeddings its rows."""
        groups = rows_by_camera(table)
        galleries = {name: TableGallery(table.take(rows)) for name, rows in groups.items()}
        return cls(galleries, model, cameras_per_host, count_bytes)

    def search(self, query: Query) -> Search:
        """Begin a search with the present model. Its `next_round` gives each round's uploads."""
        if query.description and not query.colours:
            colours = self.colour_map(query.description.subject).query(query.description)
            query = query.model_copy(update={"colours": colours})
        return Search.start(query, self, self._model)

    def colour_map(self, subject: Subject) -> ColourMap:
        """Return what the galleries' crops teach of colour. It is learned once."""
        if subject not in self._colour_maps:
            held = {name: (each.index, each.fetch) for name, each in self.galleries.items()}
            wanted = sampling.quotas({name: sampling.survey(*held[name]) for name in held})
            lessons = [sampling.lesson(*held[name], subject, wanted[name]) for name in wanted]
            sightings = sum(len(index) for index, _ in held.values())
            self._colour_maps[subject] = ColourMap.learn(subject, lessons, sightings)
        return self._colour_maps[subject]

    def set_model(self, model: SiteModel | None) -> None:
        self._model = model
        for bidder in self._bidders:
            bidder.set_model(model)

    def names(self) -> Sequence[str]:
        return self._names

    def exchange(self, request: Request[Reply]) -> Exchange[Reply]:
        by_host: dict[int, list[str]] = {}
        for name in request.cameras:
            by_host.setdefault(self._host[name], []).append(name)
        parts = {host: request.only(names) for host, names in by_host.items()}
        replies = [self._bidders[host].answer(part) for host, part in parts.items()]
        if not self._count_bytes:
            return Exchange(replies)
        down, up = (
            sum(len(pickle.dumps(m, 5)) for m in side) for side in (parts.values(), replies)
        )
        return Exchange(replies, bytes_down=down, bytes_up=up)
