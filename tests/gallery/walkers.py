"""Sightings that form visits, site models made by hand, and what a search makes of them."""

from functools import cache

import numpy as np
import pyarrow as pa

from crosscam.arrays import quantise
from crosscam.fitting.ranking import FIRST_WEIGHTS
from crosscam.gallery.appearance import Appearance
from crosscam.gallery.durable import DurableGallery
from crosscam.records.digests import row_digests
from crosscam.records.schema import embedding_column, embeddings, time_column
from crosscam.search.local import TableGallery
from crosscam.search.loop import Search
from crosscam.search.protocol import Exchange
from crosscam.search.query import Query
from crosscam.search.scoring.bidder import Bidder
from crosscam.site_model import STAGES, SiteModel
from tests.camera.rows import DIMENSION, START, on_disk

COUNT = 600


@cache
def walkers():
    """They pass in threes, some at the same moment, and every fifth has a track."""
    rng, walker = np.random.default_rng(0), np.arange(COUNT) // 3
    vectors = rng.normal(size=(COUNT, DIMENSION))[walker] + 0.3 * rng.normal(
        size=(COUNT, DIMENSION)
    )
    columns = {
        "id": [f"s{number}" for number in range(COUNT)],
        "camera": ["gate"] * COUNT,
        "time": time_column(START + np.round(walker * 2 + rng.uniform(0, 12, COUNT))),
        "embedding": embedding_column(vectors),
        "track": [None if number % 5 else f"t{number // 10}" for number in walker],
    }
    return pa.table(columns)


def some(numbers):
    return walkers().take(np.array(list(numbers), np.int64))


@cache
def model(seed):
    rng = np.random.default_rng(seed)
    appearance = Appearance(
        means=0.05 * rng.normal(size=(2, DIMENSION)),
        projection=np.diag(rng.uniform(0.5, 1.5, DIMENSION)),
        variances=np.full(DIMENSION, 1 / DIMENSION),
        visit_threshold=rng.uniform(0.6, 0.9),
        visit_cosine=0.9,
    )
    weights = dict.fromkeys(STAGES, FIRST_WEIGHTS + 0.1)
    about = {"cameras": ("gate",), "sightings": COUNT, "labelled": False, "movement": None}
    return SiteModel(**about, appearance=appearance, weights=weights)


class Host:
    """One gallery, as the cameras of a search."""

    def __init__(self, gallery, model=None):
        self.gallery, self.bidder = gallery, Bidder({"gate": gallery})
        self.bidder.set_model(model)

    @classmethod
    def opened(cls, folder, model=None, fingerprint="test@1"):
        return cls(DurableGallery("gate", folder / "gallery.sqlite", fingerprint, DIMENSION), model)

    def close(self):
        self.gallery.close()

    def add(self, numbers):
        return self.gallery.add(some(numbers), row_digests(some(numbers)))[0]

    def erase(self, numbers):
        return self.gallery.erase_ids([f"s{number}" for number in numbers], dry_run=False)

    def names(self):
        return ["gate"]

    def exchange(self, request):
        return Exchange([self.bidder.answer(request)])

    def bids(self, model):
        """Return the key and the score of every sighting, in the order of their uploads."""
        query = Query(embedding=embeddings(some([301]))[0], budget=COUNT)
        grants = Search.start(query, self, model).advance()
        return grants.keys.tolist(), grants.scores.tolist()


def assert_as_if_built_at_once(host, numbers, model):
    if not numbers:
        assert host.bids(model) == ([], [])
        return
    fresh = Host(TableGallery(some(sorted(numbers))), model)
    (keys, scores), (fresh_keys, fresh_scores) = host.bids(model), fresh.bids(model)
    assert keys == fresh_keys
    assert np.allclose(scores, fresh_scores, rtol=0, atol=1e-5)


def vectors_on_disk(folder, numbers):
    """Return how many of these sightings' int8 vectors are in any file."""
    return len(on_disk(folder, [row.tobytes() for row in quantise(embeddings(some(numbers)))]))
