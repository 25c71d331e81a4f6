"""The cameras' side of a search: one host answering the round loop for its galleries."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import compress
from typing import Any

import numpy as np

from crosscam.arrays import unit
from crosscam.errors import InputError
from crosscam.gallery.appearance import Lens
from crosscam.gallery.index import GalleryIndex
from crosscam.search import paper, scoring
from crosscam.search.messages import Anchor, Ask, Bids, Count, Describe, Upload
from crosscam.search.offers import Ranking, describe, describe_photo
from crosscam.search.protocol import Gallery, Reply, Request, StaleModelError
from crosscam.search.score_cache import Open, ScoreCache
from crosscam.site_model import SiteModel


class Bidder:
    """Answers requests for the galleries in a mapping, which may change. Safe from threads."""

    def __init__(self, galleries: Mapping[str, Gallery]) -> None:
        self._galleries = galleries
        self._fitted: tuple[SiteModel | None, dict[str, Lens]] = (None, {})
        self._cache = ScoreCache()

    @property
    def model(self) -> SiteModel | None:
        return self._fitted[0]

    def set_model(self, model: SiteModel | None) -> None:
        """Start using a site model. It takes a few microseconds for each sighting."""
        galleries = dict(self._galleries)
        for name, gallery in galleries.items():
            if model and gallery.index.dimension not in (0, model.dimension):
                raise InputError(
                    f"the site model is for embeddings of {model.dimension} numbers, but camera "
                    f"{name!r} holds embeddings of {gallery.index.dimension}; run `crosscam fit` "
                    "on this site's sightings"
                )
        self._fitted = (model, {})
        for name, gallery in galleries.items():
            self._prepare(name, gallery.index)

    def answer(self, request: Request[Reply]) -> Reply:
        """Return one reply for those of the request's cameras that are here."""
        names = sorted(name for name in request.cameras if name in self._galleries)
        reply: Any
        match request:
            case Ask():
                reply = self._bid(request, names)
            case Upload():
                reply = [
                    c for name in names for c in self._galleries[name].fetch(request.keys[name])
                ]
            case Describe():
                reply = self._describe(request, names)
            case Count():
                reply = {name: len(self._galleries[name].index) for name in names}
            case _:
                raise TypeError(f"no camera can answer {type(request).__name__}")
        return reply

    def _prepare(self, name: str, index: GalleryIndex) -> None:
        model, lenses = self._fitted
        if model and name not in lenses:
            lenses.setdefault(name, model.lens(name))
        if index.lens is not lenses.get(name):
            index.set_lens(lenses.get(name))

    @contextmanager
    def _open(
        self, names: Sequence[str], version: str | None
    ) -> Iterator[tuple[SiteModel | None, dict[str, Open]]]:
        """Lock galleries for reading. Names must be sorted, so that threads cannot deadlock."""
        model = self.model
        with ExitStack() as locks:
            cameras = {}
            for name in names:
                index = self._galleries[name].index
                self._prepare(name, index)
                number = model.number(name) if model else 0
                cameras[name] = Open(number, index, locks.enter_context(index.reading()))
            if version and (not model or model.version != version or model is not self.model):
                raise StaleModelError("the cameras are changing to another site model; try again")
            yield model if version else None, cameras

    def _bid(self, ask: Ask, names: Sequence[str]) -> Bids:
        with self._open(names, ask.version) as (model, cameras):

            def score(pieces: Sequence[scoring.Piece]) -> np.ndarray:
                if not (model and ask.probe.stage):
                    return paper.scores(model, ask.strategy, ask.probe, pieces)
                return scoring.log_odds(model, ask.probe.stage, ask.probe, pieces)

            sheets, scored, complete = self._cache.sheets(ask.search).update(ask, cameras, score)
            ranking = Ranking(ask, cameras, sheets)
            offers, leads = ranking.offers(), ranking.leads()
        bidding = np.bincount(offers["camera"]) > 0
        offers["camera"] = (bidding.cumsum() - 1)[offers["camera"]]
        return Bids(list(compress(ranking.names, bidding)), offers, leads, scored, complete)

    def _describe(self, request: Describe, names: Sequence[str]) -> list[Anchor]:
        anchors = []
        with self._open(names, request.version) as (model, cameras):
            for name, camera in cameras.items():
                if request.photo:
                    anchors += describe_photo(name, camera, request.photo)
                for key in request.keys.get(name, ()):
                    for row in np.flatnonzero(camera.columns.keys == key).tolist():
                        anchor = describe(name, camera, row, pool=model is not None)
                        anchor.embedding = unit(camera.columns.vectors[row]).astype(np.float16)
                        anchors.append(anchor)
        return anchors
