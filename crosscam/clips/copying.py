"""Carry a camera's segments to another folder, as a backup does, while they may come and go."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from crosscam.clips.segments import Segment
from crosscam.clips.store import ClipStore

_BATCH = 32


class Copy(NamedTuple):
    """A segment, and when it was first written, from which its retention counts."""

    segment: Segment
    written: float


def copies(camera_dir: Path, filmed_before: float) -> Iterator[list[Copy]]:
    """Yield the segments in batches, but for those of tracks that have video from a later time."""
    store = ClipStore(camera_dir)
    query = """
        SELECT number, written FROM segments WHERE number NOT IN (
            SELECT segment FROM tracks WHERE track IN (
                SELECT track FROM segments JOIN tracks ON segment = number WHERE written >= ?
            )
        )
    """
    written = dict(store.select(query, filmed_before))
    numbers = sorted(written)
    for first in range(0, len(numbers), _BATCH):
        yield [Copy(each, written[n]) for n, each in store.read(numbers[first : first + _BATCH])]


def put_copies(camera_dir: Path, batch: Iterable[Copy]) -> None:
    """Store them, unless the folder has them already or knows that they were erased."""
    store = ClipStore(camera_dir)
    for segment, written in batch:
        store.begin()
        store.put(segment, written)
