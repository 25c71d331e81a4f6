"""What a follow's cameras look for: the query and its confirmed visits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from crosscam.errors import UnavailableError
from crosscam.search.loop import Search
from crosscam.search.messages import Mark
from crosscam.search.planning import trail
from crosscam.search.probe import Probe
from crosscam.search.protocol import Cameras
from crosscam.search.state import SearchState
from crosscam.site_model import SiteModel

#: A visit raises an alert from these log-odds.
BAR = 0.0


class Aim(NamedTuple):
    """A score by `probe` is the log-odds that an alert for that sighting would be true."""

    version: str
    probe: Probe
    #: Each camera's visits that the operator knows: the query's own, and those answered.
    known: Mapping[str, Sequence[Mark]]
    #: False if the camera of a confirmed visit did not answer.
    whole: bool

    def same_as(self, other: "Aim") -> bool:
        mine, theirs = ((aim.version, aim.probe.identity(), aim.known) for aim in (self, other))
        return mine == theirs


def take_aim(state: SearchState, cameras: Cameras, model: SiteModel) -> Aim:
    """Return the aim of a search, whose `state` it uses up.

    The search's doubtful leads are left out. A stranger among them would match their own later
    visits perfectly.
    """
    confirmed = {visit for visit, mark in trail.verdicts(state).items() if mark.evidence > 0}
    state.trail = [each for each in state.trail if (each.camera, each.visit) in confirmed]
    search = Search(state, cameras, model)
    probe = search.probe()
    if state.query.by_colour:
        raise UnavailableError("no camera gave a confirmed sighting")
    known: dict[str, list[Mark]] = {}
    if (origin := state.origin) and origin.camera and origin.time is not None:
        known[origin.camera] = [Mark(origin.time, origin.key or 0)]
    for refs, sign in ((state.confirmed, 1), (state.rejected, -1)):
        for ref in sorted(refs):
            if sent := state.sent(ref):
                known.setdefault(ref.camera, []).append(Mark(sent.time, ref.key, sign))
    return Aim(model.version, replace(probe, offset=probe.offset), known, not search.missing)
