"""A peer in the style of Spatula (Jain et al., 2020).

From each confirmed sighting it scores the cameras and time windows whose correlation is above a
threshold. On a miss it lowers the threshold tenfold, and on the next it replays the rest. Each
round uploads the best cosines among what has been scored.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from crosscam.evaluation.dataset import Dataset
from crosscam.records.schema import seconds

#: Windows are widened by the length of a visit.
MARGIN_S = 8.0


@dataclass(frozen=True)
class Policy:
    """The settings that are tuned.

    Attributes:
        threshold: The least share of a camera's walkers that must also pass the other.
        patience: Rounds without a true match that make a miss.
        replay_s: How far either side of the query the first replay reaches, on all cameras.
            Each further miss doubles it. Infinity replays the rest at once.
    """

    threshold: float
    patience: int
    replay_s: float


class Spatula:
    """Correlations counted on a data set's train split, and searches of its gallery."""

    def __init__(self, dataset: Dataset):
        self._dataset = dataset
        self._windows = _correlate(dataset)
        gallery = dataset.gallery_labels
        self._by_time = np.argsort(gallery.time)
        self._times = gallery.time[self._by_time]
        cameras = gallery.camera[self._by_time]
        by_camera = self._by_time[np.argsort(cameras, kind="stable")]
        self._rows = np.split(by_camera, np.cumsum(np.bincount(cameras))[:-1])
        self._camera_times = [gallery.time[rows] for rows in self._rows]

    def rounds(
        self, query: int, cosines: NDArray[np.float32], policy: Policy, budget: int, most: int
    ) -> Iterator[tuple[NDArray[np.int64], int]]:
        """Yield each round's gallery rows, and the sightings scored so far, for `most` rounds."""
        asked, gallery = self._dataset.query_labels, self._dataset.gallery_labels
        anchors = [(asked.camera[query], asked.time[query])]
        unscored = np.ones(len(cosines), bool)
        waiting = np.empty(0, np.int64)
        scored = misses = fruitless = 0
        wanted = self._near(anchors, policy.threshold)
        for _ in range(most):
            new = wanted[unscored[wanted]]
            unscored[new] = False
            scored += len(new)
            waiting = _best(np.concatenate([waiting, new]), cosines, budget * most)
            sent, waiting = waiting[:budget], waiting[budget:]
            yield sent, scored

            found = sent[gallery.identity[sent] == asked.identity[query]]
            confirmed = list(zip(gallery.camera[found], gallery.time[found], strict=True))
            anchors += confirmed
            wanted = self._near(confirmed, policy.threshold)
            fruitless = 0 if confirmed else fruitless + 1
            if fruitless >= policy.patience and scored < len(cosines):
                misses, fruitless = misses + 1, 0
                if misses == 1:
                    wanted = self._near(anchors, policy.threshold / 10)
                else:
                    reach = policy.replay_s * 2.0 ** (misses - 2) * np.array([-1, 1])
                    wanted = self._by_time[slice(*self._times.searchsorted(anchors[0][1] + reach))]

    def _near(self, anchors: list[tuple[int, float]], threshold: float) -> NDArray[np.int64]:
        parts = [np.empty(0, np.int64)]
        for camera, time in anchors:
            for share, other, window in self._windows[camera]:
                if share < threshold:
                    break
                first, last = self._camera_times[other].searchsorted(time + window)
                parts.append(self._rows[other][first:last])
        return np.unique(np.concatenate(parts))


def _best(rows: NDArray[np.int64], cosines: NDArray[np.float32], count: int) -> NDArray[np.int64]:
    if len(rows) > count:
        rows = rows[np.argpartition(-cosines[rows], count)[:count]]
    return rows[np.argsort(-cosines[rows], kind="stable")]


def _correlate(dataset: Dataset) -> dict[int, list[tuple[float, int, NDArray[np.float64]]]]:
    """Return for each camera its (share, other camera, window of delays), largest share first."""
    train = dataset.train.select(["identity", "camera", "time"])
    train = train.sort_by([("identity", "ascending"), ("time", "ascending")])
    identity = train["identity"].combine_chunks().dictionary_encode().indices.to_numpy()
    camera = pc.index_in(train["camera"], dataset.gallery["camera"].unique().sort()).to_numpy()
    arriving = np.flatnonzero(np.diff(identity, prepend=-1) | np.diff(camera, prepend=-1))
    identity, camera, time = identity[arriving], camera[arriving], seconds(train)[arriving]

    delays = defaultdict(list)
    for hops in range(1, np.bincount(identity).max()):
        for a in np.flatnonzero(identity[hops:] == identity[:-hops]).tolist():
            delay = time[a + hops] - time[a]
            if delay < 3600:
                delays[camera[a], camera[a + hops], "later"].append(delay)
                delays[camera[a + hops], camera[a], "earlier"].append(-delay)

    visits = np.bincount(camera)
    margin = np.array([-MARGIN_S, MARGIN_S])
    windows = defaultdict(list, {here: [(1.0, here, margin)] for here in range(len(visits))})
    for (here, there, _), seen in sorted(delays.items(), key=lambda item: -len(item[1])):
        window = np.quantile(seen, [0.01, 0.99]) + margin
        windows[here].append((len(seen) / visits[here], there, window))
    return windows
