"""The answers with which a search begins when a case is reopened. They are its first round."""

from dataclasses import dataclass

import numpy as np

from crosscam.arrays import probability
from crosscam.client.models import Cost, Result, RoundSummary
from crosscam.client.open_search_models import QueryInfo
from crosscam.cloud.searches.keeping import Change
from crosscam.cloud.searches.visits import visit_number
from crosscam.cloud.stores.searches import Copy
from crosscam.monitoring.events import RoundEvent
from crosscam.search.messages import BID, Anchor
from crosscam.search.planning.chances import LIKELY
from crosscam.search.state import SearchState
from crosscam.sightings import Ref


@dataclass(frozen=True)
class Earlier:
    case_id: str
    query: QueryInfo
    query_image: bytes | None
    #: Each has a verdict, round 1, and a rank that counts from 1.
    results: list[Result]
    #: As `SearchState.kept`.
    anchors: list[Anchor]
    #: What it took to get these from the cameras.
    bytes_down: int
    bytes_up: int

    @property
    def summary(self) -> RoundSummary:
        return RoundSummary(
            round=1,
            shares={},
            cameras_asked=0,
            missing=[],
            likely_match_remains=None,
            exhausted=False,
            cost=Cost(rounds=1, crops=len(self.results)),
        )

    def seed(self, state: SearchState) -> None:
        """Make a new search's state that of one which has uploaded these, and had their answers."""
        names = sorted({result.camera for result in self.results})
        offers = np.zeros(len(self.results), BID)
        for offer, result in zip(offers, self.results, strict=True):
            ref = Ref.of(result.camera, result.id)
            offer["camera"], offer["key"] = names.index(ref.camera), ref.key
            offer["visit"], offer["time"] = visit_number(result), result.time.timestamp()
            offer["score"] = offer["priority"] = result.score
            (state.confirmed if result.verdict == "confirmed" else state.rejected).add(ref)
        offers = offers[np.argsort(-offers["score"], kind="stable")]
        state.record(names, offers, probability(offers["score"]) >= LIKELY)
        state.kept = self.anchors
        state.cost.bytes_down += self.bytes_down
        state.cost.bytes_up += self.bytes_up

    def added_to(self, change: Change) -> Change:
        """Return a new search as one of the case. Its copies count as having just arrived."""
        info = change.saved.info.model_copy(update={"case_id": self.case_id, "query": self.query})
        own, *uploaded = change.copies
        return change._replace(
            saved=change.saved._replace(info=info, matched=True),
            copies=[own._replace(image=own.image or self.query_image), *uploaded],
            kept=[Copy.of(result, change.began) for result in self.results],
            events=[
                event._replace(first=True) if isinstance(event, RoundEvent) else event
                for event in change.events
            ],
        )
