"""Putting the hosts' bids together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosscam.search.messages import ALWAYS, BID, Ask, Bids


class Offers(NamedTuple):
    """All cameras' offers in the order that they deserve the budget."""

    names: Sequence[str]
    offers: np.ndarray
    #: Whether every sighting on the cameras that answered was scored.
    complete: bool


def still_standing(earlier: Sequence[Bids], ask: Ask) -> list[Bids]:
    """Return the replies to the ask before that their hosts would give to this one too."""
    if ask.reach != ALWAYS:
        return []
    moved = ask.focus.keys() | ask.marks.keys()
    return [each for each in earlier if each.unmoved and moved.isdisjoint(each.unmoved)]


def merge(replies: Sequence[Bids], depth: int) -> tuple[Sequence[str], np.ndarray]:
    """Return the best offers of all hosts, in the order that one host would have given."""
    if len(replies) == 1:
        return replies[0].names, replies[0].offers
    names = sorted(name for reply in replies for name in reply.names)
    places = {name: place for place, name in enumerate(names)}
    parts = [np.empty(0, BID)]
    for reply in replies:
        if len(part := reply.offers.copy()):
            part["camera"] = np.array([places[name] for name in reply.names])[part["camera"]]
            parts.append(part)
    offers = np.concatenate(parts, dtype=BID)
    return names, offers.take(np.lexsort((offers["camera"], -offers["priority"]))[:depth])
