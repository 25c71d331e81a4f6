"""The cameras' side of a search: one host answering the round loop for its galleries."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import Any

import numpy as np

from crosscam.arrays import unit
from crosscam.errors import InputError
from crosscam.gallery.appearance import CameraAppearance
from crosscam.gallery.readers import Reader
from crosscam.search.messages import ALWAYS, Anchor, Ask, Bids, Count, Describe, Upload
from crosscam.search.protocol import Gallery, Reply, Request, StaleModelError
from crosscam.search.scoring import odds, paper
from crosscam.search.scoring.batch import Batch
from crosscam.search.scoring.cache import CameraScores, ScoreCache, View
from crosscam.search.scoring.colours import colour_scores
from crosscam.search.scoring.offers import Ranking, describe, describe_photo
from crosscam.site_model import SiteModel


class _ByCamera(dict[str, tuple[int, CameraAppearance | None]]):
    """Each camera's number and appearance in one site model, or in none."""

    def __init__(self, model: SiteModel | None) -> None:
        self.model = model

    def __missing__(self, name: str) -> tuple[int, CameraAppearance | None]:
        model = self.model
        return self.setdefault(
            name, (model.number(name), model.appearance_at(name)) if model else (0, None)
        )


class Bidder:
    """Answers requests for the galleries in a mapping, which may change. Safe from threads."""

    def __init__(self, galleries: Mapping[str, Gallery]) -> None:
        self._galleries = galleries
        #: The model in use, and then the one that is prepared, if any.
        self._models = [_ByCamera(None)]
        self._switching = threading.Lock()
        self._cache = ScoreCache()

    @property
    def model(self) -> SiteModel | None:
        return self._models[0].model

    def prepare_model(self, model: SiteModel | None) -> None:
        """Be able to answer with a site model as well as with the one in use.

        It takes a few microseconds for each sighting, during which requests are answered.
        """
        with self._switching:
            self._prepare(model)

    def set_model(self, model: SiteModel | None) -> None:
        """Answer with this site model alone. It is prepared first, unless it has been."""
        with self._switching:
            self._prepare(model)
            self._models = self._models[1:]
            self._group(list(self._galleries), self._models)

    def answer(self, request: Request[Reply]) -> Reply:
        """Return one reply for those of the request's cameras that are here."""
        names = sorted([name for name in request.cameras if name in self._galleries])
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

    def _prepare(self, model: SiteModel | None) -> None:
        current, *prepared = self._models
        if prepared and _version(prepared[0].model) == _version(model):
            return
        for name, gallery in dict(self._galleries).items():
            if model and gallery.index.dimension not in (0, model.dimension):
                raise InputError(
                    f"the site model is for embeddings of {model.dimension} numbers, but camera "
                    f"{name!r} holds embeddings of {gallery.index.dimension}; run `crosscam fit` "
                    "on this site's sightings"
                )
        self._models, models = [current], [current, _ByCamera(model)]
        self._group(list(self._galleries), models)
        self._models = models

    def _group(self, names: Iterable[str], models: Sequence[_ByCamera]) -> None:
        for name in names:
            if gallery := self._galleries.get(name):
                gallery.index.group_for([each[name][1] for each in models])

    @contextmanager
    def reading(
        self, names: Sequence[str], version: str | None
    ) -> Iterator[tuple[SiteModel | None, dict[str, View]]]:
        """Yield the site model of a version, and snapshots of galleries that are grouped for it."""
        while True:
            models = self._models
            matching = (each for each in models if _version(each.model) == version)
            by_camera = next(matching, None) if version else models[0]
            if by_camera is None:
                raise StaleModelError("the cameras are changing to another site model; try again")
            with Reader() as reader:
                cameras = {}
                for name in names:
                    number, appearance = by_camera[name]
                    if snapshot := self._galleries[name].index.snapshot(reader, appearance):
                        cameras[name] = number, snapshot
                if len(cameras) == len(names):
                    yield by_camera.model if version else None, cameras
                    return
            # A gallery has just been opened, or that model has just been dropped.
            with self._switching:
                self._group(names, self._models)

    def _bid(self, ask: Ask, names: Sequence[str]) -> Bids:
        with self.reading(names, ask.version) as (model, cameras):

            def score(batch: Batch) -> np.ndarray:
                if ask.probe.colours:
                    return colour_scores(ask.probe.colours, batch)
                if not (model and ask.probe.stage):
                    return paper.scores(model, ask.strategy, ask.probe, batch)
                return odds.log_odds(model, ask.probe.stage, ask.probe, batch)

            scores, scored, complete = self._cache.scores(ask.search).update(ask, cameras, score)
            ranking = Ranking(ask, cameras, scores)
            offers, leads = ranking.offers(), ranking.leads()
        bidding = np.bincount(offers["camera"]) > 0
        offers["camera"] = (bidding.cumsum() - 1)[offers["camera"]]
        unmoved = (
            ask.leads
            and ask.reach == ALWAYS
            and not any(map(CameraScores.contends, scores.values()))
        )
        bidders = list(compress(ranking.names, bidding))
        return Bids(bidders, offers, leads, scored, complete, names if unmoved else ())

    def _describe(self, request: Describe, names: Sequence[str]) -> list[Anchor]:
        anchors = []
        with self.reading(names, request.version) as (model, cameras):
            for name, (_, gallery) in cameras.items():
                if request.photo:
                    anchors += describe_photo(name, gallery, request.photo)
                for key in request.keys.get(name, ()):
                    for row in np.flatnonzero(gallery.keys == key).tolist():
                        anchor = describe(name, gallery, row, pool=model is not None)
                        anchor.embedding = unit(gallery.vectors(row)).astype(np.float16)
                        anchors.append(anchor)
        return anchors


def _version(model: SiteModel | None) -> str | None:
    return model.version if model else None
