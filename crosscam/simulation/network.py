"""A simulated site's sightings, as tables."""

from collections.abc import Iterator
from enum import StrEnum
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.records.schema import embedding_column, time_column
from crosscam.simulation.crops import Look, Scene, dress
from crosscam.simulation.features import Features
from crosscam.simulation.scenario import Scenario
from crosscam.simulation.streets import lay_streets
from crosscam.simulation.walkers import Traffic, walk

SPLITS = ("train", "query", "gallery")
TRAIN, QUERY, GALLERY = range(3)
POOL = 256


class Content(StrEnum):
    """What each simulated sighting carries."""

    CROPS = "crops"  # a drawing of the walker, for a real backbone to embed
    EMBEDDINGS = "embeddings"
    POOLED = "pooled"  # an embedding, and an unrelated crop that only has the right size


class Simulation:
    """The sightings of one scenario. `streets` has the cameras' names and positions."""

    def __init__(self, scenario: Scenario):
        self.scenario = scenario
        self.streets = lay_streets(scenario.cameras, self._rng("streets"))
        start, span = scenario.start, scenario.hours * 3600
        rows = scenario.sightings + scenario.queries
        earlier = start - span * scenario.train_sightings / rows
        train = walk(self.streets, scenario.train_sightings, earlier, start, self._rng("train"))
        test = walk(self.streets, rows, start, start + span, self._rng("test"))
        self.traffic = Traffic(
            np.concatenate([test.walker, train.walker + test.walker.max() + 1]),
            np.concatenate([test.visit, train.visit + test.visit.max() + 1]),
            np.concatenate([test.camera, train.camera]),
            np.concatenate([test.time, train.time]),
        )
        self._split = np.repeat([GALLERY, TRAIN], [len(test.time), len(train.time)])
        self._split[self._choose_queries(test)] = QUERY
        self._looks: dict[int, Look] = {}

    def table(self, content: Content = Content.EMBEDDINGS) -> pa.Table:
        """Return every sighting, with `identity` and `split`, by camera and then by time."""
        return pa.concat_tables(self.camera_tables(content))

    def camera_tables(self, content: Content = Content.EMBEDDINGS) -> Iterator[pa.Table]:
        """Yield the rows of `table` one camera at a time, so that memory stays small."""
        traffic = self.traffic
        order = np.lexsort((traffic.time, traffic.camera))
        ends = np.cumsum(np.bincount(traffic.camera, minlength=self.scenario.cameras))
        for camera, rows in enumerate(np.split(order, ends[:-1])):
            name, walker = self.streets.names[camera], traffic.walker[rows]
            columns = {
                "id": pa.array([f"{name}-{n:06d}" for n in range(len(rows))], pa.string()),
                "camera": pa.repeat(name, len(rows)),
                "time": time_column(traffic.time[rows]),
                "identity": pa.array(walker).cast(pa.string()),
                "split": pa.array(SPLITS).take(self._split[rows]),
            }
            rng = self._rng("camera", camera)
            if content == Content.CROPS:
                columns["image"] = self._photograph(walker, traffic.visit[rows], rng)
            else:
                vectors = self._features.embed(walker, traffic.visit[rows], rng)
                columns["embedding"] = embedding_column(vectors)
            if content == Content.POOLED:
                columns["image"] = self._pool.take(walker % POOL)
            yield pa.table(columns)

    def _rng(self, purpose: str, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.scenario.seed, number, *purpose.encode()])

    def _choose_queries(self, traffic: Traffic) -> NDArray[np.int64]:
        """Return one row each of randomly chosen walkers whom two cameras or more saw."""
        rng = self._rng("queries")
        _, first, counts = np.unique(traffic.walker, return_index=True, return_counts=True)
        lowest = np.minimum.reduceat(traffic.camera, first)
        eligible = np.flatnonzero(np.maximum.reduceat(traffic.camera, first) > lowest)
        chosen = rng.permutation(eligible)[: self.scenario.queries]
        return first[chosen] + rng.integers(counts[chosen])

    @cached_property
    def _features(self) -> Features:
        walkers, scenario = int(self.traffic.walker.max()) + 1, self.scenario
        return Features(walkers, scenario.dimension, scenario.noise, self._rng("features"))

    @cached_property
    def _pool(self) -> pa.Array:
        return self._photograph(np.arange(POOL), np.arange(POOL), self._rng("pool"))

    def _photograph(
        self, walkers: NDArray[np.int64], visits: NDArray[np.int64], rng: np.random.Generator
    ) -> pa.Array:
        scene, images = Scene(rng), []
        from_behind = {visit: rng.random() < 0.5 for visit in np.unique(visits).tolist()}
        for walker, visit in zip(walkers.tolist(), visits.tolist(), strict=True):
            if walker not in self._looks:
                self._looks[walker] = dress(self._rng("look", walker))
            images.append(scene.photograph(self._looks[walker], from_behind[visit]))
        return pa.array(images, pa.binary())
