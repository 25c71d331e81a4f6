"""The one round loop: bids, allocation, uploads."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from crosscam.arrays import probability
from crosscam.errors import InputError, NotFoundError, UnavailableError
from crosscam.search import target_time
from crosscam.search.messages import BID, Ask, Bids, Upload, elsewhere
from crosscam.search.planning.bids import Offers, merge, still_standing
from crosscam.search.planning.chances import LIKELY, LOOKAHEAD, Chances, Ending, Outlook
from crosscam.search.planning.planner import Planner
from crosscam.search.planning.waves import EVERY_CAMERA_WAVE, LAST_WAVE
from crosscam.search.probe import Probe
from crosscam.search.protocol import Cameras, Exchange, Reply, Request
from crosscam.search.query import Query
from crosscam.search.results import Grants, Match, Round
from crosscam.search.state import SearchState
from crosscam.sightings import Crop, Ref
from crosscam.site_model import SiteModel

#: The search widens once no waiting offer has this probability, were the trail the target's.
_PROMISING = 0.5
_EVERYTHING = 1 << 40


class Search:
    """One search. It changes `state`, which is all that must be kept between rounds."""

    def __init__(self, state: SearchState, cameras: Cameras, model: SiteModel | None) -> None:
        self.state, self._cameras, self._budget = state, cameras, state.query.budget
        self._model = model
        self._planner = Planner(state, cameras.names(), model, self._exchange)
        #: The cameras asked for bids in the latest round, and those that did not answer.
        self.asked: set[str] = set()
        self.missing: set[str] = set()
        #: After a round: whether every sighting that passes the filters has been scored, and
        #: what its probabilities rest on.
        self.settled = False
        self.outlook: Outlook | None = None

    @classmethod
    def start(cls, query: Query, cameras: Cameras, model: SiteModel | None) -> "Search":
        """Begin a search of the sightings stored by now."""
        query.check()
        for name in sorted(set(query.cameras or ()).difference(cameras.names())):
            raise NotFoundError(f"no camera is called {name!r}")
        search = cls(SearchState(query=query), cameras, model)
        search._planner.prepare()
        return search

    def answer(
        self,
        confirmed: Iterable[Ref] = (),
        rejected: Iterable[Ref] = (),
        cleared: Iterable[Ref] = (),
    ) -> None:
        """Take the operator's answers, which replace earlier ones on the same sightings."""
        yes, no, state = set(confirmed), set(rejected), self.state
        if yes & no:
            raise InputError("a sighting cannot be both confirmed and rejected")
        if not all(state.sent(ref) for ref in yes | no):
            raise InputError("only sightings that this search has uploaded can be answered")
        changed = yes | no | set(cleared)
        state.confirmed = state.confirmed - changed | yes
        state.rejected = state.rejected - changed | no
        if state.query.description:
            self._look_for(next(iter(state.sources()), None))

    def refresh(self) -> None:
        """Take in the sightings that have arrived since the search began."""
        self.state.restart()
        self.state.began = time.time()

    def probe(self) -> Probe:
        """Return what the next round will compare sightings with."""
        self._prepare()
        return self._planner.probe()

    def next_round(self) -> Round:
        """Run one round, and upload its crops."""
        bids = self._bids(self._budget)
        waiting, uploads = bids.offers, list[tuple[np.void, Crop]]()
        while len(waiting) and len(uploads) < self._budget:
            granted, waiting = np.split(waiting, [self._budget - len(uploads)])
            uploads += self._upload(bids.names, granted)
            if self.missing:
                down = [place for place, name in enumerate(bids.names) if name in self.missing]
                waiting = waiting[~np.isin(waiting["camera"], down)]
        sent = np.array([offer for offer, _ in uploads], BID)
        stated = self._close(bids, sent, waiting, rounds=1)
        chances = stated.sent.tolist() if stated else [None] * len(sent)
        matches = [
            Match(crop, float(offer["score"]), chance, int(offer["visit"]))
            for (offer, crop), chance in zip(uploads, chances, strict=True)
        ]
        return Round(
            number=self.state.cost.rounds,
            matches=[matches[place] for place in self._upload_order(sent)],
            asked=frozenset(self.asked),
            missing=frozenset(self.missing),
            likely_remaining=(stated.likely_left or not self.settled) if stated else None,
            remaining=stated.remaining if stated else None,
            exhausted=self.settled and len(bids.offers) <= self._budget,
        )

    def advance(self, rounds: int | None = None, stop_at: np.ndarray | None = None) -> Grants:
        """Grant `rounds` rounds, or all, as `next_round` would, without fetching the crops.

        With `stop_at`, the keys that an operator would confirm, it returns after the first round
        whose answers could change what follows.
        """
        names, left = sorted(self._cameras.names()), _EVERYTHING if rounds is None else rounds
        granted, numbers = [np.empty(0, BID)], [np.empty(0, np.int64)]
        chances = [np.empty(0, np.float32)]
        steady = not self._planner.scorer
        while left:
            count = left * self._budget if steady else self._budget
            bids = self._bids(count)
            answerable = np.empty(0, np.intp)
            if stop_at is not None and self._planner.scorer:
                offers = bids.offers[:count]
                answerable = np.flatnonzero(np.isin(offers["key"], stop_at) | self._likely(offers))
                if len(answerable):
                    count = (int(answerable[0]) // self._budget + 1) * self._budget
            sent, waiting = np.split(bids.offers, [count])
            if not len(sent):
                break
            taken = -(-len(sent) // self._budget)
            numbers.append(self.state.cost.rounds + 1 + np.arange(len(sent)) // self._budget)
            sent = sent.take(self._upload_order(sent))
            stated = self._close(bids, sent, waiting, taken)
            chances.append(stated.sent if stated else np.full(len(sent), np.nan))
            sent["camera"] = np.searchsorted(names, bids.names)[sent["camera"]]
            granted.append(sent)
            left -= taken
            if len(answerable) or (bids.complete and not len(waiting)):
                break
            steady = bids.complete and not self._reordering(waiting)
        sent = np.concatenate(granted)
        return Grants(
            names=names,
            cameras=sent["camera"],
            keys=sent["key"],
            rounds=np.concatenate(numbers),
            scores=sent["score"],
            probabilities=np.concatenate(chances, dtype=np.float32),
        )

    def _look_for(self, source: Ref | None) -> None:
        self.state.look_for(source)
        self._planner = Planner(self.state, self._cameras.names(), self._model, self._exchange)

    def _prepare(self) -> None:
        """A description gives way to the first confirmed sighting that can be had, if any can."""
        if self.state.query.description:
            for source in self.state.sources():
                self._look_for(source)
                with suppress(NotFoundError, UnavailableError):
                    return self._planner.prepare()
            self._look_for(None)
        return self._planner.prepare()

    def _bids(self, count: int) -> Offers:
        """Collect offers for `count` sightings and a round more, widening as far as that needs."""
        if self.asked:
            self.asked, self.missing = set(), set()
        self._prepare()
        state, planner = self.state, self._planner
        depth = count + max(self._budget, LOOKAHEAD)
        depth = max(depth, target_time.DEPTH) if planner.expected else depth
        scouted: list[Bids] = []
        while True:
            scouting = planner.follows_trail and state.scouted < state.wave
            ask = planner.ask(depth, scouting)
            self.asked.update(ask.cameras)
            replies, scouted = self._collect(ask, scouted), []
            complete = len(ask.cameras) - len(ask.witnesses) == len(planner.cameras) and all(
                reply.complete for reply in replies
            )
            if complete and replies:
                state.wave = LAST_WAVE
            state.scouted = state.wave
            if scouting and planner.adopt([lead for reply in replies for lead in reply.leads]):
                scouted = replies
                continue
            names, offers = merge(replies, depth)
            if complete or self._worth_a_round(offers, count):
                if planner.expected and self._reordering(offers):
                    offers = target_time.closest_first(offers, planner.expected)
                return Offers(names, offers, complete)
            state.wave += 1

    def _collect(self, ask: Ask, earlier: Sequence[Bids]) -> list[Bids]:
        """Ask for bids, but not the hosts whose `earlier` ones a new trail cannot change."""
        kept = still_standing(earlier, ask)
        if spared := {name for each in kept for name in each.unmoved}:
            ask = ask.only([name for name in ask.cameras if name not in spared])
        replies = self._exchange(ask).replies
        self.state.cost.scored += sum(reply.scored for reply in replies)
        return replies + kept

    def _worth_a_round(self, offers: np.ndarray, count: int) -> bool:
        """Whether a wave's offers may have the budget, or the next wave is to be asked at once."""
        state = self.state
        if np.count_nonzero(elsewhere(offers)) < count:
            return False
        cold = state.cost.rounds > 0 and self._best_chance(offers) < _PROMISING
        return not cold or state.wave >= EVERY_CAMERA_WAVE

    def _upload(self, names: Sequence[str], granted: np.ndarray) -> list[tuple[np.void, Crop]]:
        """Fetch granted crops. One that was erased, or whose camera has failed, is left out."""
        refs = [Ref(names[camera], key) for camera, key in granted[["camera", "key"]].tolist()]
        replies = self._exchange(Upload.of(refs)).replies
        crops = {Ref.of(crop.camera, crop.id): crop for reply in replies for crop in reply}
        pairs = zip(granted, refs, strict=True)
        return [(offer, crops[ref]) for offer, ref in pairs if ref in crops]

    def _close(
        self, bids: Offers, sent: np.ndarray, waiting: np.ndarray, rounds: int
    ) -> Chances | None:
        """End rounds: note their uploads, and widen if this wave has nothing promising left."""
        state, model = self.state, self._planner.scorer
        state.record(bids.names, sent, self._likely(sent))
        state.cost.rounds += rounds
        if not bids.complete and self._best_chance(waiting) < _PROMISING:
            state.wave = min(state.wave + 1, LAST_WAVE)
        self.settled = bids.complete and not self.missing
        self.outlook = self._planner.outlook(Ending(bids.names, sent, waiting, self.settled))
        if model and model.calibration and self.outlook:
            return Chances(model.calibration, self.outlook)
        return None

    def _exchange(self, request: Request[Reply]) -> Exchange[Reply]:
        """Ask cameras, but none that has already cost this round a deadline."""
        skipped = self.missing.intersection(request.cameras)
        if skipped:
            request = request.only([name for name in request.cameras if name not in skipped])
        done = self._cameras.exchange(request) if request.cameras else Exchange[Reply]([])
        self.missing |= done.missing
        self.state.cost.bytes_down += done.bytes_down
        self.state.cost.bytes_up += done.bytes_up
        return Exchange(done.replies, done.missing | skipped)

    def _upload_order(self, sent: np.ndarray) -> NDArray[np.intp]:
        """Order by round, and within a round by score where the budget was split beforehand."""
        order = np.arange(len(sent))
        if not self.state.query.strategy.splits_beforehand:
            return order
        scores = np.full(-(-len(sent) // self._budget) * self._budget, -np.inf, np.float32)
        scores[: len(sent)] = sent["score"]
        places = np.argsort(-scores.reshape(-1, self._budget), axis=1, kind="stable")
        return (places + order[:: self._budget, None]).ravel()[: len(sent)]

    def _likely(self, offers: np.ndarray) -> NDArray[np.bool_]:
        if self.state.query.by_colour:
            return np.ones(len(offers), bool)
        return (offers["score"] >= np.log(LIKELY / (1 - LIKELY))) & bool(self._planner.scorer)

    def _best_chance(self, offers: np.ndarray) -> float:
        """Return the highest probability among offers, the query's own visit aside."""
        scores = offers["score"][elsewhere(offers)]
        return float(probability(scores.max(initial=-np.inf)))

    def _reordering(self, offers: np.ndarray) -> bool:
        """Whether the best offers still compete to be the closest to a target time."""
        timed = self._planner.expected and self._planner.scorer
        return bool(timed and len(offers) and offers["priority"].max() > -8)
