"""What a follow's cameras look for: the query's look with those of the confirmed visits, and where
the target goes from the latest visits that are confirmed or sure.

No unanswered visit has a part in the look. A stranger in the same clothes would draw it to their
own, and then match their later visits perfectly.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crosscam.errors import UnavailableError
from crosscam.following import chances
from crosscam.following.messages import Offer
from crosscam.gallery.visits import GAP_S
from crosscam.search.loop import Search
from crosscam.search.messages import Anchor, Mark
from crosscam.search.planning import trail
from crosscam.search.probe import Probe
from crosscam.search.protocol import Cameras
from crosscam.search.state import SearchState
from crosscam.sightings import Ref
from crosscam.site_model import SiteModel

#: An unanswered result or alert moves the trail on from this probability.
SURE = 0.9
#: Movement is reckoned from the query and from so many of the latest visits.
_MOST_WAYPOINTS = 4
#: A camera is near if it has this share of what goes with the latest visit.
_NEAR = 0.01


class Aim(NamedTuple):
    """What the cameras need of a search."""

    version: str
    probe: Probe
    #: Each camera's visits that the operator knows: the query's own, and those answered.
    known: Mapping[str, Sequence[Mark]]
    #: The confirmed visits, whether any is confirmed or sure, and the cameras that the latest
    #: points to.
    confirmed: Sequence[Anchor]
    on_trail: bool
    near: frozenset[str]
    #: The camera and time of a photo whose own visit has not been stored.
    awaited: tuple[str, float] | None
    #: False if the camera of one of the visits did not answer.
    whole: bool

    def same_as(self, other: "Aim") -> bool:
        mine, theirs = ((aim.version, aim.probe.identity(), aim.known) for aim in (self, other))
        return mine == theirs

    def goes_on_from(self, other: "Aim") -> bool:
        """Whether it differs only in that a trail has grown."""
        alike = (self.version, self.known) == (other.version, other.known)
        return bool(alike and self.on_trail and other.on_trail)

    def is_own_visit(self, offer: Offer) -> bool:
        camera, time = self.awaited or (None, 0.0)
        return offer.camera == camera and abs(offer.time - time) <= GAP_S


def take_aim(
    state: SearchState, sure: Sequence[Ref], cameras: Cameras, model: SiteModel, last: Aim | None
) -> Aim:
    """Return the aim of a search, whose `state` it uses up. Visits of the `last` are reused."""
    if state.origin and state.origin.key is None and state.origin.camera:
        state.origin = None  # Its visit may have been stored since.
    reused = last.confirmed if last and last.version == model.version else ()
    anchors = {(each.camera, each.visit): each for each in (*state.trail, *reused)}
    confirmed = _visits(state, sorted(state.confirmed))
    state.trail = [anchors[visit] for visit in confirmed if visit in anchors]
    search = Search(state, cameras, model)
    search.probe()  # It fetches the query's visit and the confirmed ones.
    if (origin := state.origin) is None or state.query.by_colour:
        raise UnavailableError("no camera gave a confirmed sighting")

    answered = state.followed() | _visits(state, sorted(state.rejected)).keys() | confirmed.keys()
    unanswered = [
        Anchor(camera=ref.camera, time=sent.time, visit=sent.visit, vector=origin.vector)
        for visit, ref in _visits(state, sure).items()
        if visit not in answered and (sent := state.sent(ref))
    ]
    probe = _probe(model, state, origin, unanswered)
    known: dict[str, list[Mark]] = {}
    awaited = None
    if origin.camera and origin.time is not None:
        if origin.key is None:
            awaited = origin.camera, origin.time
        else:
            known[origin.camera] = [Mark(origin.time, origin.key, evidence=1)]
    for refs, sign in ((state.confirmed, 1), (state.rejected, -1)):
        for ref in sorted(refs):
            if sent := state.sent(ref):
                known.setdefault(ref.camera, []).append(Mark(sent.time, ref.key, sign))
    on_trail, near = bool(state.trail or unanswered), _near(model, probe)
    return Aim(
        model.version, probe, known, state.trail, on_trail, near, awaited, not search.missing
    )


def _visits(state: SearchState, refs: Sequence[Ref]) -> dict[trail.Visit, Ref]:
    """Return the visits of some uploads in order of time, each with one of them."""
    sent = sorted((each.time, ref, each.visit) for ref in refs if (each := state.sent(ref)))
    return {(ref.camera, visit): ref for _, ref, visit in sent}


def _probe(model: SiteModel, state: SearchState, origin: Anchor, sure: Sequence[Anchor]) -> Probe:
    """Return the probe of a search's first look, with the trail in it.

    The score for a trail is fitted on six leads or so, and does not hold for one or two.
    """
    confirmed = [(anchor, 1.0) for anchor in state.trail]
    visits = [*confirmed, *((anchor, SURE) for anchor in sure)]
    latest = sorted(trail.waypoints(model, visits), key=lambda each: each.time)[-_MOST_WAYPOINTS:]
    probe = trail.probe(model, origin, [], sum(state.sizes.values()))
    if latest:
        probe = replace(probe, stage="placed", waypoints=[*probe.waypoints, *latest], offset=0.0)
    if visits or state.confirmed or (origin.key is not None and not state.query.source):
        presence = chances.SEEN
    else:
        placed = origin.key is None and origin.camera and origin.time is not None
        presence = chances.UNSEEN if placed else chances.UNKNOWN
    offset = probe.offset + chances.offset(presence, len(confirmed))
    return replace(probe, vector=trail.probe(model, origin, confirmed).vector, offset=offset)


def _near(model: SiteModel, probe: Probe) -> frozenset[str]:
    if not (model.movement and probe.waypoints):
        return frozenset()
    links = model.movement.outgoing(max(probe.waypoints, key=lambda each: each.time).camera)
    targets = model.movement.targets[links][np.flatnonzero(model.movement.shares[links] >= _NEAR)]
    return frozenset(model.cameras[target] for target in targets.tolist())
