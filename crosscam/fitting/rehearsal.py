"""A sample as a site, on which a fit searches for its own objects through the real round loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from crosscam.fitting.objects import Objects
from crosscam.fitting.sample import Sample
from crosscam.gallery.index import GalleryIndex
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.messages import Ask
from crosscam.search.protocol import Exchange, Reply, Request
from crosscam.search.query import Query
from crosscam.sightings import Crop
from crosscam.site_model import SiteModel

_USUAL_CAMERAS = 16
#: No object is drawn more often than one with this many sightings.
_MOST_ROWS = 60
#: An object of two visits is often two false detections, and is drawn this much less.
_SEEN_TWICE = 0.2
#: The share of photos that were taken during a visit that their camera recorded.
_RECORDED = 0.92


class _Gallery:
    def __init__(self) -> None:
        self.index = GalleryIndex()

    def fetch(self, keys: NDArray[np.int64]) -> list[Crop]:
        """Fitting uploads no crops."""
        return []


class _Cameras(LocalCameras):
    #: A site soon outgrows its sample, and the size up to which a gallery is scored whole.
    whole_galleries = True

    def exchange(self, request: Request[Reply]) -> Exchange[Reply]:
        if isinstance(request, Ask) and not self.whole_galleries:
            return super().exchange(cast(Request[Reply], replace(request, small=0)))
        return super().exchange(request)


class Rehearsal:
    """Galleries whose keys are the sample's row numbers.

    `visits` has a number for each row, which is -1 for a fixture's.
    """

    def __init__(
        self, sample: Sample, visits: np.ndarray, objects: Objects, rng: np.random.Generator
    ) -> None:
        self.sample, self.visits, self._guess, self.rng = sample, visits, objects, rng
        #: The likeliest object of each row, or -1.
        self.objects = np.where(visits < 0, -1, objects.numbers[visits])
        self.galleries = [_Gallery() for _ in sample.names]
        self.cameras = _Cameras(dict(zip(sample.names, self.galleries, strict=True)))
        self._model: SiteModel | None = None
        self._add(np.arange(len(sample)))

    def use(self, model: SiteModel | None) -> None:
        self._model = model
        self.cameras.set_model(model)

    def draw(self, objects: np.ndarray, count: int) -> list[int]:
        """Return rows of some objects at random, as an operator would come across them.

        A site of many cameras, where each search costs more, gets fewer than `count`.
        """
        count = round(count * np.clip(_USUAL_CAMERAS / len(self.galleries), 0.4, 1))
        rows = np.flatnonzero(np.isin(self.objects, objects))
        if not len(rows):
            return []
        own, numbers = self.objects[rows], self._guess.numbers
        chances = np.minimum(_MOST_ROWS / np.bincount(own)[own], 1)
        chances[np.bincount(numbers[numbers >= 0])[own] < 3] *= _SEEN_TWICE
        return self.rng.choice(rows, count, p=chances / chances.sum()).tolist()

    def same(self, row: int) -> list[NDArray[np.intp]]:
        """Return the rows of each of the two sets of visits that `Objects.draw` gives."""
        drawn = self._guess.draw(self.visits[row], self.rng)
        return [np.flatnonzero(np.isin(self.visits, visits)) for visits in drawn]

    def own_rows(self, row: int) -> NDArray[np.intp]:
        """Return what to take out so that a row is a photo: itself, and at times its visit."""
        if self.rng.random() < _RECORDED:
            return np.array([row])
        return np.flatnonzero(self.visits == self.visits[row])

    def start(self, row: int, placed: bool = True, **settings: Any) -> Search:
        """Begin a search with a row as the photo, and any other settings of a `Query`."""
        sample = self.sample
        if placed:
            settings |= {"camera": sample.names[sample.cameras[row]], "time": sample.times[row]}
        query = Query(embedding=sample.vectors[row], **settings)
        return Search.start(query, self.cameras, self._model)

    @contextmanager
    def without(self, rows: np.ndarray) -> Iterator[None]:
        """Take rows out of the galleries for a while."""
        for camera in np.unique(self.sample.cameras[rows]):
            self.galleries[camera].index.remove(rows)
        yield
        self._add(np.sort(rows))

    def _add(self, rows: np.ndarray) -> None:
        sample = self.sample
        for part in np.split(rows, np.flatnonzero(np.diff(sample.cameras[rows])) + 1):
            if len(part):
                tracks = sample.tracks and [sample.tracks[row] for row in part]
                index = self.galleries[sample.cameras[part[0]]].index
                index.add(part, sample.times[part], sample.vectors[part], tracks)
