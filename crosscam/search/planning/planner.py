"""The cloud's thinking before a round: what to ask of which cameras."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from crosscam.arrays import unit
from crosscam.errors import InputError, NotFoundError, UnavailableError
from crosscam.search.messages import ALWAYS, Anchor, Ask, Count, Describe, Span
from crosscam.search.planning import chances, trail, waves
from crosscam.search.planning.shares import log_shares
from crosscam.search.probe import Probe
from crosscam.search.protocol import Exchange, Request
from crosscam.search.state import SearchState
from crosscam.sightings import Ref, keys_by_camera
from crosscam.site_model import SiteModel

#: A visit that a filter cuts through is still judged whole, up to this long.
_VISIT_S = 60.0


def _among(names: Sequence[str], allowed: Sequence[str] | None) -> Sequence[str]:
    return names if allowed is None else sorted(set(names).intersection(allowed))


class Planner:
    """Keeps a search's anchors current, and writes its requests for bids."""

    def __init__(
        self,
        state: SearchState,
        names: Sequence[str],
        model: SiteModel | None,
        exchange: Callable[[Request[Any]], Exchange[Any]],
    ) -> None:
        self._state, self._query, self._exchange = state, state.query, exchange
        strategy, query = state.query.strategy, state.query
        #: The cameras that may be asked, and those of them that may upload.
        self._names = _among(sorted(names), query.evidence)
        self.cameras = _among(self._names, query.cameras)
        self._model = model
        #: The model, if it is to turn embeddings into looks and scores into log-odds.
        self.scorer = model if strategy.calibrated and not query.by_colour else None
        self.follows_trail = self.scorer is not None and strategy.follows_trail
        self.expected: Span | None = None
        if strategy.calibrated and query.target_time is not None:
            tolerance = query.tolerance_s
            self.expected = (query.target_time - tolerance, query.target_time + tolerance)

    def prepare(self) -> None:
        """Fetch what the next request needs: the query's visit, sizes, and confirmed visits."""
        state, version = self._state, self._model.version if self._model else None
        if state.version != version:
            state.restart()
            state.version = version
        if state.origin is None and not self._query.by_colour:
            state.origin = self._origin()
            unplaced = state.origin.time is None or not (self._model and self._model.movement)
            if self._query.strategy.splits_by_movement or (self.scorer and unplaced):
                replies = self._exchange(Count(tuple(self._names))).replies
                state.sizes = {name: size for reply in replies for name, size in reply.items()}
        if self.follows_trail and state.confirmed:
            self._anchor_confirmed()

    def _describe(self, refs: Sequence[Ref]) -> Exchange[list[Anchor]]:
        keys = keys_by_camera(refs)
        version = self.scorer.version if self.scorer else None
        return self._exchange(Describe(tuple(keys), version, keys))

    def _origin(self) -> Anchor:
        query, model = self._query, self.scorer
        if query.source:
            return self._stored(query.source)
        vector = np.asarray(query.embedding)
        vector = unit(vector / np.abs(vector).max())
        if self._model and len(vector) != self._model.dimension:
            raise InputError(
                f"the query has {len(vector)} numbers, but the site's embeddings have "
                f"{self._model.dimension}; embed it with the site's backbone"
            )
        vector = model.appearance_at(query.camera).looks(vector) if model else vector
        photo = Anchor(camera=query.camera, time=query.time, vector=vector.astype(np.float16))
        if model and query.time is not None and query.camera and query.camera in self._names:
            for reply in self._exchange(
                Describe((query.camera,), model.version, {}, photo)
            ).replies:
                return reply[0] if reply else photo
        return photo

    def _stored(self, ref: Ref) -> Anchor:
        """Return a stored sighting's visit; or, if its camera has failed since, itself alone."""
        state = self._state
        described = self._describe([ref]) if ref.camera in self._names else Exchange([])
        for anchor in (anchor for reply in described.replies for anchor in reply):
            alone = {"vector": anchor.embedding, "embedding": None, "size": 1, "arrival": None}
            state.source = anchor.model_copy(update=alone)
            return anchor.model_copy(update={"embedding": None})
        if source := state.source:
            return self._with_look(source)
        if described.missing:
            raise UnavailableError(f"camera {ref.camera!r} did not answer")
        raise NotFoundError("no such sighting")

    def _with_look(self, anchor: Anchor) -> Anchor:
        """Return an anchor that holds an embedding as one that holds its look."""
        model, vector = self.scorer, anchor.vector
        look = model.appearance_at(anchor.camera).looks(vector) if model else vector
        return anchor.model_copy(update={"vector": look.astype(np.float16)})

    def _anchor_confirmed(self) -> None:
        state = self._state
        known = state.followed()
        wanted = {
            Ref(camera, mark.key): visit
            for (camera, visit), mark in trail.verdicts(state).items()
            if mark.evidence > 0 and (camera, visit) not in known
            if camera and camera in self._names
        }
        if wanted:
            replies = self._describe(list(wanted)).replies
            found = {(anchor.camera, anchor.key): anchor for reply in replies for anchor in reply}
            kept = {(anchor.camera, anchor.visit): anchor for anchor in state.kept}
            for ref, visit in wanted.items():
                spare = kept.get((ref.camera, visit))
                if anchor := found.get(ref) or (self._with_look(spare) if spare else None):
                    anchor.visit, anchor.embedding = visit, None
                    state.trail.append(anchor)

    def adopt(self, leads: Sequence[Anchor]) -> bool:
        """Add the best new leads to the trail, and return whether there were any."""
        state = self._state
        known, best = state.followed(), trail.best_leads(leads, begun=bool(state.trail))
        new = [lead for lead in best if (lead.camera, lead.visit) not in known]
        state.trail += [lead.model_copy(update={"direct": not state.trail}) for lead in new]
        return bool(new)

    def probe(self) -> Probe:
        """Return what the cameras are to compare their sightings with."""
        state, origin = self._state, self._state.origin
        if self._query.by_colour:
            return Probe(np.empty(0, np.float16), colours=self._query.colours)
        if origin is None:
            raise RuntimeError("the search has not been prepared")
        if self.scorer:
            followed = trail.weigh_trail(state.trail, trail.verdicts(state))
            return trail.probe(self.scorer, origin, followed, sum(state.sizes.values()))
        waypoints = trail.waypoints(self._model, [(origin, 1.0)]) if self._model else []
        return Probe(origin.vector, waypoints=waypoints, target_time=self._query.target_time)

    def outlook(self, ending: chances.Ending) -> chances.Outlook | None:
        """Return what the search knows at the end of a round, if it has a model to judge by."""
        if self.scorer and self._state.origin:
            return chances.outlook(self.scorer, self._state, self._state.origin, ending)
        return None

    def ask(self, depth: int, scouting: bool) -> Ask:
        """Return the request for the best `depth` offers of the present wave."""
        state, query, probe = self._state, self._query, self.probe()
        if self.scorer and query.strategy.asks_in_waves:
            wave = waves.plan(
                self.scorer, probe, self._names, state.wave, query.budget, self.expected
            )
        else:
            wave = waves.everything(self._names)
        cameras = wave.cameras if scouting else _among(wave.cameras, query.cameras)
        return Ask(
            cameras=tuple(cameras),
            search=state.token,
            age_s=time.time() - state.began,
            version=state.version,
            strategy=query.strategy,
            probe=probe,
            span=self._span(scouting),
            shown=query.span,
            witnesses=frozenset(cameras).difference(query.cameras or cameras),
            reach=wave.reach,
            focus=wave.focus,
            small=waves.small_gallery(len(self._names), query.budget),
            depth=depth,
            leads=trail.LEADS if scouting else 0,
            uploaded=state.sent_keys(),
            marks=trail.marks(state) if query.strategy.calibrated else {},
            expected=self.expected,
            shares=self._shares(probe),
        )

    def _span(self, scouting: bool) -> Span:
        """Return the times to score: those to show, and those that hold evidence for them."""
        if scouting and self._state.wave == 0:
            return ALWAYS
        margin_s = _VISIT_S if self.scorer else 0
        if scouting and self._model and self._model.movement:
            margin_s += self._model.movement.trip_s
        start, end = self._query.span
        return start - margin_s, end + margin_s

    def _shares(self, probe: Probe) -> dict[str, float]:
        camera = self._state.origin and self._state.origin.camera
        strategy, target_time = self._query.strategy, self._query.target_time
        if not strategy.splits_beforehand:
            return {}
        if not (strategy.splits_by_movement and self._model and camera and self.cameras):
            return dict.fromkeys(self.cameras, 0.0)
        delays = None
        if target_time is not None and probe.waypoints:
            delays = np.array([target_time - probe.waypoints[0].time])
        sizes = {name: self._state.sizes.get(name, 0) for name in self.cameras}
        shares = log_shares(self._model, strategy, camera, delays, sizes)
        return dict(zip(self.cameras, shares[0].tolist(), strict=True))
