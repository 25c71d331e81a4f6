"""Which sightings a running site fits on.

Movement is learned from visits that are minutes apart on different cameras, and thinning the rows
would break those pairs. So a sample is every camera's sightings in a few windows of time, which
all cameras share and which are spread over the history.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from crosscam.gallery.census import SLOT_S, Activity, Stretch
from crosscam.site_model import ClockFault

_MOST_WINDOWS = 8
#: The sample is split only into windows of about this many slots or more.
_SLOTS_IN_A_WINDOW = 6
#: A busy camera counts, when the windows' length is set, as so many even shares of the limit.
_MOST_SHARES = 3

Slots = NDArray[np.int64]


def plan(
    cameras: Mapping[str, Activity], limit: int, clocks: Sequence[ClockFault] = (), seed: int = 0
) -> dict[str, list[Stretch]]:
    """Return what each camera is to give: `limit` sightings at most, and all if they fit.

    `clocks` are the faults known so far. A camera's windows are moved by its own.
    """
    cameras = {name: each for name, each in cameras.items() if len(each.slots)}
    totals = np.array([each.counts.sum() for each in cameras.values()])
    if totals.sum() <= limit:
        everything = zip(cameras, totals.tolist(), strict=True)
        return {name: [Stretch(total, -np.inf, np.inf)] for name, total in everything}
    share = _share_of_history(totals, limit)
    faults: dict[str, list[ClockFault]] = {}
    for fault in clocks:
        faults.setdefault(fault.camera, []).append(fault)
    agreed = {name: _corrected(each.slots, faults.get(name, ())) for name, each in cameras.items()}
    windows = _windows(_shared_activity(cameras, agreed), share, seed)

    runs = {}
    for name, own in cameras.items():
        chosen = np.isin(agreed[name], windows)
        if own.counts[chosen].sum() < share * own.counts.sum() / 4:
            # It is new, or its clock is far off: the same parts of its own history stand in.
            chosen |= np.isin(own.slots, _windows(own, share, seed))
        runs[name] = _runs(own, chosen)
    held = np.array([sum(run.most for run in each) for each in runs.values()])
    quotas = _level(held, limit).tolist()
    return {name: _cut(runs[name], quota) for name, quota in zip(runs, quotas, strict=True)}


def _share_of_history(totals: np.ndarray, limit: int) -> float:
    """Return how much of the history fills the limit, if no camera may crowd out the others."""
    most = limit * min(_MOST_SHARES / len(totals), 0.5 if len(totals) > 1 else 1.0)
    shares = np.geomspace(limit / totals.sum(), 1.0, 100)
    enough = (np.minimum(share * totals, most).sum() >= limit for share in shares)
    return next((share for share, filled in zip(shares, enough, strict=True) if filled), 1.0)


def _corrected(slots: Slots, faults: Sequence[ClockFault]) -> Slots:
    """Return where a camera's slots lie on the other cameras' clock."""
    ahead_s = np.zeros(len(slots))
    for fault in faults:
        ahead_s[fault.since is None or slots >= fault.since // SLOT_S] += fault.offset_s
    return slots - np.round(ahead_s / SLOT_S).astype(np.int64)


def _shared_activity(cameras: Mapping[str, Activity], agreed: Mapping[str, Slots]) -> Activity:
    """Sum the cameras' counts, over the slots in which more than one saw anything, if any."""
    slots, place, seen_by = np.unique(
        np.concatenate(list(agreed.values())), return_inverse=True, return_counts=True
    )
    counts = np.bincount(place, np.concatenate([each.counts for each in cameras.values()]))
    shared = seen_by >= min(2, seen_by.max())
    return Activity(slots[shared], counts[shared].astype(np.int64))


def _windows(activity: Activity, share: float, seed: int) -> Slots:
    """Return the slots of a window in each equal part of the sightings, `share` of that part.

    A window's place in its part is random, or all might fall at one hour of the day. The last is
    at the very end, where a new camera or a clock's jump shows.
    """
    count = int(np.clip(share * len(activity.slots) / _SLOTS_IN_A_WINDOW, 1, _MOST_WINDOWS))
    places = np.r_[np.random.default_rng(seed).random(count - 1), 1.0]
    starts = (np.arange(count) + places * (1 - share)) / count
    reached = activity.counts.cumsum() / activity.counts.sum()
    firsts, lasts = reached.searchsorted(starts), reached.searchsorted(starts + share / count)
    return np.concatenate([activity.slots[a : b + 1] for a, b in zip(firsts, lasts, strict=True)])


def _runs(own: Activity, chosen: NDArray[np.bool_]) -> list[Stretch]:
    """Return each run of chosen slots as a stretch that takes all of it."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return [
        Stretch(int(own.counts[a:b].sum()), own.slots[a] * SLOT_S, (own.slots[b - 1] + 1) * SLOT_S)
        for a, b in edges
    ]


def _level(held: np.ndarray, limit: int) -> np.ndarray:
    """Cut the largest counts down to one level, so that all sum to `limit` at most."""
    ascending = np.sort(held)
    below = ascending.cumsum() - ascending
    return np.minimum(held, ((limit - below) // np.arange(len(held), 0, -1)).max())


def _cut(runs: Sequence[Stretch], quota: int) -> list[Stretch]:
    """Shorten a camera's stretches alike, so that what is left of each is still unbroken."""
    held = sum(run.most for run in runs)
    return [run._replace(most=run.most * quota // held) for run in runs]
