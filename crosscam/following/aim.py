"""What a follow's cameras look for: the query, and the visits that are confirmed or sure.

The search's doubtful leads are left out. A stranger among them would match their own later visits
perfectly.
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
from crosscam.search.messages import Anchor, Describe, Mark
from crosscam.search.planning import trail
from crosscam.search.probe import Probe
from crosscam.search.protocol import Cameras, Exchange
from crosscam.search.state import SearchState
from crosscam.sightings import Ref, keys_by_camera
from crosscam.site_model import SiteModel

#: An unanswered result or alert joins the trail from this probability.
SURE = 0.9
#: How many of the latest sure visits are pooled, and how many visits movement is reckoned from.
_MOST_SURE, _MOST_WAYPOINTS = 6, 4
#: A camera is near if it has this share of what goes with the latest visit.
_NEAR = 0.01


class Aim(NamedTuple):
    """What the cameras need of a search."""

    version: str
    probe: Probe
    #: Each camera's visits that the operator knows: the query's own, and those answered.
    known: Mapping[str, Sequence[Mark]]
    #: The visits in the probe besides the query's, and the cameras that the latest points to.
    trail: Sequence[Anchor]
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
        return bool(alike and self.trail and other.trail)

    def is_own_visit(self, offer: Offer) -> bool:
        camera, time = self.awaited or (None, 0.0)
        return offer.camera == camera and abs(offer.time - time) <= GAP_S


def take_aim(
    state: SearchState, sure: Sequence[Ref], cameras: Cameras, model: SiteModel, last: Aim | None
) -> Aim:
    """Return the aim of a search, whose `state` it uses up. Visits of the `last` are reused."""
    if state.origin and state.origin.key is None and state.origin.camera:
        state.origin = None  # Its visit may have been stored since.
    reused = last.trail if last and last.version == model.version else ()
    anchors = {(each.camera, each.visit): each for each in (*state.trail, *reused)}
    confirmed = _visits(state, sorted(state.confirmed))
    state.trail = [anchors[visit] for visit in confirmed if visit in anchors]
    search = Search(state, cameras, model)
    search.probe()  # It fetches the query's visit and the confirmed ones.
    if (origin := state.origin) is None or state.query.by_colour:
        raise UnavailableError("no camera gave a confirmed sighting")

    answered = state.followed() | _visits(state, sorted(state.rejected)).keys() | confirmed.keys()
    latest = [each for each in _visits(state, sure).items() if each[0] not in answered]
    wanted = dict(latest[-_MOST_SURE:])
    keys = keys_by_camera(ref for visit, ref in wanted.items() if visit not in anchors)
    keys = {name: keys[name] for name in keys.keys() & set(cameras.names())}
    done = cameras.exchange(Describe(tuple(keys), model.version, keys)) if keys else Exchange([])
    state.cost.bytes_down += done.bytes_down
    state.cost.bytes_up += done.bytes_up
    found = {(anchor.camera, anchor.key): anchor for reply in done.replies for anchor in reply}
    for visit, ref in wanted.items():
        if anchor := found.get(ref):
            anchors[visit] = anchor.model_copy(update={"visit": visit[1], "embedding": None})
    unanswered = [anchors[visit] for visit in wanted if visit in anchors]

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
    followed, near = [*state.trail, *unanswered], _near(model, probe)
    whole = not (search.missing or done.missing)
    return Aim(model.version, probe, known, followed, near, awaited, whole)


def _visits(state: SearchState, refs: Sequence[Ref]) -> dict[trail.Visit, Ref]:
    """Return the visits of some uploads in order of time, each with one of them."""
    sent = sorted((each.time, ref, each.visit) for ref in refs if (each := state.sent(ref)))
    return {(ref.camera, visit): ref for _, ref, visit in sent}


def _probe(model: SiteModel, state: SearchState, origin: Anchor, sure: Sequence[Anchor]) -> Probe:
    """Return the probe of a search's first look, with the trail in it.

    The score for a trail is fitted on six leads or so, and does not hold for one or two. Sure
    visits together weigh no more than the query, so that the look cannot drift to a stranger's.
    """
    confirmed = [(anchor, 1.0) for anchor in state.trail]
    pooled = [*confirmed, *((anchor, min(SURE, 1 / len(sure))) for anchor in sure)]
    visits = [*confirmed, *((anchor, SURE) for anchor in sure)]
    latest = sorted(trail.waypoints(model, visits), key=lambda each: each.time)[-_MOST_WAYPOINTS:]
    probe = trail.probe(model, origin, [], sum(state.sizes.values()))
    if latest:
        probe = replace(probe, stage="placed", waypoints=[*probe.waypoints, *latest], offset=0.0)
    if pooled or state.confirmed or (origin.key is not None and not state.query.source):
        presence = chances.SEEN
    else:
        placed = origin.key is None and origin.camera and origin.time is not None
        presence = chances.UNSEEN if placed else chances.UNKNOWN
    offset = probe.offset + chances.offset(presence, sum(weight for _, weight in pooled))
    return replace(probe, vector=trail.probe(model, origin, pooled).vector, offset=offset)


def _near(model: SiteModel, probe: Probe) -> frozenset[str]:
    if not (model.movement and probe.waypoints):
        return frozenset()
    links = model.movement.outgoing(max(probe.waypoints, key=lambda each: each.time).camera)
    targets = model.movement.targets[links][np.flatnonzero(model.movement.shares[links] >= _NEAR)]
    return frozenset(model.cameras[target] for target in targets.tolist())
