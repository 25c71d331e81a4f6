"""Working out a gallery's `Groups`, and telling which of those worked out earlier still hold.

A row's values depend on the site model, on the row and on the `REACH` rows before it. Its *seal* is
a hash of just those, so values that were kept with their seal can be trusted after any change.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscam.gallery import visits
from crosscam.gallery.appearance import CameraAppearance
from crosscam.gallery.snapshot import Groups, Rows

_CHUNK = 4096
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Sealed(NamedTuple):
    """Some rows' `Groups`, with a seal for each row. `firsts` means nothing."""

    groups: Groups
    seals: NDArray[np.uint64]


def group(
    rows: Rows, vectors: NDArray[np.int8], appearance: CameraAppearance | None, known: Sealed | None
) -> tuple[Groups, NDArray[np.intp]]:
    """Return a whole gallery's groups, and the rows for which `known` did not hold."""
    groups, stale = Groups.blank(len(rows.keys)), np.arange(len(rows.keys))
    if known and appearance:
        groups = known.groups
        stale = np.flatnonzero(known.seals != seals(rows, groups, appearance))
    stale = renew(rows, vectors, appearance, groups, stale, reach=0)
    visits.resolve(groups.firsts, groups.back)
    return groups, stale


def carry_over(
    before: Rows,
    groups: Groups,
    rows: Rows,
    vectors: NDArray[np.int8],
    appearance: CameraAppearance | None,
) -> Groups:
    """Return the groups of `rows`, given those of the rows that the gallery had `before`."""
    known = None
    if appearance and len(before.keys):
        # A row that has gone and come back may have been read while it was blank.
        before, rows = (r._replace(keys=r.keys ^ r.arrivals.view("i8")) for r in (before, rows))
        row_of_slot = np.zeros(len(vectors), np.intp)
        row_of_slot[before.slots] = np.arange(len(before.slots))
        earlier = row_of_slot[rows.slots]
        known = Sealed(groups.take(earlier), seals(before, groups, appearance)[earlier])
    return group(rows, vectors, appearance, known)[0]


def renew(
    rows: Rows,
    vectors: NDArray[np.int8],
    appearance: CameraAppearance | None,
    groups: Groups,
    changed: NDArray[np.intp],
    reach: int = visits.REACH,
) -> NDArray[np.intp]:
    """Work out all but `firsts` for ascending rows and the `reach` after each. Return which."""
    done = [np.empty(0, np.intp)]
    for run in runs(changed, 4 * visits.REACH):
        stop = min(int(run[-1]) + 1 + reach, len(rows.keys))
        done.append(np.arange(run[0], stop))
        for begin in range(int(run[0]), stop, _CHUNK):
            context, end = min(begin, visits.REACH), min(begin + _CHUNK, stop)
            part, looks, threshold = rows.take(np.s_[begin - context : end]), None, 1.0
            if appearance:
                looks = appearance.project(vectors.take(part.slots, axis=0))
                scales = 1 / np.maximum(np.linalg.norm(looks, axis=1), 1e-6)
                looks *= scales[:, None]
                groups.look_scales[begin:end] = scales[context:]
                groups.commonness[begin:end] = appearance.commonness(looks)[context:]
                threshold = appearance.visit_threshold
            groups.back[begin:end] = visits.link(part.times, part.tracks, looks, threshold)[
                context:
            ]
    return np.concatenate(done)


def runs(ascending: np.ndarray, gap: int) -> list[np.ndarray]:
    """Split numbers wherever the next is more than `gap` higher."""
    if not len(ascending):
        return []
    return np.split(ascending, np.flatnonzero(ascending[1:] - ascending[:-1] > gap) + 1)


def seals(rows: Rows, groups: Groups, appearance: CameraAppearance) -> NDArray[np.uint64]:
    """Return each row's seal. It covers the values too, so it shows damage to them."""
    own = mix(rows.keys, rows.times, rows.scales, rows.tracks)
    context = own.cumsum()
    context[visits.REACH + 1 :] -= context[: -visits.REACH - 1].copy()
    context += np.uint64(appearance.digest)
    return mix(context, own, groups.look_scales, groups.commonness, groups.back)


def mix(*columns: np.ndarray) -> NDArray[np.uint64]:
    """Return a hash of each row's bits. It guards against accidents only."""
    hashes = np.full(len(columns[0]), _ODD)
    for column in columns:
        hashes ^= column.view(f"u{column.itemsize}")
        hashes *= _ODD
        hashes ^= hashes >> np.uint64(29)
    return hashes
