"""Grouping a camera's sightings into visits.

Each sighting links back to at most one of the few before it: one of the same track, or else the
most alike, if it is alike enough. A visit is a tree of such links. A link depends only on
neighbours in time, so the order in which sightings arrive does not matter.
"""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

#: How many sightings back a link may reach.
REACH = 32
#: The longest pause inside a visit, without a track and with one.
GAP_S = 20.0
TRACK_GAP_S = 300.0


def track_codes(tracks: Sequence[str | None] | None, count: int) -> NDArray[np.uint32]:
    """Return a number for each of `count` sightings' tracks, and 0 where there is none."""
    codes = np.zeros(count, np.uint32)
    if tracks is not None:
        codes[:] = [zlib.crc32(track.encode()) if track else 0 for track in tracks]
    return codes


def neighbours(times: np.ndarray, gap_s: float) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Yield each step back, with the rows that are within `gap_s` of the row that far back."""
    for step in range(1, min(REACH + 1, len(times))):
        rows = np.flatnonzero(times[step:] - times[:-step] <= gap_s) + step
        if not len(rows):
            return
        yield step, rows


def link(
    times: np.ndarray, tracks: np.ndarray, looks: np.ndarray | None, threshold: float
) -> NDArray[np.uint8]:
    """Return how many rows back each row links; 0 starts a visit.

    `times` is sorted, a track of 0 is unknown, and `looks` is (n, d) unit vectors, or None to
    link by track alone. Two tracks were told apart by a tracker, so they must be twice as close
    to alike as `threshold` asks.
    """
    back = np.zeros(len(times), np.uint8)
    best = np.full(len(times), threshold, np.float32)
    if tracked := tracks.any():
        for step, rows in neighbours(times, TRACK_GAP_S):
            rows = rows[(tracks[rows] == tracks[rows - step]) & (tracks[rows] != 0)]
            rows = rows[back[rows] == 0]
            back[rows], best[rows] = step, np.inf
    if looks is not None:
        for step, rows in neighbours(times, GAP_S):
            if 4 * len(rows) > len(times):
                cosines = np.einsum("ij,ij->i", looks[step:], looks[:-step])[rows - step]
            else:
                cosines = np.einsum("ij,ij->i", looks[rows], looks[rows - step])
            better = cosines > best[rows]
            if tracked:
                apart = (tracks[rows] != 0) & (tracks[rows - step] != 0)
                better &= ~apart | (cosines > (1 + threshold) / 2)
            back[rows[better]], best[rows[better]] = step, cosines[better]
    return back


def resolve(firsts: NDArray[np.int32], back: NDArray[np.uint8]) -> None:
    """Set `firsts` to the row that starts each row's visit."""
    firsts[:] = np.arange(len(firsts)) - back
    while not np.array_equal(firsts, earlier := firsts.take(firsts)):
        firsts[:] = earlier


def resolve_tail(
    firsts: NDArray[np.int32], back: NDArray[np.uint8], known: int, begin: int
) -> None:
    """The same for a gallery's rows from `begin`, of which the first `known` are right already."""
    starts = np.concatenate([firsts[:known], np.arange(begin + known, begin + len(firsts))])
    resolve(firsts, np.concatenate([np.zeros(known, np.uint8), back[known:]]))
    firsts[:] = starts.take(firsts)
