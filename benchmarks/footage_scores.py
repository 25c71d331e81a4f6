"""Score the sightings made from a video against MOTChallenge truth."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from crosscam.ingest.boxes import overlaps

_LEAST_OVERLAP = 0.5
#: A person counts after this long in view, while this tall and at least half visible.
_SECONDS, _HEIGHT = 1.0, 48


class Scores(NamedTuple):
    """Tracks count if they hold a person, and are mixed if they hold two."""

    people: int
    found: int
    crops: int
    on_a_person: int
    tracks: int
    mixed_tracks: int


@dataclass(frozen=True)
class Truth:
    """Rows of frame, identity, left, top, width, height, counted, and perhaps class, visibility."""

    rows: np.ndarray
    frames_per_s: float

    @classmethod
    def read(cls, path: Path, frames_per_s: float) -> Self:
        return cls(np.loadtxt(path, delimiter=","), frames_per_s)

    def who(self, offset_s: float, box: Sequence[float]) -> int | None:
        """Return the identity under a box, or None if there is nobody."""
        there = self.rows[self.rows[:, 0] == round(offset_s * self.frames_per_s) + 1]
        boxes = np.c_[there[:, 2:4], there[:, 2:4] + there[:, 4:6]]
        (shares,) = overlaps(np.array([box], float), boxes)
        return int(there[shares.argmax(), 1]) if shares.max(initial=0) >= _LEAST_OVERLAP else None

    def people(self) -> set[int]:
        """Return those who should be found."""
        rows = self.rows[(self.rows[:, 6] > 0) & (self.rows[:, 5] >= _HEIGHT)]
        if rows.shape[1] == 9:
            rows = rows[(rows[:, 7] == 1) & (rows[:, 8] >= 0.5)]
        identities, frames = np.unique(rows[:, 1].astype(int), return_counts=True)
        return set(identities[frames >= _SECONDS * self.frames_per_s].tolist())

    def fully_in_view(self, width: int) -> dict[int, float]:
        """Return when each of `people` is first clear of the frame's sides, and hardly hidden."""
        rows = self.rows[(self.rows[:, 2] >= 0) & (self.rows[:, 2] + self.rows[:, 4] <= width)]
        rows = rows[(rows[:, 5] >= _HEIGHT) & np.isin(rows[:, 1], list(self.people()))]
        if rows.shape[1] == 9:
            rows = rows[rows[:, 8] >= 0.9]
        return {
            int(who): (rows[rows[:, 1] == who, 0].min() - 1) / self.frames_per_s
            for who in np.unique(rows[:, 1])
        }

    def score(self, sightings: Sequence[Mapping[str, Any]], group: str = "track") -> Scores:
        """Score sightings with `offset_s`, `box` and the key that groups them."""
        identities = [self.who(each["offset_s"], each["box"]) for each in sightings]
        groups, people = defaultdict(set), self.people()
        for sighting, identity in zip(sightings, identities, strict=True):
            if identity is not None:
                groups[sighting[group]].add(identity)
        return Scores(
            people=len(people),
            found=len(people.intersection(identities)),
            crops=len(sightings),
            on_a_person=len(identities) - identities.count(None),
            tracks=len(groups),
            mixed_tracks=sum(len(held) > 1 for held in groups.values()),
        )
