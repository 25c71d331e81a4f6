"""A simulated site's sightings, as tables."""

from collections.abc import Iterator
from dataclasses import astuple
from enum import StrEnum
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from crosscam.records.schema import embedding_column, time_column
from crosscam.simulation import hazards
from crosscam.simulation.crops import Look, Scene, dress
from crosscam.simulation.features import Features
from crosscam.simulation.scenario import Hazard, Scenario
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
        walked = partial(walk, self.streets, firmness=scenario.heading)
        train = walked(scenario.train_sightings, earlier, start, self._rng("train"))
        test = walked(rows, start, start + span, self._rng("test"))
        self.traffic = hazards.join(test, train)
        self._split = np.repeat([GALLERY, TRAIN], [len(test.time), len(train.time)])
        self._split[self._choose_queries(test)] = QUERY
        self._known = np.ones(len(self._split), bool)
        self._add_hazards(earlier, start + span)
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
                "identity": pa.array(walker, mask=~self._known[rows]).cast(pa.string()),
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

    def scene(self, camera: int) -> Scene:
        """Return a camera's view, with the colours and the light that its crops have."""
        return Scene(self._rng("camera", camera))

    def _add_hazards(self, start: float, end: float) -> None:
        scenario, count = self.scenario, int(hazards.SHARE * len(self._split))
        for hazard in sorted(scenario.hazards - {Hazard.UNEVEN}):
            more = hazards.extra(hazard, self.streets, count, start, end, self._rng(hazard))
            self.traffic = hazards.join(self.traffic, more)
            self._split = np.r_[self._split, np.where(more.time < scenario.start, TRAIN, GALLERY)]
            self._known = np.r_[self._known, np.full(len(more.time), hazard is Hazard.STAFF)]
        if Hazard.UNEVEN in scenario.hazards:
            rng = self._rng(Hazard.UNEVEN)
            kept = hazards.seen_by_uneven_cameras(self.traffic, scenario.cameras, rng)
            kept |= self._split == QUERY
            self.traffic = Traffic(*(column[kept] for column in astuple(self.traffic)))
            self._split, self._known = self._split[kept], self._known[kept]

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
