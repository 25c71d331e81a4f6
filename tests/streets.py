"""A small simulated network with a fitted model, for the tests of searching and fitting."""

from dataclasses import dataclass, replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crosscam.fitting.fit import fit
from crosscam.records.schema import embeddings, seconds, time_column
from crosscam.search.local import LocalCameras
from crosscam.search.loop import Search
from crosscam.search.planning import waves
from crosscam.search.query import Query
from crosscam.sightings import Ref
from crosscam.simulation.network import SPLITS, Content, Simulation
from crosscam.simulation.scenario import Scenario

_SCORES_A_CROP = waves.SCORES_A_CROP


@dataclass(frozen=True)
class Streets:
    train: pa.Table
    queries: pa.Table
    gallery: pa.Table

    def query(self, row, **settings):
        """Query number `row`, as a photo with its camera and time."""
        one = self.queries.slice(row, 1)
        placed = {"camera": one["camera"][0].as_py(), "time": seconds(one)[0]}
        return Query(**{"embedding": embeddings(one)[0], **placed, **settings})

    def walker(self, row):
        """The gallery's sightings of that query's walker, as a table."""
        return self.gallery.filter(pc.field("identity") == self.queries["identity"][row])

    def matches(self, row):
        """The gallery's sightings of that query's walker on other cameras."""
        elsewhere = pc.field("camera") != self.queries["camera"][row]
        return refs(self.walker(row).filter(elsewhere))

    def first_round_recall(self, model, cameras=None, **settings):
        cameras = cameras or LocalCameras.from_table(self.gallery, model)
        found = total = 0
        for row in range(len(self.queries)):
            search = Search.start(self.query(row, budget=40, **settings), cameras, model)
            found += len(self.matches(row).intersection(granted(search.advance(1))))
            total += len(self.matches(row))
        return found / total

    def with_clock_fault(self, camera, offset_s, since=-np.inf):
        def shifted(table):
            times = seconds(table)
            wrong = pc.equal(table["camera"], camera).to_numpy() & (times >= since)
            place = table.column_names.index("time")
            return table.set_column(place, "time", time_column(times + wrong * offset_s))

        return replace(self, **{name: shifted(table) for name, table in vars(self).items()})


def refs(table):
    return set(map(Ref.of, table["camera"].to_pylist(), table["id"].to_pylist()))


def granted(grants):
    return [Ref(grants.names[c], int(k)) for c, k in zip(grants.cameras, grants.keys, strict=True)]


def uploaded(round_):
    return [Ref.of(match.crop.camera, match.crop.id) for match in round_.matches]


@cache
def streets(cameras=24):
    scenario = Scenario(
        cameras=cameras,
        sightings=200 * cameras,
        hours=6,
        train_sightings=400 * cameras,
        queries=30,
        seed=7,
        dimension=128,
        noise=0.9,
    )
    table = Simulation(scenario).table(Content.EMBEDDINGS)
    return Streets(*(table.filter(pc.field("split") == split) for split in SPLITS))


def ranker(table, without=("dacm", "sharpening"), **settings):
    """A model that only ranks, fitted quickly."""
    return fit(table, without=without, probabilities=False, **settings)


@cache
def fitted():
    """The same model whichever test asks first, though some have turned the small scans off."""
    with patch.object(waves, "SCORES_A_CROP", _SCORES_A_CROP):
        return fit(streets().train)
