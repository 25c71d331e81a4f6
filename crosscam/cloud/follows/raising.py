"""From a follow's offers to its alerts: the budget, the upload, and one transaction."""

import hashlib
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosscam.client.models import Cost
from crosscam.cloud.follows import terms
from crosscam.cloud.follows.webhook import letter_for
from crosscam.cloud.network import Network
from crosscam.cloud.searches.keeping import Change, OpenSearches
from crosscam.cloud.searches.rounds import result_of
from crosscam.cloud.stores.follows import Follow, Raised
from crosscam.cloud.stores.searches import Copy, Saved
from crosscam.cloud.stores.stores import Stores
from crosscam.following.chances import stated
from crosscam.following.messages import Offer
from crosscam.monitoring.events import AlertEvent, FollowEvent
from crosscam.search.messages import BID, Upload
from crosscam.search.protocol import Exchange
from crosscam.search.results import Match
from crosscam.search.state import SearchState
from crosscam.sightings import Crop, Ref

_MINUTE_S = 60.0


class Outcome(NamedTuple):
    """Any other offers must wait, for the budget or for their camera."""

    raised: Sequence[Offer] = ()
    gone: Sequence[Offer] = ()


class Raiser:
    """One thread of a site uses it, so nothing else spends a follow's budget."""

    def __init__(self, stores: Stores, network: Network, searches: OpenSearches) -> None:
        self._stores, self._network, self._searches = stores, network, searches
        self._store = stores.searches.follows

    def raise_alerts(self, search_id: str, offers: Sequence[Offer]) -> Outcome:
        """Raise alerts for the first of some offers, as many as the last minute leaves room for."""
        began = time.time()
        with self._stores.turn():
            if not (running := self._running(search_id)):
                return Outcome()
            saved, follow = running
            room = follow.info.budget - self._store.count(search_id, began - _MINUTE_S, began)
            # A visit that has lost some of its sightings may be offered again.
            again = [offer for offer in offers if self._store.has(_alert_id(search_id, offer))]
        granted = [offer for offer in offers if offer not in again][: max(room, 0)]
        if not granted:
            return Outcome(again)
        state = SearchState.from_bytes(saved.state)
        done = self._network.exchange(Upload.of(r for r in map(_ref, granted) if not state.sent(r)))
        granted = [offer for offer in granted if offer.camera not in done.missing]
        with self._stores.turn():
            self._stores.searches.totals.record([FollowEvent(done.bytes_down, done.bytes_up)])
            if not (granted and (running := self._running(search_id))):
                return Outcome(again)
            raised = self._store_alerts(*running, granted, done, began)
        return Outcome([*again, *raised], [offer for offer in granted if offer not in raised])

    def _running(self, search_id: str) -> tuple[Saved, Follow] | None:
        saved = self._stores.searches.get(search_id)
        follow = terms.settled(self._stores, search_id, saved.info if saved else None)
        return (saved, follow) if saved and follow and not follow.info.ended else None

    def _store_alerts(
        self,
        saved: Saved,
        follow: Follow,
        granted: Sequence[Offer],
        done: Exchange[list[Crop]],
        began: float,
    ) -> list[Offer]:
        """Make results of the crops that came, and alerts of those. Return their offers."""
        search_id, last = saved.info.search_id, saved.info.last_round
        state = SearchState.from_bytes(saved.state)
        crops = {Ref.of(crop.camera, crop.id): crop for reply in done.replies for crop in reply}
        copies: list[Copy] = []
        alerts: dict[str, tuple[Offer, Copy]] = {}
        for offer in granted:
            ref, alert_id = _ref(offer), _alert_id(search_id, offer)
            if alert_id in alerts:
                continue
            if state.sent(ref):  # A round that took in new sightings came first.
                for copy in self._stores.searches.copies(search_id, images=False):
                    if copy.round and copy.id and Ref.of(copy.camera or "", copy.id) == ref:
                        alerts[alert_id] = offer, copy
            elif crop := crops.get(ref):
                match = Match(crop, offer.score, stated(offer.score), offer.visit)
                result = result_of(match, last.round, last.cost.crops + len(copies) + 1)
                result.alert = alert_id
                copies.append(Copy.of(result, crop.arrival or began))
                alerts[alert_id] = offer, copies[-1]
                bid = (0, offer.key, offer.visit, offer.time, offer.score, offer.score)
                state.record([offer.camera], np.array([bid], BID), np.ones(1, bool))
        state.cost.bytes_down += done.bytes_down
        state.cost.bytes_up += done.bytes_up
        last.cost = Cost(
            rounds=last.cost.rounds,
            crops=last.cost.crops + len(copies),
            bytes_up=last.cost.bytes_up + done.bytes_up,
            bytes_down=last.cost.bytes_down + done.bytes_down,
        )
        change, now = Change(saved.revised(state), began, copies), time.time()
        self._searches.admit(change)
        events = [
            AlertEvent(offer.camera, max(now - copy.arrival, 0), uploaded=copy in copies)
            for offer, copy in alerts.values()
        ]
        follow.info.alerts += len(alerts)
        with self._store.transaction():
            self._stores.searches.put(change.saved, copies, events=events)
            self._store.put(follow)
            for alert_id, (offer, copy) in alerts.items():
                number, place = self._store.next_number(), (*_ref(offer), offer.time)
                alert = Raised(number, alert_id, search_id, copy.rank, now, *place)
                self._store.add(alert)
                if self._network.config.follow.webhook:
                    self._store.post(letter_for(alert, follow.info.owner, copy))
        return [offer for offer, _ in alerts.values()]


def _ref(offer: Offer) -> Ref:
    return Ref(offer.camera, offer.key)


def _alert_id(search_id: str, offer: Offer) -> str:
    name = f"{search_id} {offer.visit} {offer.camera}"
    return hashlib.blake2b(name.encode(), digest_size=12).hexdigest()
